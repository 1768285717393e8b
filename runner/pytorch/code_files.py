"""Finding the Python files and libraries under a folder, and taking their checksums."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from runner.support.files import read_at_most
from runner.support.text import printable

_CODE = re.compile(r"\.(py|pyd|dll|dylib|so(\.\d+)*)$")
# Only this much of a file is read. A library can have gigabytes, but its linker writes a hash of
# the whole near its start.
_MOST_BYTES = 2**23


def is_code(path: Path) -> bool:
    return _CODE.search(path.name) is not None


def code_files(base: Path, paths: Iterable[Path]) -> dict[str, Path]:
    """Each file of code at or under these paths, by its name under `base`."""
    files = {}
    for path in paths:
        for file in _code_in(path):
            # Unlike `Path.is_file`, this raises no error in a private folder.
            if os.path.isfile(file):  # noqa: PTH113
                files[name_under(base, file)] = file
    return files


def name_under(base: Path, file: Path) -> str:
    return printable(file.relative_to(base).as_posix())


def checksums_of(files: Mapping[str, Path]) -> dict[str, str]:
    return {name: _checksum(file) for name, file in files.items()}


def worth_searching(subfolders: list[str], files: list[str]) -> list[str]:
    """A folder's subfolders, less the hidden ones. None at all if it is a Python environment."""
    if "pyvenv.cfg" in files or "conda-meta" in subfolders:
        return []
    return [name for name in subfolders if not name.startswith(".")]


def _code_in(path: Path) -> Iterator[Path]:
    if is_code(path):
        yield path
    for here, subfolders, names in os.walk(path):
        subfolders[:] = worth_searching(subfolders, names)
        for name in filter(_CODE.search, names):
            yield Path(here, name)


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            start, size = read_at_most(stream, _MOST_BYTES), path.stat().st_size
        return f"{zlib.crc32(start, size % 2**32):08x}"
    except OSError:  # The file is deleted or private, so the tests cannot read it either.
        return "unreadable"
