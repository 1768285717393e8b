"""`probe`: run what the table or PyTorch's own decorators switch off, several times."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.assessment.report import assess
from runner.attempts.job import Job
from runner.commands.options.running import RunningOptions
from runner.commands.steps.earlier import read_baseline, reading_history
from runner.commands.steps.preview import opening, show_dry_run
from runner.compare.past import Past
from runner.execution.execute import Executed, execute
from runner.execution.inventories import sparing_known_files
from runner.execution.kernel_jobs import KernelOption
from runner.execution.resumption import Resumption
from runner.importers.formats import pasted
from runner.importers.items import SourceList
from runner.judge.unknown_names import require_known_names
from runner.launch.setup_check import check_pytest
from runner.model.ids import TestId
from runner.model.runs import Run
from runner.probing import decorators
from runner.probing.jobs import ProbeScope, probe_jobs, require_entries
from runner.probing.states import ProbeResult, State, probe_results
from runner.pytorch.preflight import check_suite
from runner.pytorch.suite_files import resolve_files
from runner.pytorch.target import Target
from runner.reports.publish import publish
from runner.reports.view import ReportView
from runner.store import folder as run_folder
from runner.support import shell
from runner.support.arguments import flag, positional, repeated, value
from runner.support.console import columns, note, say
from runner.support.errors import ExitStatus, UserError
from runner.support.files import read_text, shown
from runner.support.stop import Stop
from runner.support.text import count, parse_whole_number
from runner.table.model import Table

EXAMPLE = "probe --pytorch ../pytorch --warm"


@dataclass(frozen=True, kw_only=True)
class ProbeOptions(RunningOptions):
    suites: Annotated[
        Sequence[str], positional("SUITE", "probe only these suites (default: all)", nargs="*")
    ]
    entry: Annotated[
        Sequence[str], repeated("FILE:LINE", "probe only this entry, line or file of the table")
    ] = ()
    ids: Annotated[
        Path | None,
        value("FILE", "probe only the test ids in this file, or - for standard input", Path),
    ] = None
    decorators: Annotated[bool, flag("probe the tests that PyTorch's own decorators skip here")] = (
        False
    )
    baseline: Annotated[
        Sequence[Path], repeated("PATH", "a run that has the record for --kernel", Path)
    ] = ()
    history: Annotated[
        Path | None, value("FILE", "a history that has the record for --kernel", Path)
    ] = None
    repeat: Annotated[
        int, value("N", "the number of attempts for each test (default: 3)", parse_whole_number)
    ] = 3


def main(options: ProbeOptions, stop: Stop) -> ExitStatus:
    stop.set_deadline(options.deadline)
    if options.decorators and (options.ids or options.entry):
        raise UserError("--decorators does not take --ids or --entry; narrow it with --include")
    if options.decorators and options.kernels:
        raise UserError("a record cannot know what a skipped test would call; drop --kernel")
    suites = options.find_suites(options.suites) or options.usable_suites
    if options.decorators:
        suites = [suite for suite in suites if not suite.root] or options.find_suites(["default"])
    ids = _pasted_ids(options)
    target = options.open_target(suites)
    probe = ProbeScope(
        suites,
        suites_are_named=bool(options.suites),
        entries=options.entry,
        ids=ids,
        include=resolve_files(
            "--include", options.include, target.trees(suites), options.defined_suites
        ),
        keyword=options.keyword,
        only=options.op_filter,
        kernels=options.kernels,
        repeat=options.repeat,
        has_every_tree={suite.root for suite in suites} == {None, *options.suites_file.roots},
    )
    if options.decorators:
        return _probe_decorators(options, target, probe, stop)
    return _probe_table(options, target, probe, stop)


def _probe_table(
    options: ProbeOptions, target: Target, probe: ProbeScope, stop: Stop
) -> ExitStatus:
    table = options.load_table(on_sample=target.sample)
    require_entries(table, probe.entries)
    _say_what_does_not_apply(table, target, probe)
    jobs = [
        dataclasses.replace(job, listed_errors=table.errors)
        for job in probe_jobs(target, table, probe)
    ]
    runs = [executed.run for executed in _run(options, jobs, "probe", stop)]
    if options.dry_run:
        return ExitStatus.PASS
    results = probe_results(runs, table, target, probe)
    rows = [(row.state.value, str(row.test), row.place, row.detail[:120]) for row in results]
    say("\n" + columns(rows, ("state", "test", "entry", "today")))
    _suggest_next_steps(options, runs, results)
    return _conclude((result.state for result in results), runs)


def _say_what_does_not_apply(table: Table, target: Target, probe: ProbeScope) -> None:
    remarks: dict[str, None] = {}
    for suite in probe.suites:
        remarks |= dict.fromkeys(table.under(target.facts_for(suite.name)).remarks())
    for remark in remarks:
        note(remark)


def _suggest_next_steps(
    options: ProbeOptions, runs: Sequence[Run], results: Sequence[ProbeResult]
) -> None:
    prune = options.advice.prune(runs)
    has_fixes = any(result.rule and result.state is State.FIXED for result in results)
    if has_fixes:
        say(f"\nto remove what is fixed: {prune} --write")
    files_by_suite: dict[str, set[str]] = {}
    for result in results:
        if result.passed_alone_in:
            files_by_suite.setdefault(result.passed_alone_in, set()).add(result.test.id.file)
    for suite, files in files_by_suite.items():
        command = options.advice.run_in_order(suite, sorted(files), options.out, runs)
        say(f"then, to try those tests after their neighbours: {command}")
    if any(result.should_fail for result in results):
        label = "turn the skips that fail cleanly into `fail`"
        if has_fixes:
            label = f"remove what is fixed, and also {label}"
        say(f"\nto {label}: {prune} --skip-to-fail --write")


def _probe_decorators(
    options: ProbeOptions, target: Target, probe: ProbeScope, stop: Stop
) -> ExitStatus:
    in_source = decorators.find_decorators(target, options.suites_file, probe.include)
    if options.dry_run:
        sites = [(site.place, site.decorator, site.test) for site in in_source.sites.values()]
        say(columns(sites, ("place", "decorator", "test")))
        say(f"\n{count(len(sites), 'decorator')}; nothing was run.")
        return ExitStatus.PASS
    with decorators.undecorated_jobs(target, in_source, probe) as jobs:
        executed = _run(options, jobs, "decorators", stop)
    results = decorators.decorator_results(in_source, executed, probe)
    rows = [(row.state.value, row.site.place, row.site.test, row.detail[:120]) for row in results]
    say("\n" + columns(rows, ("state", "decorator", "test", "today")))
    fixed = [result.site for result in results if result.state is State.FIXED]
    for path, number in decorators.write_patches(fixed, target.checkout, options.out).items():
        where = "the checkout" if path.name == decorators.PATCH else "the installed torch's source"
        command = shell.join(["git", "apply", str(path.absolute())])
        say(f"\nto delete {count(number, 'decorator')}, in {where}: {command}")
    return _conclude((result.state for result in results), [done.run for done in executed])


def _pasted_ids(options: ProbeOptions) -> list[TestId]:
    if options.ids is None:
        return []
    skip_list = SourceList(roots=options.suites_file.roots)
    selectors = pasted.read_ids(shown(options.ids), read_text(options.ids).text, skip_list)
    for remark in skip_list.remarks:
        note(remark)
    if not selectors:
        raise UserError(
            f"{options.ids} holds no test id; write each id like test_nn.py::TestNN::test_x"
        )
    return [TestId(selector) for selector in selectors]


def _run(options: ProbeOptions, jobs: Sequence[Job], prefix: str, stop: Stop) -> list[Executed]:
    for job in jobs:
        check_suite(job.target, job.suite)
        check_pytest(job)
    jobs = [sparing_known_files(job, options.out.glob("*")) for job in jobs]
    jobs = _narrowed_to_kernels(options, jobs)
    folders = [options.out / f"{prefix}-{job.suite.name}" for job in jobs]
    resumption, executed = Resumption(), []
    for job, folder in zip(jobs, folders, strict=True):
        if options.dry_run:
            show_dry_run(job, folder)
            continue
        say(opening(job))
        for remark in job.notes:
            note(remark)
        with run_folder.claim(folder), stop.catching_signals():
            start = resumption.start_in(folder, folders, resume=options.resume)
            job = dataclasses.replace(job, shortcuts=options.shortcuts)
            done = execute(job, options.settings, folder, stop, start)
            view = ReportView(assess([done.run], Table()), options.advice)
            publish(view, folder, merged=False)
            executed.append(done)
    return executed


def _narrowed_to_kernels(options: ProbeOptions, jobs: Sequence[Job]) -> Sequence[Job]:
    if not (options.kernels and jobs):
        return jobs
    with reading_history(options.history) as history:
        past = Past(read_baseline(options, options.baseline), history)
        option = KernelOption(options.kernels, past, options.out)
        option.require_a_record(jobs[0], [job.suite for job in jobs])
        return [option.narrow(job) for job in jobs]


def _conclude(states: Iterable[State], runs: Sequence[Run]) -> ExitStatus:
    require_known_names(runs)
    counts = Counter(states)
    for run in runs:
        for problem in run.info.problems:
            note(str(problem))
    tally = ", ".join(f"{counts[state]:,} {state.value}" for state in State if counts[state])
    is_incomplete = counts[State.UNKNOWN] > 0 or any(run.info.problems for run in runs)
    word = "INCOMPLETE" if is_incomplete else "PROBED"
    say(f"\n{word}: {tally or 'no test to try'}")
    return ExitStatus.INCOMPLETE if is_incomplete else ExitStatus.PASS
