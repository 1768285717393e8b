"""`summary.md`, for people and for GitHub's step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from runner.assessment.findings import Finding
from runner.judge.verdict import Status
from runner.reports.advice import LONGEST_COMMAND
from runner.reports.view import FindingSection, ReportView
from runner.support.text import one_line

MAX_BYTES = 1_000_000  # GitHub drops a step's summary above 1 MiB.
_MOST_TESTS_IN_A_GROUP = 50


def summary(view: ReportView, limit: int = MAX_BYTES) -> str:
    ending = "\n\nThe rest is cut for size; see `report.json`.\n"
    lines: list[str] = []
    size = len(ending)
    for line in _lines(view):
        size += len(line.encode()) + 1
        if size > limit:
            return "\n".join(lines) + ending
        lines.append(line)
    return "\n".join(lines) + "\n"


def code(text: str, limit: int = 600) -> str:
    """Users' text as a code span, in which no markup, link or mention is active."""
    text = one_line(text, limit)
    fence = "`" * (_longest_fence(text) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def table(headers: Sequence[str], rows: Iterable[Iterable[str]]) -> list[str]:
    """Cells must be our own words, or come from `code`."""

    def line(cells: Iterable[str]) -> str:
        # A `|` gets a backslash, and any backslashes before it are doubled.
        escaped = (re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return [line(headers), line(["---"] * len(headers)), *map(line, rows)]


def _lines(view: ReportView) -> Iterator[str]:
    yield from (f"## {view.report.conclusion}", "", code(view.heading), "")
    if view.upgrade:
        yield from (code(view.upgrade), "")
    yield from table(list(view.counts), [view.counts.values()])
    yield from _listing("Problems", view.report.problems)
    yield from _listing("Missing packages", view.missing_packages)
    yield from _suspects(view)
    for section in view.sections:
        yield from _section(view, section)
    yield from _listing("Notes", view.notes)


def _suspects(view: ReportView) -> Iterator[str]:
    if view.suspects:
        yield from ("", "### Suspect kernels", "")
    for suspect in view.suspects:
        command = view.advice.run_callers(view.report, suspect)
        yield f"- {code(str(suspect))}: {code(command, LONGEST_COMMAND)}"


def _section(view: ReportView, section: FindingSection) -> Iterator[str]:
    yield from ("", f"### {section.heading}", "")
    for step in section.steps:
        yield from (f"{step.label.capitalize()}: {code(step.command, LONGEST_COMMAND)}", "")
    if section.status is Status.XPASS:
        for xpass in view.xpass_groups:
            remedy = code(xpass.words)
            if xpass.command:
                remedy += f" {code(xpass.command, LONGEST_COMMAND)}"
            yield from _group(view, xpass.cause, xpass.findings, f": {remedy}")
    else:
        for group in section.groups:
            operators = f" ({code(group.operators)})" if group.operators else ""
            yield from _group(view, group.cause, group.findings, operators)


def _group(view: ReportView, cause: str, findings: Sequence[Finding], ending: str) -> Iterator[str]:
    total = sum(len(finding.results) for finding in findings)
    yield f"- {total:,} x {code(cause)}{ending}"
    for finding in findings[:_MOST_TESTS_IN_A_GROUP]:
        name, log = finding.first.name, view.log_of(finding)
        parts = filter(None, [name, *view.remarks(finding), *view.background(finding), log])
        yield f"  - {' '.join(map(code, parts))}"
    if len(findings) > _MOST_TESTS_IN_A_GROUP:
        yield f"  - and {len(findings) - _MOST_TESTS_IN_A_GROUP:,} more"


def _longest_fence(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _listing(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", f"### {title}", "")
        yield from (f"- {code(line, LONGEST_COMMAND)}" for line in lines)
