"""On GitHub Actions: the step summary, annotations, and step outputs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.assessment.findings import FindingGroup, findings_in
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.reports import markdown
from runner.reports.view import ReportView
from runner.support.console import note
from runner.support.text import one_line

_MOST_ANNOTATIONS = 10  # GitHub shows no more of each level than this for one step.


def announce(view: ReportView) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        _add_to_step_summary(view, Path(path))
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _print_annotations(view)


def _add_to_step_summary(view: ReportView, path: Path) -> None:
    try:
        with path.open("ab") as stream:  # One step may run several suites.
            room = markdown.MAX_BYTES - stream.tell()
            if room > 1000:
                stream.write(markdown.summary(view, room).encode())
    except OSError as error:
        note(f"cannot write GITHUB_STEP_SUMMARY ({error.strerror}); see summary.md")


def _print_annotations(view: ReportView) -> None:
    lines = [*annotations(view), *_warnings(view)]
    errors = [line for line in lines if line.startswith("::error")]
    warnings = [line for line in lines if line.startswith("::warning")]
    for line in errors[:_MOST_ANNOTATIONS] + warnings[:_MOST_ANNOTATIONS]:
        print(line.encode("ascii", "backslashreplace").decode(), flush=True)


def set_output(name: str, line: str) -> None:
    if outputs := os.environ.get("GITHUB_OUTPUT"):
        with Path(outputs).open("a", encoding="utf-8") as stream:
            stream.write(f"{name}={line}\n")


def annotations(view: ReportView) -> Iterator[str]:
    for finding in findings_in(view.report.of(Status.XPASS)):
        entry = finding.first.entry
        place = {"file": _in_workspace(entry.file), "line": str(entry.line)} if entry else {}
        is_spent = entry and (not finding.line_advice or finding.line_advice.is_spent)
        remedy = "remove this line" if is_spent else view.xpass_group_of[id(finding)].remedy
        message = "; ".join([f"{finding.first.name} passes", remedy, *view.background(finding)])
        yield _annotation(_level(view, finding.results), message, title="XPASS", **place)
    for group in view.report.of(Status.REGRESSION):
        yield _annotation(_level(view, group.results), _described(view, group), title="Regression")
    for problem in view.report.problems:
        yield _annotation("error", problem, title="Problem")


def _warnings(view: ReportView) -> Iterator[str]:
    for group in view.report.of(Status.RECOVERED):
        yield _annotation("warning", _described(view, group), title="Recovered in a new process")


def _level(view: ReportView, results: Sequence[Result]) -> str:
    return "warning" if all(map(view.report.forgives, results)) else "error"


def _described(view: ReportView, group: FindingGroup) -> str:
    example = "; ".join([group.findings[0].first.name, *view.background(group.findings[0])])
    return f"{len(group.results)} x {one_line(group.cause)} ({example})"


def _in_workspace(file: str) -> str:
    path = Path(file).absolute()
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).absolute()
    return path.relative_to(workspace).as_posix() if path.is_relative_to(workspace) else file


def _annotation(level: str, message: str, **properties: str) -> str:
    """A workflow command, such as `::error title=XPASS,line=88::MESSAGE`."""
    pairs = [f"{name}={_escape_property(value)}" for name, value in properties.items()]
    return f"::{level} {','.join(pairs)}::{_escape(message)}"


def _escape_property(value: str) -> str:
    return _escape(value).replace(":", "%3A").replace(",", "%2C")


def _escape(text: str) -> str:
    return one_line(text, 1000).replace("%", "%25").replace("##[", "## [")
