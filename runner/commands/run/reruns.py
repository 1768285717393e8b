"""From the options of `run --rerun` to its jobs: which earlier runs go on, and in which folder."""

from pathlib import Path

from runner.commands.run.options import RunOptions
from runner.commands.run.work import Work, common_choices
from runner.execution.gate import gate_job
from runner.execution.rerun import Rerun
from runner.judge.voiding import void_runs
from runner.model.runs import Run, RunKind, Shard
from runner.pytorch.preflight import check_suite
from runner.pytorch.target import Target
from runner.store import folder as run_folder
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.text import some
from runner.table.model import Table


class NothingToRerun(UserError):
    """For one of several nox sessions this is no error, so it has a class of its own."""


def reruns(options: RunOptions, path: Path, shard: Shard | None) -> list[Work]:
    runs = _earlier_runs(options, path, shard)
    options = options.like(runs)
    if not options.dry_run:  # A folder that is rerun in place keeps its verdict until then.
        folders = {options.folder_for(run.info.own_name, run.info.shard).resolve() for run in runs}
        void_runs(options.out, folders - {run.folder.resolve() for run in runs})
    target = options.open_target(options.find_gates(run.info.own_name for run in runs))
    table = options.load_table(on_sample=target.sample)
    runs = _of_this_family(runs, target, path)
    present = {run.info.own_name for run in runs}
    if absent := [name for name in options.suites if name not in present]:
        raise UserError(
            f"--rerun {shown(path)} has no run of {some(absent)} for this machine; run that suite "
            "without --rerun"
        )
    work = list(filter(None, (_rerun(options, run, target, table) for run in runs)))
    if not work:
        raise NothingToRerun(
            f"nothing in {shown(path)} failed or is missing; run the suite without --rerun"
        )
    return work


def _of_this_family(runs: list[Run], target: Target, path: Path) -> list[Run]:
    """The runs of a single other family are taken too, as after an upgrade of torch."""
    of_this_family = [run for run in runs if run.info.family == target.facts.family]
    if not of_this_family and len({run.info.family for run in runs}) > 1:
        raise UserError(
            f"{shown(path)} has runs of several families, and none of this machine's family; give "
            "--rerun the folder of one run"
        )
    return of_this_family or runs


def _rerun(options: RunOptions, run: Run, target: Target, table: Table) -> Work | None:
    """On the same build, the rerun joins the earlier run. On another, it is a run of its own."""
    suite = options.suites_file.gate(run.info.own_name)
    check_suite(target, suite)
    choices = common_choices(options).narrowed_as(run.info.selection)
    rerun = Rerun.of(run, gate_job(target, suite, table, choices))
    folder = options.folder_for(suite.own_name, run.info.shard)
    if run.is_void and not rerun.owed:
        raise UserError(
            f"the verdict of {shown(run.folder)} is void, and the run has no failure to try again; "
            f"run {suite.own_name} without --rerun"
        )
    if not rerun.difference:
        return Work(rerun.job, folder, rerun)
    if not rerun.owed:
        return None
    note(
        f"since {shown(run.folder)}, {rerun.difference}, so the rerun is a run of its own, in a "
        "separate folder"
    )
    return Work(rerun.job, run_folder.separate_rerun(folder), rerun)


def _earlier_runs(options: RunOptions, path: Path, shard: Shard | None) -> list[Run]:
    narrowing = {"--include": options.include, "--exclude": options.exclude, "-k": options.keyword}
    narrowing |= {"--op": options.op, "--dtype": options.dtype, "--kernel": options.kernel}
    switches = {"--resume": options.resume, "--record-kernels": options.record_kernels}
    for name, is_given in {**narrowing, **switches}.items():
        if is_given:
            raise UserError(f"--rerun chooses the tests itself, and starts anew; drop {name}")
    runs = []
    for run in options.read_others([path]):
        is_named = not options.suites or run.info.own_name in options.suites
        if is_named and run.info.kind is RunKind.GATE and shard in (None, run.info.shard):
            runs.append(run)
    if not runs:
        raise UserError(
            f"--rerun {shown(path)} has no run of this suite and shard; name its folder"
        )
    for run in runs:
        if run.is_damaged:
            raise UserError(str(run.info.problems[-1]))
    return runs
