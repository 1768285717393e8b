"""Under `--op` or `--dtype`, leaving out the files that have no operators, or no dtypes, at all.

Every run records the operators and dtypes of each file that it collects. A file that has some is
always collected again, because its list may come from a data file, a backend's package or the
kernels that torch has. That a file has none holds until the file, a source of the tests that it
imports, or torch's own test library changes.

The results of an earlier run cannot take the place of these inventories: after one `--op`, they
say nothing of the other operators.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

from runner.attempts.job import Job
from runner.execution.run_identity import describe, stored_checksums
from runner.model.ids import NOT_FILES
from runner.model.runs import Inventory, RunInfo
from runner.model.selector_index import Index
from runner.model.selectors import Expect, OpFilter, Selector
from runner.operators.unchanged_files import unchanged_files
from runner.pytorch import environment
from runner.pytorch.sources import checksums
from runner.store import folder as run_folder
from runner.support.files import shown
from runner.support.text import count, some


def sparing_known_files(job: Job, folders: Iterable[Path]) -> Job:
    """The job, with the files that it need not start. `folders` may hold earlier runs."""
    narrowed = _narrowed_files(job)
    if not narrowed:
        return job
    known = _known_inventories(job, folders)
    spared = {file: Inventory() for file in NOT_FILES if file in narrowed}  # They use no pytest.
    on_the_word_of: dict[Path, list[str]] = {}
    for file, (inventory, folder) in known.items():
        if file in narrowed and not _may_have_tests(inventory, job.scope.op_filter, narrowed[file]):
            spared[file] = inventory
            on_the_word_of.setdefault(folder, []).append(file)
    notes = [_note(files, folder) for folder, files in on_the_word_of.items()]
    return dataclasses.replace(job, spared=spared, notes=(*job.notes, *notes))


def _note(files: Sequence[str], folder: Path) -> str:
    """No checksum shows that a backend's package has given a file its first operator."""
    return (
        f"{count(len(files), 'file was', 'files were')} not started, since the record in "
        f"{shown(folder)} has no operator or dtype for {some(files)}; a run without --op and "
        "--dtype renews that record"
    )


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
    lacks_operators = only.ops and not inventory.ops
    lacks_dtypes = only.dtypes and not inventory.dtypes
    return not (lacks_operators or lacks_dtypes)


def _known_inventories(job: Job, folders: Iterable[Path]) -> dict[str, tuple[Inventory, Path]]:
    """For each file whose inventory still holds: that inventory, and the folder that has it."""
    known = {}
    info, now = describe(job), checksums(job.target)
    for folder in filter(run_folder.is_ours, dict.fromkeys(folders)):
        for run in run_folder.read_outlines(folder):
            if not _is_like(run.info, info) or (then := stored_checksums(folder)) is None:
                continue
            unchanged = unchanged_files(job.target.tree, then, now)
            for name, file in run.info.files.items():
                if file.inventory is not None and name in unchanged and name not in NOT_FILES:
                    known[name] = file.inventory, folder
    return known


def _is_like(then: RunInfo, now: RunInfo) -> bool:
    """Which tests a file has can depend on the suite, its flags, the devices and the variables."""
    return (
        then.suite == now.suite
        and then.flags == now.flags
        and then.family == now.family
        and then.facts.devices == now.facts.devices
        and not environment.differences(then.environment, now.environment, with_paths=False)
    )
