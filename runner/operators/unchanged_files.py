"""Which test files still have the operators that an earlier run found in them."""

import os
import re
from collections.abc import Mapping, Set
from pathlib import Path, PurePosixPath

from runner.pytorch.sources import changed_sources
from runner.pytorch.tree import TestTree

# An import statement, or a line in its list of names.
_IMPORTS = re.compile(rb"^[ \t]*(?:(?:from|import) .*|\w+(?: as \w+)?,\s*)$", re.MULTILINE)


def unchanged_files(tree: TestTree, then: Mapping[str, int], now: Mapping[str, int]) -> set[str]:
    """The test files that still have the same tests, by the checksums of the sources."""
    tests = {_source_name(tree, tree.path_of(file)): file for file in tree.files}
    changed = set()
    for name in changed_sources(then, now):
        if name.startswith("torch/testing/") or not name.startswith("torch/"):
            changed.add(name)
    if not changed <= tests.keys():
        return set()
    affected = _with_importers(tree, changed) if changed else changed
    return {file for name, file in tests.items() if name not in affected}


def _with_importers(tree: TestTree, changed: Set[str]) -> set[str]:
    """The changed sources, and all that may import one of them, directly or not."""
    imported = {}
    for path in tree.sources():
        if path.suffix == ".py" and path.is_file():
            imported[_source_name(tree, path)] = _imported_words(path)
    affected, latest = set(changed), set(changed)
    while latest:
        modules = {os.fsencode(_module(name)) for name in latest}
        latest = {name for name, words in imported.items() if words & modules} - affected
        affected |= latest
    return affected


def _imported_words(path: Path) -> set[bytes]:
    return set(re.findall(rb"\w+", b" ".join(_IMPORTS.findall(path.read_bytes()))))


def _module(name: str) -> str:
    path = PurePosixPath(name)
    return path.parent.name if path.stem == "__init__" else path.stem


def _source_name(tree: TestTree, path: Path) -> str:
    return Path(os.path.relpath(path, tree.root)).as_posix()
