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
from runner.reports.html.excerpts import abridged
from runner.reports.html.logs import LogExcerpt, LogReader, Quote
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
    report = view.report
    eventful = {row: result for row, result in enumerate(report.results) if not _is_plain(result)}
    logs = _log_excerpts(report, eventful.values(), page)
    folders = [shown(run.folder) for run in report.runs]
    findings: dict[int, Finding] = {}
    for finding in findings_in(report.groups):
        findings.update(dict.fromkeys(map(id, finding.results), finding))

    def detail(result: Result) -> _Detail:
        messages = list(dict.fromkeys(attempt.message for attempt in result.attempts))
        evidence, finding = result.evidence, findings.get(id(result))

        def shown_attempt(attempt: Attempt) -> _ShownAttempt:
            return _ShownAttempt(
                attempt.outcome,
                attempt.seconds,
                named(attempt.shortcuts),
                messages.index(attempt.message),
                attempt.log and f"{folders[result.run]}/{attempt.log}",
                logs[result.run].get(_quote(result, attempt)),
                attempt.observed,
                attempt.interference,
            )

        return _Detail(
            list(map(shown_attempt, result.attempts)),
            list(map(abridged, messages)),
            next((n for n, attempt in enumerate(result.attempts) if attempt is evidence), None),
            shell.join([one_line(result.id, 2000)]),
            *(_advice(view, finding, result) if finding else ()),
        )

    for start in range(0, len(report.results), BLOCK_SIZE):
        rows = enumerate(report.results[start : start + BLOCK_SIZE], start)
        yield pack([detail(r) if row in eventful else r.attempts[0].seconds for row, r in rows])


def _log_excerpts(
    report: Report, results: Iterable[Result], page: Path
) -> list[dict[Quote, LogExcerpt]]:
    """For each run, the excerpt of each place in its logs that these results point to."""
    quotes: list[set[Quote]] = [set() for _ in report.runs]
    for result in results:
        quotes[result.run].update(_quote(result, attempt) for attempt in result.attempts)
    files = {file for run in report.runs for file in run.info.files}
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
    return (
        attempt.outcome is _USUAL_OUTCOME.get(result.status)
        and not attempt.log
        and len(attempt.message) < _SHORT_MESSAGE
        and not result.id.encode().translate(None, _NEED_NO_QUOTES)
    )


def _advice(
    view: ReportView, finding: Finding, result: Result
) -> tuple[str, Sequence[tuple[str, str]]]:
    """The repro command and the background of one of a finding's results."""
    past: list[tuple[str, str]] = []
    for other, timeline in zip(finding.results, finding.past, strict=False):
        if other is result:
            past += _past(timeline)
    builds = [("Since the baseline", text) for text in view.since_the_baseline(finding)]
    remedies = [("Next step", remedy) for remedy in flaky_remedy(finding)]
    return view.advice.reproduce(view.report, result), [*past, *builds, *remedies]


def _past(record: Timeline) -> Iterator[tuple[str, str]]:
    yield "History", str(record)
    if record.state() is not Behaviour.PASSING and (night := record.last_passed):
        yield "Last passed", f"{iso_time(night.start)[:10]}  {night.build}".strip()
