"""`report`: merge runs or plain JUnit, and judge them by today's table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options import DEFAULT_OUT, BaselinePaths, Paths, Strict, TableOptions
from runner.execution.shards import read_plan
from runner.judge.completeness import check_merge, require_gate_runs
from runner.judge.report import Report, assess
from runner.model.records import Run
from runner.reports.publish import deliver
from runner.reports.view import ReportView
from runner.store import folder as run_folder
from runner.store.discovery import find_results, find_runs
from runner.store.folder import Header
from runner.support.arguments import value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import write_atomically
from runner.support.stop import Stop


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    paths: Paths
    out: Annotated[
        Path, value("DIR", "the merged report's folder (default: test-results)", Path)
    ] = DEFAULT_OUT
    strict: Strict = False
    baseline: BaselinePaths = ()
    plan: Annotated[Path | None, value("FILE", "the plan that the runs must cover", Path)] = None
    html: Annotated[Path | None, value("FILE", "also write a self-contained page", Path)] = None


def main(options: Options, stop: Stop) -> ExitStatus:
    out = options.out
    if run_folder.is_ours(out) and not run_folder.read_header(out).merged:
        raise UserError(f"--out {out} is a run's own folder; choose another for the merged report")
    with run_folder.claim(out):
        try:  # first, as the merge that we replace may be among them
            baseline = find_results(options.baseline)
            runs = options.with_facts(find_runs(options.paths, replaced=out))
        finally:
            run_folder.void_verdict(out)
        view = ReportView(_judge(options, runs, baseline), options.advice)
        if options.html:
            from runner.reports.html import page

            write_atomically(options.html, page(view))
        run_folder.mark_unfinished(out, Header(merged=True), "the report was not finished")
        deliver(view, out, merged=True)
    return ExitStatus[view.report.verdict.name]


def _judge(options: Options, runs: list[Run], baseline: list[Run]) -> Report:
    require_gate_runs(runs)
    problems = list(check_merge(runs, read_plan(options.plan) if options.plan else None))
    table = options.load_table(runs)
    return assess(runs, table, strict=options.strict, baseline=baseline, problems=problems)
