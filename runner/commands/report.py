"""`report`: merge runs or plain JUnit, and judge them by today's table."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.assessment.report import Report, assess
from runner.commands.options.single import (
    DEFAULT_OUT,
    BaselinePaths,
    HistoryPath,
    Label,
    NewOnly,
    Page,
    Paths,
    Strict,
)
from runner.commands.options.table import TableOptions
from runner.commands.steps.earlier import existing, read_baseline, reading_history
from runner.commands.steps.labelling import labelled
from runner.commands.steps.outputs import PAGE, require_safe_output
from runner.compare.past import Past
from runner.counts.wording import absent_families
from runner.judge.merge_checks import check_merge, require_gate_runs
from runner.judge.voiding import void_runs, void_verdict
from runner.model.problems import Problem
from runner.model.runs import Run
from runner.reports.publish import deliver
from runner.reports.view import ReportView
from runner.store import folder as run_folder
from runner.store.discovery import find_runs
from runner.store.page import void_page
from runner.store.plans import read_plan
from runner.support.arguments import salvage, value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import shown
from runner.support.stop import Stop

EXAMPLE = "report artifacts --plan plan.json --html report.html"


@dataclass(frozen=True, kw_only=True)
class ReportOptions(TableOptions):
    paths: Paths
    out: Annotated[
        Path, value("DIR", "the folder for the merged report (default: test-results)", Path)
    ] = DEFAULT_OUT
    label: Label = ""
    strict: Strict = False
    baseline: BaselinePaths = ()
    history: HistoryPath = None
    new_only: NewOnly = False
    plan: Annotated[Path | None, value("FILE", "require that the runs cover this plan", Path)] = (
        None
    )
    html: Page = None


def main(options: ReportOptions, stop: Stop) -> ExitStatus:
    out = options.out
    with run_folder.claim_for_merge(out):
        void_verdict(out)
        if options.html:
            require_safe_output(options, PAGE)
            void_page(options.html)
        baseline = read_baseline(options, options.baseline)
        discovery = find_runs(options.paths, replaced=out)
        runs = labelled(options.with_facts(discovery.runs), options.label)
        _keep_the_only_copy(out, discovery.unreadable)
        merged = _name_of_merge(out, runs)
        advice = dataclasses.replace(
            options.advice, paths=options.paths, history=existing(options.history), merged=merged
        )
        view = ReportView(_judge(options, runs, discovery.unreadable, baseline, merged), advice)
        deliver(view, out, merged=True, page=options.html)
    return ExitStatus[view.report.verdict.name]


def on_bad_usage(words: Sequence[str]) -> None:
    """Void the verdict that a command line which does not parse was meant to replace."""
    given = salvage(words, "--out", "--html")
    void_runs(Path(given["--out"] or DEFAULT_OUT), [])
    void_page(Path(given["--html"]))


def _keep_the_only_copy(out: Path, unreadable: Sequence[Problem]) -> None:
    """A merged report is no input to its own successor, which would then replace all results."""
    names = {out.resolve(), (out / run_folder.REPORT).resolve()}
    has_found_nothing = any(Path(problem.subject).resolve() in names for problem in unreadable)
    if has_found_nothing and run_folder.is_ours(out) and run_folder.read_header(out).results:
        raise UserError(
            f"{shown(out)} holds only a merged report, which this command would replace; name the "
            "runs that were merged, or choose another --out"
        )


def _name_of_merge(out: Path, runs: Sequence[Run]) -> Path:
    """The path that gives `add` the merged runs, and no other run that happens to lie in `out`."""
    beneath = {path.parent.resolve() for path in out.glob(f"*/{run_folder.REPORT}")}
    return out if beneath <= {run.folder.resolve() for run in runs} else out / run_folder.REPORT


def _judge(
    options: ReportOptions,
    runs: list[Run],
    unreadable: list[Problem],
    baseline: list[Run],
    merged: Path,
) -> Report:
    require_gate_runs(runs)
    plan = read_plan(options.plan) if options.plan else None
    problems = [*unreadable, *check_merge(runs, plan, in_ci=bool(os.environ.get("CI")))]
    table = options.load_table(runs)
    runs = list(map(options.with_todays_limit, runs))
    with reading_history(options.history) as history:
        report = assess(
            runs,
            table,
            strict=options.strict,
            problems=problems,
            past=Past(baseline, history),
            new_only=options.new_only,
            # Only the merged report records what the baseline and the history knew.
            accept_command=options.advice.accept_losses(*options.paths, merged),
        )
    if plan:
        return report
    return dataclasses.replace(report, notes=[*report.notes, *absent_families(runs, table.counts)])
