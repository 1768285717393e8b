"""The report's page: a row for each result, in columns that the page can search and filter."""

import functools
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from msgspec import Struct

from runner.assessment.findings import Finding, FindingGroup
from runner.assessment.report import Report
from runner.compare.earlier import Labels
from runner.judge.causes import cause_of
from runner.judge.results import Result
from runner.judge.verdict import FINDINGS, Status, fails_the_gate
from runner.model.changes import Change
from runner.model.dtypes import in_order
from runner.model.facts import family_label
from runner.model.ids import DTYPE_SEPARATOR, TestId
from runner.model.records import NOT_RUN, Outcome, Place
from runner.model.runs import FileInfo, RunInfo
from runner.operators.scorecard import Support, support_of
from runner.reports import terminal
from runner.reports.history import time_of
from runner.reports.html.details import BLOCK_SIZE, packed_details
from runner.reports.html.document import Column, column_of, render
from runner.reports.view import ReportView, change_in_words
from runner.reports.xpass import PYTORCH_EXPECTS_IT
from runner.support.text import iso_time, one_line, without_folders
from runner.table.model import EntryFields

_ANY_TEST = TestId("FILE::THE_TEST_ID")
_NO_ENTRY = EntryFields("")
_LONGEST_HEADLINE = 400


class _Source(Struct, frozen=True):
    """What all results of one file, under one variant and one line of the table, have in common."""

    run: int
    file: str
    variant: str
    owners: tuple[str, ...]
    entry: str
    reason: str
    issue: str


class _State(Struct, frozen=True, gc=False):
    """How a result ended, and why."""

    status: Status
    support: Support
    cause: str = ""
    """The text under which the page gathers results of this status."""
    headline: str = ""
    """The first line of the result's own error, or why it was skipped. For an XPASS, this says
    how to mend the table."""
    change: str = ""
    since: str = ""
    forgiven: bool = False
    """Whether `--new-only` lets it pass, because the baseline has it too."""


_PASSED = _State(Status.PASSED, Support.PASSED)


def page(view: ReportView, path: Path) -> str:
    """`path` is where the page will be saved. Its links to the logs are relative to that."""
    report = view.report
    entries = {Place(rule.entry.file, rule.line): rule.entry.fields for rule in report.table.rules}
    sources, operators = _sources(report, entries), _operators(report.results)
    start = min(filter(None, (run.info.start for run in report.runs)), default=0)
    date = f"{time_of(start)} UTC" if start else ""
    data = {
        "heading": "   ".join(filter(None, (report.conclusion, view.heading, date))),
        "runs": [_run(run.info, report) for run in report.runs],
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
        "state": column_of(_states(view, entries)),
        "operator": operators,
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
        facts=[*view.heading.split("   "), date],
        blocks=packed_details(view, path),
        summary="\n".join(terminal.summary(view)),
    )


def _run(info: RunInfo, report: Report) -> dict[str, object]:
    machines = [run.info.facts.updated({"torch": ""}) for run in report.runs]
    zero = min((span.start for span in info.spans), default=0)  # The shards' clocks differ.
    return {
        "title": info.title,
        "suite": info.suite,
        "family": family_label(info.facts.updated({"torch": ""}), machines),
        "release": info.facts.release,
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


def _states(view: ReportView, entries: dict[Place, EntryFields]) -> list[_State]:
    labels = Labels(view.report.runs)
    findings = {
        id(result): _state_of_finding(view, group, finding, number, labels.of(result))
        for group in view.report.groups
        for finding in group.findings
        for number, result in enumerate(finding.results)
    }
    skips: dict[str, _State] = {}  # A night has very many of them, with few reasons.

    def state(result: Result) -> _State:
        if result.status is not Status.SKIPPED:
            return findings.get(id(result)) or _state_as_expected(result, entries)
        if (reason := result.attempts[-1].message) not in skips:
            skips[reason] = _state_as_expected(result, entries)
        return skips[reason]

    passed = Status.PASSED
    return [_PASSED if each.status is passed else state(each) for each in view.report.results]


def _state_of_finding(
    view: ReportView,
    group: FindingGroup,
    finding: Finding,
    number: int,
    change: Change | None,
) -> _State:
    result = finding.results[number]
    if group.status is Status.XPASS:
        xpass = view.xpass_group_of[id(finding)]
        cause, headline = xpass.cause, xpass.words
    elif group.status is Status.MISSING:
        cause, headline = group.cause, ""
    else:
        cause, headline = _shortened(group.cause), _shortened(cause_of(result))
    since = iso_time(finding.past[number].since.start)[:10] if finding.past else ""
    support, forgiven = support_of(result.attempts), view.report.forgives(result)
    words = change_in_words(group.status, change) if change else ""
    return _State(group.status, support, cause, headline, words, since, forgiven)


def _state_as_expected(result: Result, entries: dict[Place, EntryFields]) -> _State:
    """The cause is the reason that the table gives, or else the one that PyTorch gives."""
    attempt = result.evidence
    if attempt is None:
        headline = ""
    elif attempt.outcome is Outcome.EXPECTED_FAILURE:
        headline = PYTORCH_EXPECTS_IT
    else:
        headline = _shortened(attempt.message if attempt.outcome in NOT_RUN else cause_of(result))
    is_listed = result.status in (Status.XFAIL, Status.FLAKY, Status.DESELECTED)
    cause = entries[result.entry].reason if result.entry and is_listed else headline
    support = support_of(result.attempts)
    return _State(result.status, support, cause or "No reason was given", headline)


@functools.lru_cache(maxsize=4096)
def _shortened(text: str) -> str:
    return one_line(" ".join(without_folders(text[:2000]).split()), _LONGEST_HEADLINE)


def _command_patterns(view: ReportView, sources: Sequence[_Source]) -> list[dict[str, str]]:
    """For each run, and each variant in it: the command that reproduces `_ANY_TEST`."""
    patterns: list[dict[str, str]] = [{} for _ in view.report.runs]
    for run, variant in {(source.run, source.variant): None for source in sources}:
        result = Result(_ANY_TEST, "", variant, Status.PASSED, (), None, run)
        patterns[run][variant] = view.advice.reproduce(view.report, result)
    return patterns
