"""The report's page: a row for each result, in columns that the page can search and filter."""

import itertools
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from runner.assessment.report import Report
from runner.judge.results import Result
from runner.judge.verdict import FINDINGS, Status, fails_the_gate
from runner.model.changes import Change
from runner.model.dtypes import in_order
from runner.model.ids import DTYPE_SEPARATOR, TestId
from runner.model.records import Place
from runner.model.runs import FileInfo
from runner.reports import terminal
from runner.reports.advice import NextStep
from runner.reports.history.wording import time_of
from runner.reports.html.details import BLOCK_SIZE, packed_details
from runner.reports.html.document import Column, column_of, render
from runner.reports.html.losses import LOST, LostRow, lost_rows
from runner.reports.html.messages import searchable
from runner.reports.html.runs import described_runs
from runner.reports.html.states import row_states
from runner.reports.view import ReportView, change_in_words
from runner.table.model import EntryFields

_ANY_TEST = TestId("FILE::THE_TEST_ID")
_NO_ENTRY = EntryFields("")
_QUIET = (Status.PASSED, Status.SKIPPED)


class _Source(Struct, frozen=True):
    """What all results of one file, under one variant and one line of the table, have in common."""

    run: int
    file: str
    variant: str
    owners: tuple[str, ...]
    entry: str
    reason: str
    issue: str


class _Operator(NamedTuple):
    name: str
    dtypes: tuple[str, ...]
    """A test of a conversion has two."""


def page(view: ReportView, path: Path) -> str:
    """`path` is where the page will be saved. Its links to the logs are relative to that."""
    report = view.report
    entries = {Place(rule.entry.file, rule.line): rule.entry.fields for rule in report.table.rules}
    lost = list(lost_rows(report))
    sources, operators = _sources(report, lost, entries), _operators(report.results, lost)
    start = min(filter(None, (run.info.start for run in report.runs)), default=0)
    date = f"{time_of(start)} UTC" if start else ""
    data = {
        "heading": "   ".join(filter(None, (report.conclusion, view.heading, date))),
        "runs": described_runs(report.runs),
        "steps": _steps(view),
        "failing": [status for status in Status if fails_the_gate(status, strict=report.strict)],
        "changes": _words_for_changes(),
        "dtypes": in_order(set().union(*(operator.dtypes for operator in operators.values))),
        "notes": view.notes,
        "suspects": [
            (str(suspect), view.advice.run_callers(report, suspect)) for suspect in view.suspects
        ],
        "anyTest": _ANY_TEST,
        "commands": _command_patterns(view, sources.values),
        "blockSize": BLOCK_SIZE,
    }
    columns: dict[str, Column[Any]] = {
        "test": column_of(map(attrgetter("id"), itertools.chain(report.results, lost))),
        "source": sources,
        "state": column_of(row_states(view, entries) + [row.state for row in lost]),
        "operator": operators,
        "message": column_of(_messages(report.results) + [""] * len(lost)),
    }
    word, _, tally = report.conclusion.partition(": ")
    return render(
        "report",
        columns,
        data,
        report=report,
        verdict=word,
        tally=tally,
        upgrade=view.upgrade,
        packages=view.missing_packages,
        facts=[*view.heading.split("   "), date],
        blocks=packed_details(view, path),
        summary="\n".join(terminal.summary(view)),
    )


def _words_for_changes() -> list[str]:
    """All that `change_in_words` can say, in the order of `Change`."""
    pairs = itertools.product(Change, FINDINGS)
    return list(dict.fromkeys(change_in_words(status, change) for change, status in pairs))


def _steps(view: ReportView) -> dict[str, list[NextStep]]:
    steps = {section.status.value: section.steps for section in view.sections}
    if any(loss.is_of_whole_file for loss in view.report.losses):
        steps[LOST] = [NextStep("accept", view.advice.accept_losses_of(view.report))]
    return steps


def _sources(
    report: Report, lost: Sequence[LostRow], entries: dict[Place, EntryFields]
) -> Column[_Source]:
    def source(run: int, file: str, variant: str, place: Place | None) -> _Source:
        fields = entries.get(place, _NO_ENTRY) if place else _NO_ENTRY
        labels = report.runs[run].info.files.get(file, FileInfo()).owners
        owners = (fields.owner,) if fields.owner else labels
        return _Source(run, file, variant, owners, str(place or ""), fields.reason, fields.issue)

    # There may be a million results, so a source is made only once for each distinct key.
    of_results = ((r.run, r.id.partition("::")[0], r.variant, r.entry) for r in report.results)
    of_losses = ((row.run, row.id.file, row.variant, None) for row in lost)
    keys = column_of(itertools.chain(of_results, of_losses))
    return Column([source(*key) for key in keys.values], keys.codes)


def _operators(results: Sequence[Result], lost: Sequence[LostRow]) -> Column[_Operator]:
    of_results = map(attrgetter("id.op", "id.dtype"), results)
    of_losses = [("", "")] * len(lost)
    keys = column_of(itertools.chain(of_results, of_losses))
    operators = []
    for op, dtype in keys.values:
        operators.append(_Operator(op, tuple(dtype.split(DTYPE_SEPARATOR)) if dtype else ()))
    return Column(operators, keys.codes)


def _messages(results: Sequence[Result]) -> list[str]:
    """The text of each result's messages, for the search. A pass or a skip has only its state."""
    texts = [""] * len(results)
    for row, result in enumerate(results):
        if result.status not in _QUIET or len(result.attempts) > 1:
            messages = dict.fromkeys(attempt.message for attempt in result.attempts)
            texts[row] = "\n".join(map(searchable, messages))
    return texts


def _command_patterns(view: ReportView, sources: Sequence[_Source]) -> list[dict[str, str]]:
    """For each run, and each variant in it: the command that reproduces `_ANY_TEST`."""
    patterns: list[dict[str, str]] = [{} for _ in view.report.runs]
    for run, variant in dict.fromkeys((source.run, source.variant) for source in sources):
        result = Result(_ANY_TEST, "", variant, Status.PASSED, (), None, run)
        patterns[run][variant] = view.advice.reproduce(view.report, result)
    return patterns
