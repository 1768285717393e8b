"""`import`: other teams' skip lists, as entries of the table.

Every reader keeps one rule: an import never skips more than its source did, and every live item of
the source is either imported or named in a remark.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from runner.importers import (
    command_line,
    disabled_json,
    easybuild,
    issue_rows,
    markers,
    pasted,
    therock,
    xpu_ops,
)
from runner.importers.items import SourceList
from runner.importers.python_source import PythonSource, assigns
from runner.support.errors import UserError
from runner.support.files import read_text, shown
from runner.support.text import count, some

FORMATS = (
    "a skip_tests or skip_dict Python file or a folder of them, an EasyBuild recipe, a "
    'disabled-tests JSON, a -k "not (...)" string, a script with --deselect or --ignore, an '
    "issue's Cases: rows, a dynamo_expected_failures folder, a log, or pasted node ids"
)
_PYTHON_READERS = (therock, xpu_ops, easybuild)
_TEXT_READERS = (disabled_json, issue_rows, command_line, pasted)


def read_source(path: Path, roots: Sequence[Path] = ()) -> SourceList:
    """Detect the format, and read it. `roots` are those of the suites that have one."""
    found = SourceList(path, roots)
    if not path.is_dir():
        _read_file(path, found)
    elif markers.is_marker_folder(path):
        markers.read(path, found)
    else:
        files = sorted(path.rglob("*.py"))
        others = [shown(f) for f in files if not _read_python(f, read_text(f).text, found)]
        if others:
            found.remark("", f"no skip list in {count(len(others), 'file')}: {some(others)}")
    if not found.format:
        raise UserError(f"{path} is in no known format; give {FORMATS}")
    if found.dropped and not found.items:
        heading = f"nothing in {path} could be imported; read as {found.format}:"
        raise UserError("\n".join([heading, *found.remarks]))
    return found


def file_for(source: Path) -> str:
    """The name of the table file that gets a source's entries."""
    stem = source.resolve().name.removesuffix(".gz").rsplit(".", 1)[0]
    name = re.sub(r"[^\w.]+", "-", stem).strip("-.")
    return f"imported-{name or 'tests'}.yaml"


def _read_file(path: Path, found: SourceList) -> None:
    text = re.sub(r"\r\n?", "\n", read_text(path).text)
    if not _read_python(path, text, found):
        for reader in _TEXT_READERS:
            if reader.looks_like_it(text):
                reader.read(shown(path), text, found)
                return


def _read_python(path: Path, text: str, found: SourceList) -> bool:
    readers = [reader for reader in _PYTHON_READERS if assigns(text, reader.VARIABLES)]
    for reader in readers:
        reader.read(PythonSource(path, text, found))
    return bool(readers)
