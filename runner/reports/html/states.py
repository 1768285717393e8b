"""How each result of the report's page ended, and why. Many results share one state."""

import functools

from msgspec import Struct

from runner.assessment.findings import Finding, FindingGroup
from runner.compare.comparisons import Labels
from runner.judge.causes import cause_of
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.changes import Change
from runner.model.records import NOT_RUN, Outcome, Place
from runner.operators.scorecard import Support, support_of
from runner.reports.view import ReportView, change_in_words
from runner.reports.xpass import PYTORCH_EXPECTS_IT
from runner.support.text import iso_time, one_line, without_folders
from runner.table.model import EntryFields

_LONGEST_HEADLINE = 400


class RowState(Struct, frozen=True, gc=False):
    """How a result ended, and why."""

    status: str
    """A `Status`, or `lost`."""
    support: Support
    cause: str = ""
    """The text under which the page gathers results of this status."""
    headline: str = ""
    """The first line of the result's own error, or why it was skipped. For an XPASS, this says
    how to mend the table."""
    command: str = ""
    """The command that mends the table for an XPASS, if one does."""
    change: str = ""
    since: str = ""
    forgiven: bool = False
    """Whether `--new-only` lets it pass, because the baseline has it too."""


_PASSED = RowState(Status.PASSED, Support.PASSED)


def row_states(view: ReportView, entries: dict[Place, EntryFields]) -> list[RowState]:
    """The state of each of the report's results, in their order."""
    labels = Labels(view.report.runs)
    findings: dict[int, RowState] = {}  # By the `id()` of the result.
    for group in view.report.groups:
        for finding in group.findings:
            for number, result in enumerate(finding.results):
                change = labels.of(result)
                findings[id(result)] = _state_of_finding(view, group, finding, number, change)
    skips: dict[str, RowState] = {}  # A night has very many of them, with few reasons.

    def state(result: Result) -> RowState:
        if result.status is not Status.SKIPPED:
            return findings.get(id(result)) or _state_as_expected(result, entries)
        if (reason := result.attempts[-1].message) not in skips:
            skips[reason] = _state_as_expected(result, entries)
        return skips[reason]

    passed = Status.PASSED  # Looking up a member of an enum is slow, a million times over.
    return [_PASSED if result.status is passed else state(result) for result in view.report.results]


def _state_of_finding(
    view: ReportView,
    group: FindingGroup,
    finding: Finding,
    number: int,
    change: Change | None,
) -> RowState:
    result = finding.results[number]
    command = ""
    if group.status is Status.XPASS:
        xpass = view.xpass_group_of[id(finding)]
        cause, headline, command = xpass.cause, xpass.words, xpass.command
    elif group.status is Status.MISSING:
        cause, headline = group.cause, ""
    else:
        cause, headline = _shortened(group.cause), _shortened(cause_of(result))
    return RowState(
        group.status,
        support_of(result.attempts),
        cause,
        headline,
        command,
        change=change_in_words(group.status, change) if change else "",
        since=iso_time(finding.past[number].since.start)[:10] if finding.past else "",
        forgiven=view.report.forgives(result),
    )


def _state_as_expected(result: Result, entries: dict[Place, EntryFields]) -> RowState:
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
    return RowState(result.status, support, cause or "No reason was given", headline)


@functools.lru_cache(maxsize=4096)
def _shortened(text: str) -> str:
    return one_line(" ".join(without_folders(text[:2000]).split()), _LONGEST_HEADLINE)
