"""`summary.md`, for people and for GitHub's step summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from runner.judge.report import Report
from runner.judge.verdict import Status
from runner.reports import terminal
from runner.reports.advice import Advice
from runner.support.text import one_line

MAX_BYTES = 1_000_000  # GitHub drops a step's summary above 1 MiB
_MOST_TESTS_IN_A_GROUP = 50


def summary(report: Report, advice: Advice, limit: int = MAX_BYTES) -> str:
    ending = "\n\nThe rest is cut for size; see `report.json`.\n"
    lines: list[str] = []
    size = len(ending)
    for line in _lines(report, advice):
        size += len(line.encode()) + 1
        if size > limit:
            return "\n".join(lines) + ending
        lines.append(line)
    return "\n".join(lines) + "\n"


def code(text: str, limit: int = 600) -> str:
    """Users' text as a code span, in which no markup, link or mention is active."""
    text = one_line(text, limit)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def table(headers: Sequence[str], rows: Iterable[Iterable[str]]) -> list[str]:
    """Cells must be our own words, or come from `code`."""

    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return [line(headers), line(["---"] * len(headers)), *map(line, rows)]


def _lines(report: Report, advice: Advice) -> Iterator[str]:
    counts = terminal.counted(report)
    yield from (f"## {report.conclusion}", "", code(terminal.heading(report)), "")
    yield from table(list(counts), [counts.values()])
    yield from _listing("Problems", report.problems)
    for status, heading in terminal.HEADINGS.items():
        if report.of(status):
            yield from ("", f"### {heading} ({report.counts[status]:,})", "")
            yield from _section(report, status, advice)
    yield from _listing("Notes", [*terminal.not_run(report), *report.notes])


def _section(report: Report, status: Status, advice: Advice) -> Iterator[str]:
    for label, step in advice.steps(report, status):
        yield from (f"{label.capitalize()}: {code(step, 4000)}", "")
    for group in report.of(status):
        is_xpass = status is Status.XPASS
        shown = group.findings if is_xpass else group.findings[:_MOST_TESTS_IN_A_GROUP]
        if not is_xpass:
            yield f"- {len(group.findings):,} x {code(group.cause)}"
        for finding in shown:
            where = (
                advice.for_xpass(report, finding.first)
                if is_xpass
                else terminal.log_of(report, finding)
            )
            parts = filter(None, [finding.first.name, *terminal.remarks(report, finding), where])
            yield f"{'' if is_xpass else '  '}- {' '.join(map(code, parts))}"
        if len(shown) < len(group.findings):
            yield f"  - and {len(group.findings) - len(shown):,} more"


def _listing(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", f"### {title}", "")
        yield from (f"- {code(line)}" for line in lines)
