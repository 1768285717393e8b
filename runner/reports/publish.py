"""Writing a report's files. `report.json` comes last, so a verdict is never ahead of the others."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from runner.assessment.report import Report
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.judge.voiding import mark_unfinished
from runner.model.codec import ENCODER
from runner.model.runs import RunInfo
from runner.operators.kernels.lookup import kernel_records_of
from runner.operators.kernels.suspects import Suspect
from runner.reports import github, junit, markdown, terminal
from runner.reports.advice import Advice
from runner.reports.view import ReportView
from runner.store import folder as run_folder
from runner.store.folder import Header
from runner.store.kernel_records import write_kernel_records
from runner.store.page import PAGE, is_our_page
from runner.store.results_file import MAX_STORED_CHARACTERS, cut
from runner.support.console import say
from runner.support.files import replacing, write_atomically
from runner.support.text import one_line

_BLOCK = 10_000


def deliver(view: ReportView, folder: Path, *, merged: bool, page: Path | None = None) -> None:
    """Publish a verdict, and tell the CI system and the terminal. `page` is that of `--html`."""
    pages = publish(view, folder, merged=merged, page=page)
    github.announce(view)
    say(terminal.summary(view, pages))


def publish(
    view: ReportView,
    folder: Path,
    *,
    merged: bool,
    page: Path | None = None,
    with_junit: bool = True,
) -> list[Path]:
    """Return the pages that were written: `page`, and the folder's own if it had one before."""
    report = view.report
    if merged:
        mark_unfinished(folder, Header(merged=True), "the report was not finished")
    own = folder / PAGE if is_our_page(folder / PAGE) else None
    pages = list({path.resolve(): path for path in (own, page) if path}.values())
    for path in pages:
        _write_page(view, path)
    results = [_stored(result, folder) for result in report.results]
    _write_results(folder / run_folder.RESULTS, results)
    if with_junit:
        _write_lines(folder / run_folder.JUNIT, junit.lines(report, results))
    write_atomically(folder / run_folder.SUMMARY, markdown.summary(view))
    write_kernel_records(folder, kernel_records_of(report.runs))
    run_folder.write_json(folder / run_folder.REPORT, _report_json(view, merged=merged))
    return pages


def _write_results(path: Path, results: list[Result]) -> None:
    with replacing(path) as stream:
        for start in range(0, len(results), _BLOCK):
            stream.write(ENCODER.encode_lines(results[start : start + _BLOCK]))


def _write_lines(path: Path, lines: Iterator[str]) -> None:
    with replacing(path) as stream:
        while block := "".join(itertools.islice(lines, _BLOCK)):
            stream.write(block.encode())


def _report_json(view: ReportView, *, merged: bool) -> dict[str, object]:
    report = view.report
    vanished, earlier = [], []
    for number, run in enumerate(report.runs):
        vanished += [msgspec.structs.replace(test, run=number) for test in run.vanished]
        earlier += [msgspec.structs.replace(night, run=number) for night in run.earlier]
    header = Header(
        merged=merged,
        runs=[_with_target(run.info, view.advice) for run in report.runs],
        results=len(report.results),
        unreadable=report.unreadable,
        with_operators=[number for number, run in enumerate(report.runs) if run.knows_operators],
        vanished=vanished,
        earlier=earlier,
    )
    return {
        "verdict": report.verdict,
        "narrowed": report.narrowed_by,
        "counts": {status.value: report.counts[status] for status in Status},
        "problems": report.problems,
        "notes": report.notes,
        "findings": list(_findings(report)),
        "suspects": [_suspect(view, suspect) for suspect in view.suspects],
        **run_folder.header_fields(header),
    }


def _write_page(view: ReportView, path: Path) -> None:
    from runner.reports.html.report import page  # Most commands need no template engine.

    write_atomically(path, page(view, path))


def _with_target(info: RunInfo, advice: Advice) -> RunInfo:
    return msgspec.structs.replace(info, target=dict(advice.target)) if advice.target else info


def _stored(result: Result, folder: Path) -> Result:
    """The result with its long messages cut. Nearly every result has none, and is not copied."""
    for attempt in result.attempts:
        if len(attempt.message) > MAX_STORED_CHARACTERS:
            attempts = tuple(cut(attempt, folder) for attempt in result.attempts)
            return msgspec.structs.replace(result, attempts=attempts)
    return result


def _suspect(view: ReportView, suspect: Suspect) -> dict[str, object]:
    return {
        "kernel": suspect.kernel,
        "failing": suspect.failing,
        "passing": suspect.passing,
        "newly_failing": suspect.newly_failing,
        "command": view.advice.run_callers(view.report, suspect),
    }


def _findings(report: Report) -> Iterator[dict[str, Any]]:
    for group in report.groups:
        for finding in group.findings:
            result = finding.first
            yield {
                "id": result.id,
                "suite": result.suite,
                "variant": result.variant,
                "status": result.status,
                "cause": one_line(group.cause) if result.attempts else "",
                "entry": result.entry,
                "families": finding.families,
                "new": finding.is_new,
                "change": finding.change,
                "between": finding.between,
                "issue": finding.issue or None,
                "owner": finding.owner or None,
                "history": [timeline.as_json() for timeline in finding.past],
            }
