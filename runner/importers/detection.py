"""Telling which format a source is in, and handing it to that format's reader."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path

from runner.importers.formats import (
    blocklist,
    command_line,
    disabled_json,
    easybuild,
    issue_rows,
    logs,
    markers,
    pasted,
    therock,
    tracker,
    xpu_ops,
)
from runner.importers.items import SourceList
from runner.importers.mentions import without_colours
from runner.importers.python_source import PythonSource, assigns
from runner.support.errors import UserError
from runner.support.files import read_text, shown
from runner.support.text import count, some

FORMATS = (
    "a Python file with skip_tests, skip_dict or a *_BLOCKLIST, or a folder of them; an EasyBuild "
    'recipe; a disabled-tests JSON; a -k "not (...)" string; a script with --deselect or --ignore; '
    "an issue with Cases: rows, or a dump of such issues; a dynamo_expected_failures folder; a "
    "log; or node ids"
)
_PYTHON_READERS = (therock, xpu_ops, easybuild, blocklist)
# The first reader that recognises a text gets it. A log may quote a command, so it comes earlier.
_TEXT_READERS = (disabled_json, issue_rows, logs, command_line, pasted)
_MARKUP = re.compile(r"\s*<(?:[!?](?!--)|html|head|body)", re.IGNORECASE)


def read_source(path: Path, roots: Sequence[Path] = ()) -> SourceList:
    """Detect the format, and read it. `roots` are those of the suites that have one."""
    skip_list = SourceList(path, roots)
    if not path.is_dir():
        _read_file(path, skip_list)
    elif markers.is_marker_folder(path):
        markers.read(path, skip_list)
    else:
        _read_python_folder(path, skip_list)
    skip_list.mask_secrets()
    if not skip_list.format:
        raise UserError(f"{path} is in no known format; give one of these: {FORMATS}")
    if skip_list.dropped and not skip_list.items:
        heading = f"nothing in {path} could be imported; read as {skip_list.format}:"
        raise UserError("\n".join([heading, *skip_list.remarks]))
    return skip_list


def file_for(source: Path) -> str:
    """The name of the table file that gets a source's entries."""
    stem = source.resolve().name.removesuffix(".gz").rsplit(".", 1)[0]
    name = re.sub(r"[^\w.]+", "-", stem).strip("-.")
    return f"imported-{name or 'tests'}.yaml"


def _read_file(path: Path, skip_list: SourceList) -> None:
    name = shown(path)
    text = without_colours(re.sub(r"\r\n?", "\n", read_text(path).text))
    if not text.strip():
        raise UserError(f"{name} is empty; if a command wrote it, check that the command worked")
    if _MARKUP.match(text):
        skip_list.doubt(name, "is a web page or XML, and not a list")
    if tracker.looks_like_it(text):  # An issue may quote any other format.
        tracker.read(name, text, skip_list)
    elif not _read_python(path, text, skip_list):
        for reader in _TEXT_READERS:
            if reader.looks_like_it(text):
                reader.read(name, text, skip_list)
                break


def _read_python_folder(folder: Path, skip_list: SourceList) -> None:
    without_a_list = []
    for path in sorted(folder.rglob("*.py")):
        text = read_text(path).text
        if not _read_python(path, text, skip_list):
            without_a_list.append(shown(path))
            if path.name != "__init__.py" and not _is_python(text):
                skip_list.doubt(shown(path), "is empty or not Python, and may have held a list")
    if without_a_list:
        files = count(len(without_a_list), "file")
        skip_list.remark("", f"no skip list in {files}: {some(without_a_list)}")


def _read_python(path: Path, text: str, skip_list: SourceList) -> bool:
    """Read every list that the text assigns, and say whether there was one."""
    readers = [reader for reader in _PYTHON_READERS if assigns(text, reader.VARIABLES)]
    for reader in readers:
        reader.read(PythonSource(path, text, skip_list))
    return bool(readers)


def _is_python(text: str) -> bool:
    try:
        return bool(text.strip() and ast.parse(text))
    except (SyntaxError, ValueError, RecursionError):
        return False
