"""Runs of an older build that are left under `--out`, as by a suite that is no longer run."""

from collections.abc import Sequence
from pathlib import Path

from runner.model.build_names import are_other_labels
from runner.model.runs import Run, RunKind
from runner.store import folder as run_folder
from runner.support.console import note
from runner.support.files import shown


def without_leftovers(runs: Sequence[Run], named: Sequence[Path]) -> list[Run]:
    """The runs, except those beside which their family has since run on another build.

    A folder that the user has `named` is meant, however old it is.
    """
    latest: dict[object, Run] = {}
    for run in sorted(runs, key=lambda run: run.info.start):
        if run.folder.name == _name_from_run(run):
            latest[_place(run)] = run
    meant = {path.resolve() for path in named}
    kept = []
    for run in runs:
        newer = latest.get(_place(run))
        if newer and _is_outdated(run, newer) and run.folder.resolve() not in meant:
            note(
                f"{shown(run.folder)} is left out, because it is from an older build than "
                f"{shown(newer.folder)}; to use it, name that folder too"
            )
        else:
            kept.append(run)
    return kept


def _is_outdated(run: Run, newer: Run) -> bool:
    """A folder that people have named themselves, such as `monday`, is kept on purpose."""
    if run.folder.name.removesuffix(run_folder.RERUN_SUFFIX) != _name_from_run(run):
        return False
    old, new = run.info, newer.info
    is_named_otherwise = old.build != new.build or are_other_labels(old.label, new.label)
    return old.start < new.start and (is_named_otherwise or any(old.software_differences(new)))


def _name_from_run(run: Run) -> str:
    """What the command `run` calls the folder. Empty for any other kind of results."""
    info = run.info
    return run_folder.name_for(info.own_name, info.shard) if info.kind is RunKind.GATE else ""


def _place(run: Run) -> object:
    return run.folder.parent, run.info.family
