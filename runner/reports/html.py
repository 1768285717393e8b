"""One self-contained page. Findings are in the markup; all other results are packed, for search."""

import base64
import functools
import gzip
import hashlib
import os
import re
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup

from runner.judge.findings import family_label
from runner.judge.report import Report
from runner.judge.results import Result
from runner.reports import markdown
from runner.reports.view import ReportView
from runner.support.text import duration, one_line, printable, without_folders

_PAGE = Path(__file__).with_name("page")
_LIMITS = {"groups": 200, "tests": 10, "message": 2000}
_SLOWEST = 15


@dataclass(frozen=True)
class _Bar:
    left: float
    width: float
    title: str
    is_red: bool


def render(template: str, **values: object) -> str:
    """A page from `page/`, in which every value is text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    style = Markup((_PAGE / "report.css").read_text(encoding="utf-8"))
    return environment.get_template(template).render(style=style, **values)


def page(view: ReportView, path: Path) -> str:
    """`path` is where it will be saved, to which its links to the logs are relative."""
    report = view.report
    script = (_PAGE / "report.js").read_text(encoding="utf-8")
    labels = _labels(report)
    lanes, length = _timeline(report, labels)
    return render(
        "report.html",
        link=functools.partial(_link, report, path),
        as_markdown=functools.partial(markdown.issue, view),
        report=report,
        view=view,
        duration=duration,
        without_folders=without_folders,
        limits=_LIMITS,
        labels=sorted(set(labels)),
        slowest=_slowest(report, labels),
        lanes=lanes,
        length=length,
        packed=_packed(report, labels),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _link(report: Report, page_path: Path, result: Result) -> str:
    """To the log of a result. A run folder comes from elsewhere, so its pointer is checked."""
    pointer = re.fullmatch(
        r"(logs/[\w/-]+\.log):\d+", result.evidence.log if result.evidence else ""
    )
    if pointer is None:
        return ""
    log = (report.folder_of(result) / pointer[1]).absolute()
    if log.drive != page_path.absolute().drive:
        return log.as_uri()
    return urllib.parse.quote(Path(os.path.relpath(log, page_path.parent)).as_posix())


def _labels(report: Report) -> list[str]:
    """For each run: its suite, and its family where there are several."""
    everyone = [run.info.facts for run in report.runs]
    return [
        one_line(f"{run.info.suite} {family_label(run.info.facts, everyone)}".strip())
        for run in report.runs
    ]


def _packed(report: Report, labels: list[str]) -> str:
    """A line of status, label and name for each result. The page unpacks it on first use."""
    lines = "".join(
        f"{result.status.value}\t{labels[result.run]}\t{one_line(result.name, 1000)}\n"
        for result in report.results
    )
    return base64.b64encode(gzip.compress(lines.encode(), compresslevel=3)).decode()


def _slowest(report: Report, labels: list[str]) -> list[tuple[tuple[str, str], float]]:
    seconds: dict[tuple[str, str], float] = {}
    for run, label in zip(report.runs, labels, strict=True):
        for name, file in run.info.files.items():
            seconds[name, label] = seconds.get((name, label), 0) + file.seconds
    return sorted(((k, s) for k, s in seconds.items() if s), key=lambda row: -row[1])[:_SLOWEST]


def _timeline(report: Report, labels: list[str]) -> tuple[dict[str, list[_Bar]], float]:
    """A lane for each worker of each shard. Every shard starts at zero, as clocks differ."""
    spans = list(_relative_spans(report))
    length = max((end for *_, end in spans), default=0) or 1
    failures = {
        (result.run, result.id.file)
        for group in report.groups
        for finding in group.findings
        for result in finding.results
    }
    lanes: dict[str, list[_Bar]] = {}
    for number, worker, file, start, end in sorted(spans):
        name = f"{labels[number]} {report.runs[number].info.shard or ''} \u00b7 worker {worker}"
        title = f"{file}, {duration(end - start)}"
        bar = _Bar(
            100 * start / length, 100 * (end - start) / length, title, (number, file) in failures
        )
        lanes.setdefault(name, []).append(bar)
    return lanes, length


def _relative_spans(report: Report) -> Iterator[tuple[int, int, str, float, float]]:
    for number, run in enumerate(report.runs):
        zero = min((span.start for span in run.info.spans), default=0)
        for span in run.info.spans:
            yield number, span.worker, span.file, span.start - zero, span.end - zero
