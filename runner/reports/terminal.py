"""The summary at the end of a run: causes first, each with its next step."""

from collections.abc import Iterator

from runner.judge.findings import Finding, FindingGroup
from runner.judge.report import Report
from runner.judge.verdict import Status
from runner.model.records import RunInfo
from runner.reports.advice import Advice
from runner.support.console import columns
from runner.support.files import shown
from runner.support.text import duration, one_line, without_folders

HEADINGS = {
    Status.REGRESSION: "Regressions",
    Status.XPASS: "XPASS",
    Status.RECOVERED: "Recovered in a new process",
    Status.MISSING: "Missing: planned or collected, with no result",
}
_ALWAYS_COUNTED = ("passed", "xfail", "flaky", "deselected", "skipped", "missing")
_MOST_GROUPS = 25
_MOST_LINES = 20
_INDENT = " " * 7


def summary(report: Report, advice: Advice) -> str:
    blocks = [
        heading(report),
        *("\n".join(_section(report, status, advice)) for status in HEADINGS if report.of(status)),
        _listing("Problems", report.problems),
        _listing("Notes", [*not_run(report), *report.notes]),
        columns([counted(report).values()], list(counted(report)), align="right"),
        report.conclusion,
    ]
    return "\n\n".join(filter(None, blocks))


def heading(report: Report) -> str:
    infos = [run.info for run in report.runs]
    machines = ", ".join(dict.fromkeys(filter(None, map(machine, infos))))
    seconds = sum(info.seconds for info in infos)
    parts = [report.title, machines, duration(seconds) if seconds else ""]
    return one_line("   ".join(filter(None, parts)), 1000)


def machine(info: RunInfo) -> str:
    facts = info.facts
    if not facts.torch:
        return ""
    devices = f" x{facts.devices}" if facts.devices not in (None, "0") else ""
    where = " ".join(filter(None, (facts.platform, facts.arch)))
    return f"{'sample ' if info.sample else ''}torch {facts.torch}   {where}{devices}"


def counted(report: Report) -> dict[str, str]:
    return {
        status.value: f"{report.counts[status]:,}"
        for status in Status
        if report.counts[status] or status.value in _ALWAYS_COUNTED
    }


def not_run(report: Report) -> Iterator[str]:
    reasons = {Status.EMPTY: "started no test", Status.EXCLUDED: "excluded by run_test.py"}
    for status, reason in reasons.items():
        if report.counts[status]:
            files = list(dict.fromkeys(r.id for r in report.results if r.status is status))
            rest = f" and {len(files) - 5} more in results.jsonl" if len(files) > 5 else ""
            yield f"{reason}: {', '.join(files[:5])}{rest}"


def remarks(report: Report, finding: Finding) -> list[str]:
    """Where and since when a finding occurs."""
    result = finding.first
    suites = {run.info.suite for run in report.runs}
    return [
        *([f"in {result.suite}"] if len(suites) > 1 else []),
        *([f"on {', '.join(finding.families)}"] if finding.families else []),
        *([] if finding.is_new is None else ["new" if finding.is_new else "continuing"]),
    ]


def log_of(report: Report, finding: Finding) -> str:
    attempt = finding.first.evidence
    return shown(report.folder_of(finding.first) / attempt.log) if attempt and attempt.log else ""


def _section(report: Report, status: Status, advice: Advice) -> Iterator[str]:
    groups = report.of(status)
    findings = [finding for group in groups for finding in group.findings]
    new = sum(bool(finding.is_new) for finding in findings)
    since = "" if findings[0].is_new is None else f": {new} new, {len(findings) - new} continuing"
    yield f"{HEADINGS[status]} ({report.counts[status]:,}{since})"
    if status is Status.XPASS:
        for finding in findings[:_MOST_GROUPS]:
            yield _INDENT + "   ".join([one_line(finding.first.name), *remarks(report, finding)])
            yield _INDENT + advice.for_xpass(report, finding.first)
        hidden = len(findings) - _MOST_GROUPS
    else:
        for group in groups[:_MOST_GROUPS]:
            yield from _group(report, group)
        hidden = len(groups) - _MOST_GROUPS
    if hidden > 0:
        yield f"{_INDENT}and {hidden:,} more in summary.md"
    for label, step in advice.steps(report, status):
        yield f"  {label + ':':<10} {step}"


def _group(report: Report, group: FindingGroup) -> Iterator[str]:
    yield f"{len(group.findings):>4} x {one_line(without_folders(group.cause), 160)}"
    finding = next((finding for finding in group.findings if finding.is_new), group.findings[0])
    result = finding.first
    parts = [one_line(result.name), *remarks(report, finding)]
    if result.entry and group.status is Status.REGRESSION:
        parts.append(f"(not what {result.entry} expects)")
    if len(group.findings) > 1:
        parts.append(f"and {len(group.findings) - 1:,} more")
    if result.id != group.cause:
        yield _INDENT + "   ".join(filter(None, [*parts, log_of(report, finding)]))


def _listing(title: str, lines: list[str]) -> str:
    rest = (
        [f"and {len(lines) - _MOST_LINES:,} more in report.json"]
        if len(lines) > _MOST_LINES
        else []
    )
    rows = [f"  {one_line(line, 600)}" for line in [*lines[:_MOST_LINES], *rest]]
    return "\n".join([title, *rows]) if rows else ""
