"""`run`: run suites, judge them by the table, and report."""

import argparse
import contextlib
import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options import DEFAULT_OUT, BaselinePaths, Full, RunningOptions, Strict, Suites
from runner.execution.execute import dry_run, execute
from runner.execution.gate import GateChoices, gate_job
from runner.execution.job import Job
from runner.execution.resume import describe
from runner.execution.setup_check import check_pytest
from runner.execution.shards import durations_in, parse_shard, read_plan
from runner.execution.suite_files import resolve_files
from runner.judge.report import Report, assess, caveats
from runner.judge.verdict import Verdict
from runner.judge.voiding import void_runs
from runner.model.ids import TestId, file_name
from runner.model.records import Run, Shard
from runner.pytorch.preflight import check_suite
from runner.reports.publish import deliver
from runner.reports.view import ReportView, machine_of
from runner.store import folder as run_folder
from runner.store.discovery import find_results
from runner.support.arguments import salvage, value, values
from runner.support.console import say
from runner.support.errors import ExitStatus, UserError
from runner.support.files import shown
from runner.support.stop import Stop
from runner.support.text import count, parse_whole_number


@dataclass(frozen=True, kw_only=True)
class Options(RunningOptions):
    suites: Suites
    exclude: Annotated[Sequence[str], values("FILE", "leave out these test files")] = ()
    full: Full = False
    shard: Annotated[str, value("I/N", "one part of the suite, counted from 1; or auto")] = ""
    plan: Annotated[Path | None, value("FILE", "the plan that says what each shard runs", Path)] = (
        None
    )
    retries: Annotated[
        int | None,
        value(
            "N", "confirming rounds (default: 2)", functools.partial(parse_whole_number, least=0)
        ),
    ] = None
    strict: Strict = False
    baseline: BaselinePaths = ()
    alongside: Annotated[Sequence[str], value("SUITE", argparse.SUPPRESS, action="append")] = ()
    """The other suites of the same nox command, to which files of `--include` may belong."""
    pending: Annotated[Sequence[str], value("SUITE", argparse.SUPPRESS, action="append")] = ()
    """Those of them that have yet to run."""

    def folder_for(self, suite: str, shard: Shard | None) -> Path:
        return self.out / run_folder.name_for(suite, shard)


def main(options: Options, stop: Stop) -> ExitStatus:
    if not options.dry_run:
        _void(options.out, [*options.suites, *options.pending], options.shard)
    stop.set_deadline(options.deadline)
    shard, baseline = _shard(options.shard), find_results(options.baseline)
    jobs = _jobs(options, shard, baseline)
    if options.dry_run:
        for folder, job in jobs.items():
            show_dry_run(job, folder)
        return ExitStatus.PASS
    return _conclude(_run_all(options, jobs, baseline, stop))


def _shard(text: str) -> Shard | None:
    try:
        return parse_shard(text, os.environ) if text else None
    except ValueError as error:
        raise UserError(f"--shard: {error}") from None


def on_bad_usage(words: Sequence[str]) -> None:
    """A command line that does not parse was still meant to replace a verdict."""
    if "--dry-run" not in words:
        given = salvage(words, "--out", "--shard")
        suites = [word.removeprefix("--pending=") for word in words]
        _void(Path(given["--out"] or DEFAULT_OUT), suites, given["--shard"])


def _void(out: Path, suites: Sequence[str], shard: str) -> None:
    """Take away the verdicts that this command is to replace. With a bad shard, those of all."""
    try:
        names = [re.escape(run_folder.name_for(suite, _shard(shard))) for suite in suites]
    except UserError:
        names = [rf"{re.escape(suite)}(-\d+of\d+)?" for suite in suites]
    void_runs(out, (path for path in out.glob("*") if re.fullmatch("|".join(names), path.name)))


def _jobs(options: Options, shard: Shard | None, baseline: list[Run]) -> dict[Path, Job]:
    """Every suite's job by its folder, after every check that can be made before anything runs."""
    suites = options.find_suites(options.suites)
    plan = read_plan(options.plan) if options.plan else None
    companions = (
        options.find_suites(options.alongside) if options.include or options.exclude else []
    )
    target = options.open_target([*suites, *companions])
    table = options.load_table(on_sample=target.sample)
    trees = target.trees([*suites, *companions])
    include = resolve_files("--include", options.include, trees)
    exclude = resolve_files("--exclude", options.exclude, trees)
    jobs = {}
    for suite in suites:
        check_suite(target, suite)
        folder = options.folder_for(suite.name, shard)
        earlier = [run for run in baseline if run.info.suite == suite.name]
        choices = GateChoices(
            include=include,
            exclude=exclude,
            named=[file_name(name) for name in options.include],
            full=options.full,
            keyword=options.keyword.strip(),
            shard=shard,
            plan=plan,
            retries=options.retries,
            strict=options.strict,
            warm=options.warm,
            durations=durations_in([*run_folder.read_outlines(folder), *earlier]),
        )
        jobs[folder] = gate_job(target, suite, table, choices)
        check_pytest(jobs[folder])
    return jobs


def _run_all(
    options: Options, jobs: dict[Path, Job], baseline: list[Run], stop: Stop
) -> list[Report]:
    reports: list[Report] = []
    with contextlib.ExitStack() as stack:
        for folder in jobs:
            stack.enter_context(run_folder.claim(folder))
        stack.enter_context(stop.catching_signals())
        for folder, job in jobs.items():
            say(("\n" if reports else "") + opening(job))
            run = execute(job, options.settings, folder, stop).run
            reports.append(assess([run], job.table, baseline=baseline))
            say()
            deliver(ReportView(reports[-1], options.advice), folder, merged=False)
    return reports


def _conclude(reports: Sequence[Report]) -> ExitStatus:
    order = [Verdict.PASS, Verdict.INCOMPLETE, Verdict.FAIL]
    verdict = max((report.verdict for report in reports), key=order.index)
    if len(reports) > 1:
        each = ", ".join(f"{report.title} {report.verdict.value}" for report in reports)
        say(f"\n{verdict.name}: {each}{caveats(reports)}")
    return ExitStatus[verdict.name]


def opening(job: Job) -> str:
    info = describe(job)
    return f"{info.title}: {count(len(job.files), 'file')}   {machine_of(info)}"


def show_dry_run(job: Job, folder: Path) -> None:
    say(opening(job))
    say(f"facts: {job.facts}")
    for remark in job.expectations.remarks():
        say(f"note: {remark}")
    for planned in job.files:
        winners = job.expectations.winners(TestId(planned.file))
        part = f" (part {planned.part} of {planned.parts})" if planned.parts > 1 else ""
        skipped = (
            f" (skipped by {winners[0].place})" if job.expectations.skips_file(planned.file) else ""
        )
        say(f"  {planned.file}{part}{skipped}")
    for call in dry_run(job, folder):
        say(f"\n-k: {call.keyword or '(none)'}\n$ {call.shown}")
    say(f"\nNothing was run. Results would go to {shown(folder)}.")
