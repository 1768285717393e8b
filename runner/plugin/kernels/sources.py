"""The source files that define a process's tests. A record holds only while they stay the same."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

_TESTS, _HELPERS = "test/", "torch/testing/"


def checksum(path: Path) -> int:
    """Zero for a file that is absent."""
    try:
        return zlib.crc32(path.read_bytes()) if path.is_file() else 0
    except OSError:
        return 0


def path_of_source(name: str, tests: Path, torch: Path) -> Path:
    """The inverse of the names that `Sources` gives."""
    if name.startswith(_HELPERS):
        return torch / "testing" / name.removeprefix(_HELPERS)
    return tests / name.removeprefix(_TESTS)


class Sources:
    """The loaded files in the folder of tests, and those of torch's own test library."""

    def __init__(self, tests: Path, torch: Path) -> None:
        self._prefixes = {}
        for name, folder in ((_HELPERS, torch / "testing"), (_TESTS, tests)):
            for spelling in (folder, folder.resolve()):
                self._prefixes[f"{spelling}{os.sep}"] = name
        self._seen: set[str] = set()
        self._number_of_modules = 0

    def of_test_files(self, files: Iterable[Path]) -> dict[str, int]:
        """Their checksums, with those of the conftests that they have or could get."""
        paths = []
        for file in files:
            paths += [file, *(folder / "conftest.py" for folder in file.parents)]
        return self._checksums(map(str, paths))

    def newly_imported(self) -> dict[str, int]:
        if len(sys.modules) == self._number_of_modules:
            return {}
        self._number_of_modules = len(sys.modules)
        paths = []
        for module in list(sys.modules.values()):
            if type(module) is ModuleType and isinstance(vars(module).get("__file__"), str):
                paths.append(vars(module)["__file__"])
        return self._checksums(paths)

    def _checksums(self, paths: Iterable[str]) -> dict[str, int]:
        checksums = {}
        for path in set(paths) - self._seen:
            self._seen.add(path)
            if name := self._name_of(path):
                checksums[name] = checksum(Path(path))
        return checksums

    def _name_of(self, path: str) -> str:
        """Empty for any other file, such as one of a virtual environment among the tests."""
        for prefix, name in self._prefixes.items():
            if path.startswith(prefix) and "site-packages" not in path.removeprefix(prefix):
                return name + path.removeprefix(prefix)
        return ""
