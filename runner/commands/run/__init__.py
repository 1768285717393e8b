"""`run`: run suites, judge them by the table, and report."""

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runner.assessment.joining import worst_verdict
from runner.assessment.report import Report, assess, caveats, runs_in
from runner.commands.options.single import DEFAULT_OUT
from runner.commands.run.early_verdict import prepared, with_known_counts
from runner.commands.run.options import RunOptions
from runner.commands.run.reruns import reruns
from runner.commands.run.work import Work, suites_to_run
from runner.commands.steps.earlier import existing, read_baseline, reading_history
from runner.commands.steps.preview import opening, show_dry_run
from runner.compare.past import Past
from runner.execution.replaced import Replaced
from runner.execution.resumption import Resumption
from runner.judge.unknown_names import require_a_match, require_known_names
from runner.judge.verdict import Verdict
from runner.judge.voiding import void_runs
from runner.launch.exclusions import excluded_files, is_worth_asking
from runner.launch.setup_check import check_pytest
from runner.model.runs import Run, Shard
from runner.reports.publish import deliver
from runner.reports.terminal import VERDICT_STYLES
from runner.reports.view import ReportView
from runner.reports.workload import workload
from runner.scheduling.shard_option import parse_shard
from runner.store import folder as run_folder
from runner.support.arguments import salvage
from runner.support.console import Style, Styled, say
from runner.support.errors import ExitStatus, UserError
from runner.support.stop import Stop

__all__ = ["EXAMPLE", "main", "on_bad_usage"]

EXAMPLE = "run distributed --pytorch ../pytorch --shard 2/3 --warm"


Delivery = Callable[[ReportView, Path], None]
"""What writes and prints the report of one suite, given that suite's folder."""


def main(options: RunOptions, stop: Stop) -> ExitStatus:
    reports = run_suites(options, stop, functools.partial(deliver, merged=False), Resumption())
    if options.has_several_suites:
        require_a_match_in_some_suite(reports, options.out)
    status = exit_status(reports)
    if len(reports) > 1:
        verdicts = ", ".join(f"{report.title} {report.verdict.value}" for report in reports)
        style = VERDICT_STYLES[Verdict[status.name]]
        say(["", Styled(f"{status.name}: {verdicts}{caveats(reports)}", style)])
    return status


def require_a_match_in_some_suite(reports: Sequence[Report], out: Path) -> None:
    """A suite with no match passes in the hope that another has one. If none has, none passes."""
    runs = runs_in(reports)
    try:
        require_a_match(runs)
    except UserError:
        void_runs(out, [run.folder for run in runs])
        raise


def exit_status(reports: Sequence[Report]) -> ExitStatus:
    return ExitStatus[worst_verdict([report.verdict for report in reports]).name]


def run_suites(
    options: RunOptions, stop: Stop, delivery: Delivery, resumption: Resumption
) -> list[Report]:
    """Run and judge each suite. A dry run gives no reports."""
    if not (options.dry_run or options.rerun):
        void_suites(options.out, options.suites, options.shard)
    stop.set_deadline(options.deadline)
    baseline = read_baseline(options, options.baseline)
    all_work = _all_work(options, baseline, resumption)
    if options.dry_run:
        for work in all_work:
            show_dry_run(work.job, work.folder)
        return []
    return _run_all(options, all_work, baseline, stop, delivery)


def _all_work(options: RunOptions, baseline: list[Run], resumption: Resumption) -> list[Work]:
    shard = _shard(options.shard)
    with reading_history(options.history) as history:
        past = Past(baseline, history)
        if options.rerun is None:
            all_work = list(suites_to_run(options, shard, past, resumption))
        else:
            all_work = reruns(options, options.rerun, shard)
        all_work = [_checked(work, options) for work in all_work]
        return [prepared(work, options, past) for work in all_work]


def _checked(work: Work, options: RunOptions) -> Work:
    """Try pytest, and meanwhile learn which files run_test.py excludes. A rerun has none."""
    job = work.job
    if work.rerun or not (options.dry_run or is_worth_asking(job)):
        check_pytest(job)
        return work
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(excluded_files, job)
        check_pytest(job)
    job = dataclasses.replace(job, excluded=answer.result())
    job.require_launched(sorted(job.excluded))
    return dataclasses.replace(work, job=job)


def _shard(text: str) -> Shard | None:
    try:
        return parse_shard(text, os.environ) if text else None
    except ValueError as error:
        raise UserError(f"--shard: {error}") from None


def on_bad_usage(words: Sequence[str]) -> None:
    """Void the verdicts that a command line which does not parse was meant to replace."""
    if not any(word.startswith(("--dry-run", "--rerun")) for word in words):
        given = salvage(words, "--out", "--shard")
        void_suites(Path(given["--out"] or DEFAULT_OUT), words, given["--shard"])


def void_suites(out: Path, suites: Sequence[str], shard: str) -> None:
    """Void the verdicts of these suites. If `shard` is invalid, void those of all their shards."""
    try:
        names = [re.escape(run_folder.name_for(suite, _shard(shard))) for suite in suites]
    except UserError:
        names = [rf"{re.escape(suite)}(-\d+of\d+)?" for suite in suites]
    void_runs(out, (path for path in out.glob("*") if re.fullmatch("|".join(names), path.name)))


def _run_all(
    options: RunOptions, all_work: list[Work], baseline: list[Run], stop: Stop, delivery: Delivery
) -> list[Report]:
    reports: list[Report] = []
    with contextlib.ExitStack() as stack:
        for work in all_work:
            stack.enter_context(run_folder.claim(work.folder))
        stack.enter_context(stop.catching_signals())
        for work in all_work:
            say(Styled(("\n" if reports else "") + opening(work.job), Style.HEADING))
            replaced = Replaced(work.folder)
            if not work.rerun:  # A rerun adds to a run, and keeps that run's comparison.
                replaced.set_aside()
                work = _held_to_counts(options, work, baseline, replaced)
            run = work.execute(options.settings, stop)
            if line := workload(run.info):
                say(Styled(line, Style.FAINT))
            view = _judge(options, work, baseline, *replaced.read(run))
            reports.append(view.report)
            say()
            delivery(view, work.folder)
            replaced.let_go(run)
    if not options.has_several_suites:
        require_known_names(runs_in(reports))
    return reports


def _held_to_counts(
    options: RunOptions, work: Work, baseline: list[Run], replaced: Replaced
) -> Work:
    with reading_history(existing(options.history)) as history:
        past = Past(baseline, history, options.admitted(replaced.runs()))
        return with_known_counts(work, past, replaced.interrupted())


def _judge(
    options: RunOptions, work: Work, baseline: list[Run], run: Run, replaced: list[Run]
) -> ReportView:
    path = existing(options.history)
    # The history is closed while the tests run, or a long run would hold up `history add`.
    with reading_history(path) as history:
        report = assess(
            [run],
            work.job.table,
            past=Past(baseline, history, options.admitted(replaced)),
            new_only=options.new_only,
            among_suites=options.has_several_suites,
            accept_command=options.advice.accept_losses(work.folder),
        )
    return ReportView(report, dataclasses.replace(options.advice, history=path))
