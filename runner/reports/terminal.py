"""The summary at the end of a run: causes first, each with its next step."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.assessment.findings import FindingGroup, results_in
from runner.assessment.report import Report, caveats
from runner.judge.verdict import Status, Verdict
from runner.reports.advice import LONGEST_COMMAND
from runner.reports.view import FindingSection, ReportView
from runner.reports.xpass import XpassGroup
from runner.support.console import Style, Styled, columns
from runner.support.files import shown
from runner.support.text import one_line, without_folders

VERDICT_STYLES = {
    Verdict.PASS: Style.GOOD,
    Verdict.FAIL: Style.BAD,
    Verdict.INCOMPLETE: Style.WARNING,
}
_MOST_GROUPS = 25
_MOST_LINES = 20
_INDENT = " " * 7


def summary(view: ReportView, pages: Sequence[Path] = ()) -> Iterator[str]:
    report = view.report
    yield Styled(view.heading, Style.HEADING)
    if view.upgrade:
        yield view.upgrade
    yield from _listing(Styled("Missing packages", Style.BAD), view.missing_packages)
    for section in view.sections:
        yield from _section(view, section)
    yield from _suspects(view)
    yield from _listing(Styled("Problems", Style.WARNING), report.problems)
    yield from _listing(Styled("Notes", Style.HEADING), view.notes)
    yield from _ending(view, pages)


def summary_of_suites(
    whole: ReportView, parts: Sequence[Report], pages: Sequence[Path]
) -> Iterator[str]:
    """The end of a nox command with several suites, each of which has printed its own summary."""
    yield from ("", Styled(whole.heading, Style.HEADING))
    width = max(len(part.title) for part in parts)
    for part in parts:
        conclusion = part.conclusion.removesuffix(caveats([part]))
        yield Styled(f"  {part.title:<{width}}   {conclusion}", VERDICT_STYLES[part.verdict])
    yield from _listing(Styled("Problems", Style.WARNING), whole.report.problems)
    yield from _ending(whole, pages)


def _ending(view: ReportView, pages: Sequence[Path]) -> Iterator[str]:
    yield from ("", columns([view.counts.values()], list(view.counts), align="right"), "")
    yield from (Styled(f"page: {shown(page)}", Style.COMMAND) for page in pages)
    yield Styled(view.report.conclusion, VERDICT_STYLES[view.report.verdict])


def _section(view: ReportView, section: FindingSection) -> Iterator[str]:
    is_red = any(map(view.report.fails_the_gate, results_in(section.groups)))
    yield from ("", Styled(section.heading, Style.BAD if is_red else Style.WARNING))
    if section.status is Status.XPASS:
        for xpass in view.xpass_groups[:_MOST_GROUPS]:
            yield from _xpass_group(view, xpass)
        hidden = len(view.xpass_groups) - _MOST_GROUPS
    else:
        for group in section.groups[:_MOST_GROUPS]:
            yield from _group(view, group)
        hidden = len(section.groups) - _MOST_GROUPS
    if hidden > 0:
        yield f"{_INDENT}and {hidden:,} more in summary.md"
    for step in section.steps:
        yield Styled(f"  {step.label + ':':<10} {step.command}", Style.COMMAND)


def _suspects(view: ReportView) -> Iterator[str]:
    if view.suspects:
        yield from ("", Styled("Suspect kernels", Style.HEADING))
    for suspect in view.suspects:
        yield f"  {one_line(str(suspect))}"
        yield from _detail([view.advice.run_callers(view.report, suspect)], Style.COMMAND)


def _group(view: ReportView, group: FindingGroup) -> Iterator[str]:
    cause = one_line(without_folders(group.cause), 160)
    yield Styled(f"{len(group.results):>4} x {cause}", Style.HEADING)
    finding = group.findings[0]
    result = finding.first
    parts = [one_line(result.name), *view.remarks(finding)]
    if result.entry and group.status is Status.REGRESSION:
        parts.append(f"(not what {result.entry} expects)")
    if others := len(group.results) - len(finding.results):
        parts.append(f"and {others:,} more")
    yield from _detail([*parts, view.log_of(finding)])
    yield from _detail([one_line(group.operators)])
    yield from _detail(view.background(finding), Style.FAINT)


def _xpass_group(view: ReportView, group: XpassGroup) -> Iterator[str]:
    finding = group.findings[0]
    total = sum(len(member.results) for member in group.findings)
    others = total - len(finding.results)
    yield Styled(f"{total:>4} x {one_line(group.cause, 160)}", Style.HEADING)
    rest = f"and {others:,} more" if others else ""
    yield from _detail([one_line(finding.first.name), *view.remarks(finding), rest])
    yield from _detail(view.background(finding), Style.FAINT)
    yield from _detail([group.remedy], Style.COMMAND)


def _detail(parts: list[str], style: Style = Style.PLAIN) -> Iterator[str]:
    if any(parts):
        yield Styled(_INDENT + "   ".join(filter(None, parts)), style)


def _listing(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", title)
        yield from (f"  {one_line(line, LONGEST_COMMAND)}" for line in lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield f"  and {len(lines) - _MOST_LINES:,} more in summary.md"
