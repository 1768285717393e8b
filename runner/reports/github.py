"""On GitHub Actions: the step summary, annotations, and step outputs."""

import os
from collections.abc import Iterator
from pathlib import Path

from runner.judge.report import Report
from runner.judge.verdict import Status
from runner.reports import markdown
from runner.reports.view import ReportView
from runner.support.console import note
from runner.support.text import one_line

_MOST_ANNOTATIONS = 10  # GitHub shows no more of each level than this for one step


def announce(view: ReportView) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("ab") as stream:  # one step may run several suites
                if (room := markdown.MAX_BYTES - stream.tell()) > 1000:
                    stream.write(markdown.summary(view, room).encode())
        except OSError as error:
            note(f"cannot write GITHUB_STEP_SUMMARY ({error.strerror}); summary.md has the same")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        errors, warnings = list(annotations(view.report)), list(_warnings(view.report))
        for line in errors[:_MOST_ANNOTATIONS] + warnings[:_MOST_ANNOTATIONS]:
            print(line.encode("ascii", "backslashreplace").decode(), flush=True)


def set_output(name: str, line: str) -> None:
    if outputs := os.environ.get("GITHUB_OUTPUT"):
        with Path(outputs).open("a", encoding="utf-8") as stream:
            stream.write(f"{name}={line}\n")


def annotations(report: Report) -> Iterator[str]:
    for group in report.of(Status.XPASS):
        for result in (finding.first for finding in group.findings):
            place = {}
            if result.entry:
                place = {"file": _in_workspace(result.entry.file), "line": str(result.entry.line)}
            remedy = "remove this line" if result.entry else "list it as `expect: pass`"
            yield _annotation("error", f"{result.name} passes; {remedy}", title="XPASS", **place)
    for group in report.of(Status.REGRESSION):
        message = f"{len(group.findings)} x {group.cause} ({group.findings[0].first.name})"
        yield _annotation("error", message, title="Regression")
    for problem in report.problems:
        yield _annotation("error", problem, title="Problem")


def _warnings(report: Report) -> Iterator[str]:
    for group in report.of(Status.RECOVERED):
        message = f"{len(group.findings)} x {group.cause} ({group.findings[0].first.name})"
        yield _annotation("warning", message, title="Recovered in a new process")


def _in_workspace(file: str) -> str:
    path = Path(file).absolute()
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).absolute()
    return path.relative_to(workspace).as_posix() if path.is_relative_to(workspace) else file


def _annotation(level: str, message: str, **properties: str) -> str:
    pairs = (
        f"{name}={_escape(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    return f"::{level} {','.join(pairs)}::{_escape(message)}"


def _escape(text: str) -> str:
    return one_line(text, 600).replace("%", "%25").replace("##[", "## [")
