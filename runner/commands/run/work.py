"""From the options of `run` to its jobs, with every check that needs no test to run."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.attempts.job import Job, Settings
from runner.commands.run.options import Options
from runner.commands.steps.include import included_in, is_left_out
from runner.compare.past import Past
from runner.execution.execute import execute
from runner.execution.gate import GateChoices, gate_job, with_durations
from runner.execution.inventories import sparing_known_files
from runner.execution.kernel_jobs import KernelOption, with_recorder
from runner.execution.rerun import Rerun
from runner.execution.resumption import Resumption, Start
from runner.execution.run_identity import describe
from runner.judge.voiding import void_runs
from runner.model.ids import file_name
from runner.model.runs import Run, RunKind, Shard
from runner.pytorch.preflight import check_suite
from runner.pytorch.suite_files import resolve_files
from runner.pytorch.target import Target
from runner.scheduling.shards import durations_in
from runner.store import folder as run_folder
from runner.store.plans import read_plan
from runner.support.console import note
from runner.support.errors import UserError, suggest
from runner.support.files import shown
from runner.support.stop import Stop
from runner.support.text import some
from runner.table.model import Table


class NothingToRerun(UserError):
    """For one of several nox sessions this is no error, so it has a class of its own."""


@dataclass(frozen=True)
class Work:
    job: Job
    folder: Path
    rerun: Rerun | None = None
    start: Start | None = None
    """None for a rerun."""

    def execute(self, settings: Settings, stop: Stop) -> Run:
        if self.rerun:
            return self.rerun.execute(settings, self.folder, stop)
        return execute(self.job, settings, self.folder, stop, self.start).run


def suites_to_run(
    options: Options, shard: Shard | None, past: Past, resumption: Resumption
) -> Iterator[Work]:
    if not options.suites:
        raise UserError(f"name a suite to run; {suggest('', options.suites_file.gates)}")
    suites = options.find_gates(options.suites)
    plan = read_plan(options.plan) if options.plan else None
    others = options.find_gates(options.alongside) if options.include or options.exclude else []
    target = options.open_target([*suites, *others])
    table, trees = options.load_table(on_sample=target.sample), target.trees([*suites, *others])
    choices = dataclasses.replace(
        _common_choices(options),
        include=resolve_files("--include", options.include, trees, options.defined_suites),
        exclude=resolve_files("--exclude", options.exclude, trees),
        named=[file_name(name) for name in options.include],
        keyword=options.keyword.strip(),
        only=options.op_filter,
        kernels=options.kernels,
        shard=shard,
        plan=plan,
    )
    owed = []
    for suite in options.find_gates([*options.alongside, *options.suites]):
        if not is_left_out(suite, choices.include, trees):
            owed.append(options.folder_for(suite.own_name, shard))
    for suite in suites:
        if (include := included_in(suite, choices.include, trees)) is None:
            continue
        check_suite(target, suite)
        folder = options.folder_for(suite.own_name, shard)
        job = gate_job(target, suite, table, dataclasses.replace(choices, include=include))
        earlier = _earlier_outlines(job, past, folder)
        job = with_durations(job, durations_in(earlier))
        job = sparing_known_files(job, [*options.out.glob("*"), *(run.folder for run in earlier)])
        job = _with_kernel_options(job, options, past)
        yield Work(job, folder, start=resumption.start_in(folder, owed, resume=options.resume))


def _with_kernel_options(job: Job, options: Options, past: Past) -> Job:
    if options.kernels:
        option = KernelOption(options.kernels, past, options.out)
        option.require_a_record(job, options.find_gates([*options.suites, *options.alongside]))
        job = option.narrow(job)
    return with_recorder(job) if options.record_kernels or job.suite.record_kernels else job


def _earlier_outlines(job: Job, past: Past, folder: Path) -> Sequence[Run]:
    past = dataclasses.replace(past, replaced=run_folder.read_outlines(folder))
    night = past.earlier_night(describe(job), with_records=False)
    return night.runs if night else []


def reruns(options: Options, path: Path, shard: Shard | None) -> list[Work]:
    runs = _earlier_runs(options, path, shard)
    options = options.like(runs)
    if not options.dry_run:  # A folder that is rerun in place keeps its verdict until then.
        folders = {options.folder_for(run.info.own_name, run.info.shard).resolve() for run in runs}
        void_runs(options.out, folders - {run.folder.resolve() for run in runs})
    target = options.open_target(options.find_gates(run.info.own_name for run in runs))
    table = options.load_table(on_sample=target.sample)
    runs = _of_this_family(runs, target, path)
    if absent := [name for name in options.suites if all(r.info.own_name != name for r in runs)]:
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


def _rerun(options: Options, run: Run, target: Target, table: Table) -> Work | None:
    """On the same build, the rerun joins the earlier run. On another, it is a run of its own."""
    suite = options.suites_file.gate(run.info.own_name)
    check_suite(target, suite)
    choices = _common_choices(options).narrowed_as(run.info.selection)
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


def _earlier_runs(options: Options, path: Path, shard: Shard | None) -> list[Run]:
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


def _common_choices(options: Options) -> GateChoices:
    return GateChoices(
        full=options.full,
        retries=options.retries,
        strict=options.strict,
        shortcuts=options.shortcuts,
        label=options.label,
    )
