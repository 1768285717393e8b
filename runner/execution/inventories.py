"""Under `--op` or `--dtype`, leaving out the files that have no operators, or no dtypes, at all.

Every run records the operators and dtypes of each file that it collects. A file that has some is
always collected again, because its list may come from a data file, a backend's package or the
kernels that torch has. That a file has none holds until the file, a source of the tests that it
imports, or torch's own test library changes.
"""

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path, PurePosixPath

import msgspec

from runner.attempts.job import Job
from runner.execution.sameness import describe
from runner.model.ids import NOT_FILES
from runner.model.runs import Inventory, RunInfo
from runner.model.selectors import Expect, Index, OpFilter, Selector
from runner.pytorch import environment
from runner.pytorch.sources import checksums
from runner.pytorch.tree import TestTree
from runner.store import folder as run_folder

# An import statement, or a line in its list of names.
_IMPORTS = re.compile(rb"^[ \t]*(?:(?:from|import) .*|\w+(?: as \w+)?,\s*)$", re.MULTILINE)


def sparing_known_files(job: Job, folders: Iterable[Path]) -> Job:
    """The job, with the files that it need not start. `folders` may hold earlier runs."""
    index: Index[OpFilter] = Index()
    for selector in map(Selector.of, job.scope.selectors or ["*"]):
        index.add(selector, Expect.SKIP, selector.only)
    option = job.scope.op_filter
    wanted = {
        planned.file: filters
        for planned in job.files
        if (filters := list(index.in_file(planned.file))) and (option or all(filters))
    }
    known = _known_inventories(job, folders) if wanted else {}

    def may_have_tests(file: str) -> bool:
        has = functools.partial(_may_have, known[file])
        return has(option) and any(map(has, wanted[file]))

    spared = {file: known[file] for file in wanted if file in known and not may_have_tests(file)}
    return dataclasses.replace(job, spared=spared)


def _may_have(inventory: Inventory, only: OpFilter) -> bool:
    return bool((inventory.ops or not only.ops) and (inventory.dtypes or not only.dtypes))


def _known_inventories(job: Job, folders: Iterable[Path]) -> dict[str, Inventory]:
    known = dict.fromkeys(NOT_FILES, Inventory())  # These do not use pytest.
    ours, now = describe(job), checksums(job.target)
    for folder in filter(run_folder.is_ours, dict.fromkeys(folders)):
        infos = [run.info for run in run_folder.read_outlines(folder) if _is_like(run.info, ours)]
        # A folder without readable checksums tells nothing.
        with contextlib.suppress(OSError, msgspec.DecodeError):
            data = (folder / run_folder.SOURCES).read_bytes() if infos else b""
            then = msgspec.json.decode(data, type=dict[str, int])
            steady = unchanged_files(job.target.tree, then, now)
            for name, file in (pair for info in infos for pair in info.files.items()):
                if file.inventory is not None and name in steady:
                    known[name] = file.inventory
    return known


def _is_like(then: RunInfo, now: RunInfo) -> bool:
    """Which tests a file has can depend on the suite, its flags, the devices and the variables."""
    setups = {(each.suite, each.flags, each.family, each.facts.devices) for each in (then, now)}
    differences = environment.differences(then.environment, now.environment, with_paths=False)
    return len(setups) == 1 and not differences


def unchanged_files(tree: TestTree, then: Mapping[str, int], now: Mapping[str, int]) -> set[str]:
    """The test files that still have the same tests, by the checksums of the sources."""
    tests = {_source_name(tree, tree.path_of(file)): file for file in tree.files}
    # Tests write source files of their own, so a new file is no change, unless pytest loads it.
    names = {*then, *(name for name in now if name.endswith("conftest.py"))}
    changed = {
        name
        for name in names
        if then.get(name) != now.get(name)
        if name.startswith("torch/testing/") or not name.startswith("torch/")
    }
    if not changed <= tests.keys():
        return set()
    affected = _with_importers(tree, changed) if changed else changed
    return {file for name, file in tests.items() if name not in affected}


def _with_importers(tree: TestTree, changed: Set[str]) -> set[str]:
    """The changed sources, and all that may import one of them, directly or not."""
    imported = {
        _source_name(tree, path): _imported_words(path)
        for path in tree.sources()
        if path.suffix == ".py" and path.is_file()
    }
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
