"""`run` and `report`: the two commands that give a verdict."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from runner.cli import ExitStatus, inputs
from runner.execution.gate import GateChoices, gate_job, resolve_include
from runner.execution.job import Job
from runner.execution.pool import dry_run, execute
from runner.execution.resume import describe
from runner.execution.shards import durations_in, parse_shard, read_plan
from runner.judge.completeness import check_merge, require_gate_runs
from runner.judge.report import Report, assess
from runner.judge.verdict import Verdict
from runner.model.records import Run, Shard
from runner.pytorch.preflight import check_suite
from runner.reports import github, terminal
from runner.reports.advice import Advice
from runner.reports.publish import publish
from runner.store import folder as run_folder
from runner.store.discovery import find_results, find_runs
from runner.support.console import say
from runner.support.errors import UserError
from runner.support.files import shown, write_atomically
from runner.support.stop import Stop
from runner.support.text import count


def run(options: Namespace, stop: Stop) -> ExitStatus:
    stop.set_deadline(options.deadline)
    shard = _shard(options)
    names = list(dict.fromkeys(options.suites))
    folders = [options.out / run_folder.name_for(name, shard) for name in names]
    try:
        earlier = find_results(options.baseline)  # first, as it may be the run that we replace
    finally:
        for folder in () if options.dry_run or options.resume else folders:
            run_folder.retire(folder)
    jobs = _jobs(options, names, shard, earlier)
    if options.dry_run:
        for job, folder in zip(jobs, folders, strict=True):
            show_dry_run(job, folder)
        return ExitStatus.PASS
    reports: list[Report] = []
    with contextlib.ExitStack() as stack:
        for folder in folders:
            stack.enter_context(run_folder.claim(folder))
        stack.enter_context(stop.catching_signals())
        for job, folder in zip(jobs, folders, strict=True):
            say(("\n" if reports else "") + opening(job))
            executed = execute(job, inputs.settings(options), folder, stop)
            reports.append(assess([executed.run], job.table, baseline=earlier))
            _deliver(reports[-1], folder, inputs.advice(options), merged=False)
    verdict = _worst(report.verdict for report in reports)
    if len(reports) > 1:
        each = ", ".join(f"{report.title} {report.verdict.value}" for report in reports)
        say(f"\n{verdict.name}: {each}{' (on the sample PyTorch)' if reports[0].is_sample else ''}")
    return ExitStatus[verdict.name]


def report(options: Namespace, _: Stop) -> ExitStatus:
    out: Path = options.out
    if run_folder.is_ours(out) and not run_folder.read_header(out).merged:
        raise UserError(f"--out {out} is a run's own folder; choose another for the merged report")
    with run_folder.claim(out):
        try:
            earlier = find_results(options.baseline)
            runs = inputs.with_facts(options, find_runs(options.paths, replaced=out))
        finally:
            run_folder.void_verdict(out)
        require_gate_runs(runs)
        problems = list(check_merge(runs, read_plan(options.plan) if options.plan else None))
        table, advice = inputs.table(options, runs), inputs.advice(options)
        merged = assess(runs, table, strict=options.strict, baseline=earlier, problems=problems)
        if options.html:
            from runner.reports.html import page

            write_atomically(options.html, page(merged, advice))
        run_folder.mark_unfinished(out, [], "the report was not finished", merged=True)
        _deliver(merged, out, advice, merged=True)
    return ExitStatus[merged.verdict.name]


def opening(job: Job) -> str:
    info = describe(job)
    return f"{info.title}: {count(len(job.files), 'file')}   {terminal.machine(info)}"


def show_dry_run(job: Job, folder: Path) -> None:
    say(opening(job))
    say(f"facts: {job.facts}")
    for remark in job.expectations.remarks():
        say(f"note: {remark}")
    for piece in job.files:
        winners = job.expectations.winners(piece.file)
        part = f" (part {piece.part} of {piece.parts})" if piece.parts > 1 else ""
        skipped = f" (skipped by {winners[0].place})" if job.expectations.skips(piece.file) else ""
        say(f"  {piece.file}{part}{skipped}")
    for call in dry_run(job, folder):
        say(f"\n-k: {call.keyword or '(none)'}\n$ {call.shown}")
    say(f"\nNothing was run. Results would go to {shown(folder)}.")


def _shard(options: Namespace) -> Shard | None:
    try:
        return parse_shard(options.shard, os.environ) if options.shard else None
    except ValueError as error:
        raise UserError(f"--shard: {error}") from None


def _jobs(
    options: Namespace, names: list[str], shard: Shard | None, earlier: list[Run]
) -> list[Job]:
    """Every suite's job, after every check that can be made before anything runs."""
    config = inputs.config(options)
    suites = [config.suite(name) for name in names]
    plan = read_plan(options.plan) if options.plan else None
    target = inputs.target(options)
    table = inputs.table(options, on_sample=target.sample)
    companions = [config.suite(name) for name in options.alongside]
    include = resolve_include(target.checkout, options.include, [*suites, *companions])
    jobs = []
    for suite in suites:
        check_suite(target, suite, options.keyword)
        last_time = run_folder.read_outlines(options.out / run_folder.name_for(suite.name, shard))
        known = [*last_time, *(run for run in earlier if run.info.suite == suite.name)]
        choices = GateChoices(
            include=include,
            full=options.full,
            keyword=options.keyword.strip(),
            shard=shard,
            plan=plan,
            retries=options.retries,
            strict=options.strict,
            durations=durations_in(known),
        )
        jobs.append(gate_job(target, suite, table, choices))
    return jobs


def _deliver(report: Report, folder: Path, advice: Advice, *, merged: bool) -> None:
    publish(report, folder, advice, merged=merged)
    github.announce(report, advice)
    say(("" if merged else "\n") + terminal.summary(report, advice))


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=[Verdict.PASS, Verdict.INCOMPLETE, Verdict.FAIL].index)
