"""The report's page: a row for each result, in columns that the page can search and filter."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec import Struct

from runner.assessment.report import Report
from runner.judge.results import Result
from runner.judge.verdict import FINDINGS, Status, fails_the_gate
from runner.model.changes import Change
from runner.model.dtypes import in_order
from runner.model.facts import family_label
from runner.model.ids import DTYPE_SEPARATOR, TestId
from runner.model.records import Place
from runner.model.runs import FileInfo, Run
from runner.reports import terminal
from runner.reports.history.wording import time_of
from runner.reports.html.details import BLOCK_SIZE, packed_details
from runner.reports.html.document import Column, column_of, render
from runner.reports.html.excerpts import searchable
from runner.reports.html.states import row_states
from runner.reports.view import ReportView, change_in_words
from runner.support.files import shown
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


def page(view: ReportView, path: Path) -> str:
    """`path` is where the page will be saved. Its links to the logs are relative to that."""
    report = view.report
    entries = {Place(rule.entry.file, rule.line): rule.entry.fields for rule in report.table.rules}
    sources, operators = _sources(report, entries), _operators(report.results)
    start = min(filter(None, (run.info.start for run in report.runs)), default=0)
    date = f"{time_of(start)} UTC" if start else ""
    data = {
        "heading": "   ".join(filter(None, (report.conclusion, view.heading, date))),
        "runs": [
            _run(*pair, report) for pair in zip(report.runs, _places(report.runs), strict=True)
        ],
        "steps": {section.status.value: section.steps for section in view.sections},
        "failing": [status for status in Status if fails_the_gate(status, strict=report.strict)],
        "changes": list(dict.fromkeys(change_in_words(s, c) for c in Change for s in FINDINGS)),
        "dtypes": in_order({dtype for _, dtypes in operators.values for dtype in dtypes}),
        "notes": view.notes,
        "anyTest": _ANY_TEST,
        "commands": _command_patterns(view, sources.values),
        "blockSize": BLOCK_SIZE,
    }
    columns: dict[str, Column[Any]] = {
        "test": column_of(map(attrgetter("id"), report.results)),
        "source": sources,
        "state": column_of(row_states(view, entries)),
        "operator": operators,
        "message": _messages(report.results),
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


def _places(runs: Sequence[Run]) -> list[str]:
    """For each run, the words that tell it from the others, apart from its shard."""
    has_several_suites = len({run.info.suite for run in runs}) > 1
    has_several_releases = len({run.info.facts.release for run in runs}) > 1
    places = []
    for run in runs:
        suite = run.info.suite if has_several_suites else ""
        release = run.info.facts.release if has_several_releases else ""
        places.append(" ".join(filter(None, (suite, _family(run, runs), release))))
    repeats = Counter((place, run.info.shard) for place, run in zip(places, runs, strict=True))
    return [
        f"{place} {shown(run.folder)}".strip() if repeats[place, run.info.shard] > 1 else place
        for place, run in zip(places, runs, strict=True)
    ]


def _family(run: Run, runs: Sequence[Run]) -> str:
    machines = [other.info.facts.updated({"torch": ""}) for other in runs]
    return family_label(run.info.facts.updated({"torch": ""}), machines)


def _run(run: Run, place: str, report: Report) -> dict[str, object]:
    info, facts = run.info, run.info.facts
    zero = min((span.start for span in info.spans), default=0)  # The shards' clocks differ.
    machine = (facts.platform, facts.arch, facts.os, *facts.own_words)
    return {
        "title": info.title,
        "suite": info.suite,
        "family": _family(run, report.runs),
        "release": facts.release,
        "place": place,
        "machine": " ".join(filter(None, machine)),
        "facts": str(info.facts),
        "seconds": {name: file.seconds for name, file in info.files.items() if file.seconds},
        "spans": [
            (span.worker, span.file, round(span.start - zero, 1), round(span.end - zero, 1))
            for span in info.spans
        ],
    }


def _sources(report: Report, entries: dict[Place, EntryFields]) -> Column[_Source]:
    def source(run: int, file: str, variant: str, place: Place | None) -> _Source:
        fields = entries.get(place, _NO_ENTRY) if place else _NO_ENTRY
        labels = report.runs[run].info.files.get(file, FileInfo()).owners
        owners = (fields.owner,) if fields.owner else labels
        return _Source(run, file, variant, owners, str(place or ""), fields.reason, fields.issue)

    keys = column_of((r.run, r.id.partition("::")[0], r.variant, r.entry) for r in report.results)
    return Column([source(*key) for key in keys.values], keys.codes)


def _operators(results: Sequence[Result]) -> Column[tuple[str, tuple[str, ...]]]:
    """Each result's operator and its dtypes, of which a test of a conversion has two."""
    keys = column_of(map(attrgetter("id.op", "id.dtype"), results))
    pairs = [(op, tuple(filter(None, text.split(DTYPE_SEPARATOR)))) for op, text in keys.values]
    return Column(pairs, keys.codes)


def _messages(results: Sequence[Result]) -> Column[str]:
    """The text of each result's messages, for the search. A pass or a skip has only its state."""
    texts = [""] * len(results)
    for row, result in enumerate(results):
        if result.status not in _QUIET or len(result.attempts) > 1:
            messages = dict.fromkeys(attempt.message for attempt in result.attempts)
            texts[row] = "\n".join(map(searchable, messages))
    return column_of(texts)


def _command_patterns(view: ReportView, sources: Sequence[_Source]) -> list[dict[str, str]]:
    """For each run, and each variant in it: the command that reproduces `_ANY_TEST`."""
    patterns: list[dict[str, str]] = [{} for _ in view.report.runs]
    for run, variant in {(source.run, source.variant): None for source in sources}:
        result = Result(_ANY_TEST, "", variant, Status.PASSED, (), None, run)
        patterns[run][variant] = view.advice.reproduce(view.report, result)
    return patterns
