"""`summary.md`, for people and for GitHub's step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from runner.assessment.findings import Finding, FindingGroup
from runner.judge.verdict import Status
from runner.reports.view import ReportView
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
        escaped = (re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return [line(headers), line(["---"] * len(headers)), *map(line, rows)]


def _lines(view: ReportView) -> Iterator[str]:
    yield from (f"## {view.report.conclusion}", "", code(view.heading), "")
    yield from (code(view.upgrade), "") if view.upgrade else ()
    yield from table(list(view.counts), [view.counts.values()])
    yield from _listing("Problems", view.report.problems)
    for section in view.sections:
        yield from ("", f"### {section.heading}", "")
        for label, step in section.steps:
            yield from (f"{label.capitalize()}: {code(step, 4000)}", "")
        for group in section.groups:
            yield from _group(view, group)
    yield from _listing("Notes", view.notes)


def _group(view: ReportView, group: FindingGroup) -> Iterator[str]:
    def item(finding: Finding, last: str) -> str:
        parts = filter(
            None, [finding.first.name, *view.remarks(finding), *view.background(finding), last]
        )
        return f"- {' '.join(map(code, parts))}"

    if group.status is Status.XPASS:
        yield from (item(finding, view.xpass_remedy(finding)) for finding in group.findings)
        return
    operators = f" ({code(group.operators)})" if group.operators else ""
    yield f"- {len(group.results):,} x {code(group.cause)}{operators}"
    yield from (f"  {item(f, view.log_of(f))}" for f in group.findings[:_MOST_TESTS_IN_A_GROUP])
    if len(group.findings) > _MOST_TESTS_IN_A_GROUP:
        yield f"  - and {len(group.findings) - _MOST_TESTS_IN_A_GROUP:,} more"


def _longest_fence(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _listing(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", f"### {title}", "")
        yield from (f"- {code(line)}" for line in lines)
