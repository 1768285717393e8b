"""What the report's page shows only once a result is opened.

The details are packed in blocks, and the page unpacks a block when it first needs one. So the
tracebacks of thousands of failures cost nothing while the page loads.
"""

import os
import string
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from runner.assessment.findings import Finding, findings_in
from runner.assessment.report import Report
from runner.history.timeline import Timeline
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.behaviour import Behaviour
from runner.model.records import Attempt, Interference, Outcome
from runner.model.shortcuts import named
from runner.reports.html.document import pack
from runner.reports.html.logs import LogExcerpt, LogReader, Quote
from runner.reports.html.messages import abridged
from runner.reports.view import ReportView, flaky_remedy
from runner.secrets.text import Secrets
from runner.support import shell
from runner.support.files import shown
from runner.support.text import iso_time, one_line

BLOCK_SIZE = 5000
_NEED_NO_QUOTES = f"{string.ascii_letters}{string.digits}_./:-".encode()
_USUAL_OUTCOME = {Status.PASSED: Outcome.PASSED, Status.SKIPPED: Outcome.SKIPPED}
_SHORT_MESSAGE = 200


class _ShownAttempt(Struct, frozen=True):
    outcome: Outcome
    seconds: float
    shortcuts: str
    message: int
    """A position in the result's `messages`, because retries mostly repeat one message."""
    log: str
    excerpt: LogExcerpt | None
    observed: Outcome | None
    interference: Interference | None


class _Detail(Struct, frozen=True, omit_defaults=True):
    attempts: list[_ShownAttempt]
    messages: list[str]
    evidence: int | None
    """The position of the attempt that explains the status."""
    word: str
    """The test's id, quoted for the shell."""
    command: str = ""
    """For a finding, whose repro command may need more than the test's id."""
    background: Sequence[tuple[str, str]] = ()
    """More about a finding, as pairs of a name and a text."""


def packed_details(view: ReportView, page: Path) -> Iterator[str]:
    """A list for each block. A result that simply passed or was skipped is just its seconds."""
    results = view.report.results
    eventful = {row: result for row, result in enumerate(results) if not _is_plain(result)}
    details = _Details(view, _log_excerpts(view.report, eventful.values(), page))
    for start in range(0, len(results), BLOCK_SIZE):
        block: list[_Detail | float] = []
        for row, result in enumerate(results[start : start + BLOCK_SIZE], start):
            block.append(details.of(result) if row in eventful else result.attempts[0].seconds)
        yield pack(block)


class _Details:
    """Makes the detail of any result of one report."""

    def __init__(self, view: ReportView, excerpts: Sequence[dict[Quote, LogExcerpt]]) -> None:
        self._view = view
        self._excerpts = excerpts
        self._folders = [shown(run.folder) for run in view.report.runs]
        self._findings: dict[int, Finding] = {}
        """By the `id()` of each of their results."""
        for finding in findings_in(view.report.groups):
            for result in finding.results:
                self._findings[id(result)] = finding

    def of(self, result: Result) -> _Detail:
        messages = list(dict.fromkeys(attempt.message for attempt in result.attempts))
        finding = self._findings.get(id(result))
        return _Detail(
            attempts=[self._shown(attempt, result, messages) for attempt in result.attempts],
            messages=[abridged(message) for message in messages],
            evidence=_position_of_evidence(result),
            word=shell.join([one_line(result.id, 2000)]),
            command=self._view.advice.reproduce(self._view.report, result) if finding else "",
            background=_background(self._view, finding, result) if finding else (),
        )

    def _shown(self, attempt: Attempt, result: Result, messages: list[str]) -> _ShownAttempt:
        return _ShownAttempt(
            attempt.outcome,
            attempt.seconds,
            shortcuts=named(attempt.shortcuts),
            message=messages.index(attempt.message),
            log=f"{self._folders[result.run]}/{attempt.log}" if attempt.log else "",
            excerpt=self._excerpts[result.run].get(_quote(result, attempt)),
            observed=attempt.observed,
            interference=attempt.interference,
        )


def _position_of_evidence(result: Result) -> int | None:
    evidence = result.evidence
    for position, attempt in enumerate(result.attempts):
        if attempt is evidence:
            return position
    return None


def _log_excerpts(
    report: Report, results: Iterable[Result], page: Path
) -> list[dict[Quote, LogExcerpt]]:
    """For each run, the excerpt of each place in its logs that these results point to."""
    quotes: list[set[Quote]] = [set() for _ in report.runs]
    for result in results:
        quotes[result.run].update(_quote(result, attempt) for attempt in result.attempts)
    files = set().union(*(run.info.files for run in report.runs))
    reader = LogReader(page, Secrets.of(os.environ, public=files), sum(map(len, quotes)))
    return [reader.excerpts(run.folder, own) for run, own in zip(report.runs, quotes, strict=True)]


def _quote(result: Result, attempt: Attempt) -> Quote:
    has_failed = (attempt.observed or attempt.outcome) in (Outcome.FAILED, Outcome.ERROR)
    return Quote(attempt.log, result.id if has_failed and attempt.log else None)


def _is_plain(result: Result) -> bool:
    """Whether the result's row already tells everything but its time."""
    if len(result.attempts) != 1:
        return False
    [attempt] = result.attempts
    needs_quotes = result.id.encode().translate(None, delete=_NEED_NO_QUOTES)
    return (
        attempt.outcome is _USUAL_OUTCOME.get(result.status)
        and not attempt.log
        and len(attempt.message) < _SHORT_MESSAGE
        and not needs_quotes
    )


def _background(view: ReportView, finding: Finding, result: Result) -> list[tuple[str, str]]:
    """The past and the next step of one of a finding's results, each under its name."""
    background: list[tuple[str, str]] = []
    for other, timeline in zip(finding.results, finding.past, strict=False):
        if other is result:
            background += _past(timeline)
    background += [("Since the baseline", text) for text in view.since_the_baseline(finding)]
    background += [("Next step", remedy) for remedy in flaky_remedy(finding)]
    return background


def _past(timeline: Timeline) -> Iterator[tuple[str, str]]:
    yield "History", str(timeline)
    if timeline.state() is not Behaviour.PASSING and (night := timeline.last_passed):
        yield "Last passed", f"{iso_time(night.start)[:10]}  {night.build}".strip()
