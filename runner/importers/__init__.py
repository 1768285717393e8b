"""`import`: other teams' skip lists, as entries of the table."""

import re
from pathlib import Path

from runner.importers import disabled_json, keyword_string, markers, pasted, python_dict
from runner.importers.items import SourceList
from runner.support.errors import UserError
from runner.support.files import read_text, shown

FORMATS = (
    "a skip_tests or skip_dict Python file or a folder of them, a disabled-tests JSON, a "
    '-k "not (...)" string, a dynamo_expected_failures folder, or pasted node ids'
)


def read_source(path: Path) -> SourceList:
    """Detect the format, and read it."""
    found = SourceList()
    if not path.is_dir():
        _read_file(path, read_text(path).text, found)
    elif markers.is_marker_folder(path):
        markers.read(path, found)
    else:
        for file in sorted(path.rglob("*.py")):
            if python_dict.looks_like_it(text := read_text(file).text):
                python_dict.read(file, text, found)
            else:
                found.remark(shown(file), "no skip list in this file")
    if not found.format:
        raise UserError(f"{path} is in no known format; give {FORMATS}")
    return found


def file_for(source: Path) -> str:
    """The name of the table file that gets a source's entries."""
    stem = source.resolve().name.removesuffix(".gz").rsplit(".", 1)[0]
    name = re.sub(r"[^\w.]+", "-", stem).strip("-.")
    return f"imported-{name or 'tests'}.yaml"


def _read_file(path: Path, text: str, found: SourceList) -> None:
    if python_dict.looks_like_it(text):
        python_dict.read(path, text, found)
    elif disabled_json.looks_like_it(text):
        disabled_json.read(shown(path), text, found)
    elif keyword_string.looks_like_it(text):
        keyword_string.read(shown(path), text, found)
    elif pasted.looks_like_it(text):
        pasted.read(shown(path), text, found)
