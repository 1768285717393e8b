"""Checking that an output file, such as that of `--html`, replaces nothing of value."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.store import folder as run_folder
from runner.support.errors import UserError
from runner.support.files import shown

_IN_A_RUN_FOLDER = (
    run_folder.REPORT,
    run_folder.RESULTS,
    run_folder.JUNIT,
    run_folder.SUMMARY,
    run_folder.LOGS,
    ".lock",
)
_START_BYTES = 4096


@dataclass(frozen=True)
class Output:
    """A kind of file that a command writes."""

    option: str
    """The field of the command's options that names the file."""
    marker: bytes
    """Text near the start of every file of this kind."""
    suffixes: tuple[str, ...] = ()
    """A file with one of these endings is of this kind too, whoever wrote it."""


PAGE = Output("html", b"<!doctype html>", (".html", ".htm"))
EVIDENCE = Output("evidence", b"### Evidence", (".md",))
PLAN = Output("plan", b'"suites"')
HISTORY = Output("history", b"SQLite format 3")


def require_safe_output(options: Any, output: Output) -> None:
    """Refuse to write an output over an input, or over any file of another kind."""
    if (path := getattr(options, output.option)) and (why := _obstacle(path, options, output)):
        raise UserError(
            f"--{output.option} {shown(path)} {why}, so it is not written; choose another name"
        )


def _obstacle(path: Path, options: Any, output: Output) -> str:
    path = path.resolve()
    out = getattr(options, "out", None)  # This folder is about to hold a report.
    for folder in path.parents:
        is_run_folder = run_folder.is_ours(folder) or (out and folder == out.resolve())
        if is_run_folder and path.relative_to(folder).parts[0] in _IN_A_RUN_FOLDER:
            return "belongs to a run folder"
    if path.suffix.lower() in (".yaml", ".yml"):
        return "is named like a table"
    if path.is_dir():
        return "is a folder"
    if any(path == other.resolve() for other in _other_paths(options, output)):
        return "is also an input of this command"
    return "holds something else" if _holds_something_else(path, output) else ""


def _other_paths(options: Any, output: Output) -> Iterator[Path]:
    for field in dataclasses.fields(options):
        if field.name == output.option:
            continue
        value = getattr(options, field.name)
        values = value if isinstance(value, Sequence) else [value]
        yield from (path for path in values if isinstance(path, Path))


def _holds_something_else(path: Path, output: Output) -> bool:
    if output is HISTORY or not path.is_file():  # Opening a history checks it more closely.
        return False
    with path.open("rb") as stream:
        start = stream.read(_START_BYTES)
    if start.startswith(HISTORY.marker):
        return True
    return bool(start) and output.marker not in start and path.suffix.lower() not in output.suffixes
