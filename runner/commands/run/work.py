"""From the options of `run` to its jobs, with every check that needs no test to run."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.attempts.job import Job, Settings
from runner.commands.run.options import RunOptions
from runner.commands.steps.include import included_in, is_left_out
from runner.compare.past import Past
from runner.execution.execute import execute
from runner.execution.gate import GateChoices, gate_job, with_durations
from runner.execution.inventories import sparing_known_files
from runner.execution.kernel_jobs import KernelOption, with_recorder
from runner.execution.rerun import Rerun
from runner.execution.resumption import Resumption, Start
from runner.execution.run_identity import describe
from runner.model.ids import file_name
from runner.model.runs import Run, Shard
from runner.pytorch.preflight import check_suite
from runner.pytorch.suite_files import resolve_files
from runner.scheduling.shards import durations_in
from runner.store import folder as run_folder
from runner.store.plans import read_plan
from runner.support.errors import UserError, suggest
from runner.support.stop import Stop


@dataclass(frozen=True)
class Work:
    """The job of one suite, and the folder for its results."""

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
    options: RunOptions, shard: Shard | None, past: Past, resumption: Resumption
) -> Iterator[Work]:
    if not options.suites:
        raise UserError(f"name a suite to run; {suggest('', options.suites_file.gates)}")
    suites = options.find_gates(options.suites)
    plan = read_plan(options.plan) if options.plan else None
    others = options.find_gates(options.alongside) if options.include or options.exclude else []
    target = options.open_target([*suites, *others])
    table, trees = options.load_table(on_sample=target.sample), target.trees([*suites, *others])
    choices = dataclasses.replace(
        common_choices(options),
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


def _with_kernel_options(job: Job, options: RunOptions, past: Past) -> Job:
    if options.kernels:
        option = KernelOption(options.kernels, past, options.out)
        option.require_a_record(job, options.find_gates([*options.suites, *options.alongside]))
        job = option.narrow(job)
    return with_recorder(job) if options.record_kernels or job.suite.record_kernels else job


def _earlier_outlines(job: Job, past: Past, folder: Path) -> Sequence[Run]:
    past = dataclasses.replace(past, replaced=run_folder.read_outlines(folder))
    night = past.earlier_night(describe(job), with_records=False)
    return night.runs if night else []


def common_choices(options: RunOptions) -> GateChoices:
    return GateChoices(
        full=options.full,
        retries=options.retries,
        strict=options.strict,
        shortcuts=options.shortcuts,
        label=options.label,
    )
