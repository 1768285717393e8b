"""Under `--op` or `--dtype`, leaving out the files that have no operators, or no dtypes, at all.

Every run records the operators and dtypes of each file that it collects. A file that has some is
always collected again, because its list may come from a data file, a backend's package or the
kernels that torch has. That a file has none holds until the file, a source of the tests that it
imports, or torch's own test library changes.
"""

import dataclasses
import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path, PurePosixPath

from runner.attempts.job import Job
from runner.execution.run_identity import describe, stored_checksums
from runner.model.ids import NOT_FILES
from runner.model.runs import Inventory, RunInfo
from runner.model.selector_index import Index
from runner.model.selectors import Expect, OpFilter, Selector
from runner.pytorch import environment
from runner.pytorch.sources import changed_sources, checksums
from runner.pytorch.tree import TestTree
from runner.store import folder as run_folder

# An import statement, or a line in its list of names.
_IMPORTS = re.compile(rb"^[ \t]*(?:(?:from|import) .*|\w+(?: as \w+)?,\s*)$", re.MULTILINE)


def sparing_known_files(job: Job, folders: Iterable[Path]) -> Job:
    """The job, with the files that it need not start. `folders` may hold earlier runs."""
    narrowed = _narrowed_files(job)
    known = _known_inventories(job, folders) if narrowed else {}
    spared = {}
    for file, filters in narrowed.items():
        if file in known and not _may_have_tests(known[file], job.scope.op_filter, filters):
            spared[file] = known[file]
    return dataclasses.replace(job, spared=spared)


def _narrowed_files(job: Job) -> dict[str, list[OpFilter]]:
    """The files of which only some operators or dtypes are wanted, with each selector's filter."""
    index: Index[OpFilter] = Index()
    for selector in map(Selector.of, job.scope.selectors or ["*"]):
        index.add(selector, Expect.SKIP, selector.only)
    narrowed = {}
    for planned in job.files:
        filters = list(index.in_file(planned.file))
        if filters and (job.scope.op_filter or all(filters)):
            narrowed[planned.file] = filters
    return narrowed


def _may_have_tests(inventory: Inventory, option: OpFilter, filters: Iterable[OpFilter]) -> bool:
    """A test must pass the filter of the options, and that of one selector."""
    return _may_pass(inventory, option) and any(_may_pass(inventory, only) for only in filters)


def _may_pass(inventory: Inventory, only: OpFilter) -> bool:
    return bool((inventory.ops or not only.ops) and (inventory.dtypes or not only.dtypes))


def _known_inventories(job: Job, folders: Iterable[Path]) -> dict[str, Inventory]:
    known = dict.fromkeys(NOT_FILES, Inventory())  # These do not use pytest.
    info, now = describe(job), checksums(job.target)
    for folder in filter(run_folder.is_ours, dict.fromkeys(folders)):
        for run in run_folder.read_outlines(folder):
            if not _is_like(run.info, info) or (then := stored_checksums(folder)) is None:
                continue
            unchanged = unchanged_files(job.target.tree, then, now)
            for name, file in run.info.files.items():
                if file.inventory is not None and name in unchanged:
                    known[name] = file.inventory
    return known


def _is_like(then: RunInfo, now: RunInfo) -> bool:
    """Which tests a file has can depend on the suite, its flags, the devices and the variables."""
    setups = {(info.suite, info.flags, info.family, info.facts.devices) for info in (then, now)}
    differences = environment.differences(then.environment, now.environment, with_paths=False)
    return len(setups) == 1 and not differences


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
