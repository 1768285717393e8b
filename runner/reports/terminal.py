"""The summary at the end of a run: causes first, each with its next step."""

from collections.abc import Iterator

from runner.judge.findings import FindingGroup
from runner.judge.verdict import Status
from runner.reports.view import FindingSection, ReportView
from runner.support.console import columns
from runner.support.text import one_line, without_folders

_MOST_GROUPS = 25
_MOST_LINES = 20
_INDENT = " " * 7


def summary(view: ReportView) -> str:
    blocks = [
        view.heading,
        *("\n".join(_section(view, section)) for section in view.sections),
        _listing("Problems", view.report.problems),
        _listing("Notes", view.notes),
        columns([view.counts.values()], list(view.counts), align="right"),
        view.report.conclusion,
    ]
    return "\n\n".join(filter(None, blocks))


def _section(view: ReportView, section: FindingSection) -> Iterator[str]:
    yield section.heading
    if section.status is Status.XPASS:
        findings = [finding for group in section.groups for finding in group.findings]
        for finding in findings[:_MOST_GROUPS]:
            yield _INDENT + "   ".join([one_line(finding.first.name), *view.remarks(finding)])
            yield _INDENT + view.xpass_remedy(finding)
        hidden = len(findings) - _MOST_GROUPS
    else:
        for group in section.groups[:_MOST_GROUPS]:
            yield from _group(view, group)
        hidden = len(section.groups) - _MOST_GROUPS
    if hidden > 0:
        yield f"{_INDENT}and {hidden:,} more in summary.md"
    for label, step in section.steps:
        yield f"  {label + ':':<10} {step}"


def _group(view: ReportView, group: FindingGroup) -> Iterator[str]:
    yield f"{len(group.findings):>4} x {one_line(without_folders(group.cause), 160)}"
    finding = next((finding for finding in group.findings if finding.is_new), group.findings[0])
    result = finding.first
    parts = [one_line(result.name), *view.remarks(finding)]
    if result.entry and group.status is Status.REGRESSION:
        parts.append(f"(not what {result.entry} expects)")
    if len(group.findings) > 1:
        parts.append(f"and {len(group.findings) - 1:,} more")
    if result.id != group.cause:
        yield _INDENT + "   ".join(filter(None, [*parts, view.log_of(finding)]))


def _listing(title: str, lines: list[str]) -> str:
    rows = [f"  {one_line(line, 600)}" for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        rows.append(f"  and {len(lines) - _MOST_LINES:,} more in report.json")
    return "\n".join([title, *rows]) if rows else ""
