"""`check`: validate the table, and find stale entries."""

import dataclasses
import datetime
from dataclasses import dataclass

from runner.commands.check import problems
from runner.commands.options import EarlierRuns, Include, Jobs, TargetOptions
from runner.execution.job import Settings
from runner.execution.listing import list_tests
from runner.model.records import Run
from runner.pytorch.config import read_suites
from runner.pytorch.target import TargetRequest
from runner.support.console import note, say
from runner.support.document import Problem
from runner.support.errors import ExitStatus
from runner.support.stop import Stop
from runner.support.text import count, some
from runner.table.loader import read_table
from runner.table.model import Expectations, Rule, Table


@dataclass(frozen=True, kw_only=True)
class Options(TargetOptions):
    run: EarlierRuns = ()
    include: Include = ()
    jobs: Jobs = None

    @property
    def request(self) -> TargetRequest:
        return dataclasses.replace(super().request, needs_devices=False)


def main(options: Options, stop: Stop) -> ExitStatus:
    runs = options.read_runs(options.run)
    suites_file, errors = read_suites(options.table_folder)
    paths = options.table_paths(runs, on_sample=options.sample)
    table, unreadable = read_table(paths, {*suites_file.suites, *(run.info.suite for run in runs)})
    errors += [*unreadable, *problems.contradictions(table)]
    facts, checkout = [run.info.facts for run in runs], None
    warnings = set()
    if options.names_a_target:
        target = options.open_target()
        facts += [target.facts.updated({"suite": suite}) for suite in suites_file.suites]
        patterns = {rule.selector.file for rule in problems.rules_under(table, facts)}
        listed = list_tests(target, options.include, patterns, Settings(options.jobs), stop)
        checkout = target.checkout
        if target.facts.platform == target.machine.platform:
            runs += listed
        else:
            gone, unknown = problems.stale_without_device(listed, table, checkout)
            warnings.update(gone)
            _say_what_is_unchecked(unknown, table.under(facts[-1]))
    rules = problems.rules_under(table, facts)
    warnings |= {*problems.stale(runs, table), *problems.never_launched(rules, runs, checkout)}
    _show(table, runs, errors, sorted(warnings))
    return ExitStatus.USAGE if errors else ExitStatus.PASS


def _say_what_is_unchecked(rules: list[Rule], expectations: Expectations) -> None:
    for remark in expectations.remarks():
        note(remark)
    if rules:
        note(
            f"with no {expectations.facts.platform} device here, {count(len(rules), 'test line')} "
            f"could not be checked ({some([rule.place for rule in rules])}); give a run from such "
            "a machine with --run"
        )


def _show(table: Table, runs: list[Run], errors: list[Problem], warnings: list[Problem]) -> None:
    blocks = problems.overview(table, datetime.date.today()), problems.wildcard_counts(runs, table)
    for block in filter(None, blocks):
        say(block + "\n")
    for kind, found in (("warning", warnings), ("error", errors)):
        for problem in found:
            say(f"{problem.file}:{problem.line}: {kind}: {problem.message}")
    size = (
        f"{count(len(table.rules), 'test line')} in {count(len(table.entries), 'entry', 'entries')}"
    )
    say(f"{size}: {count(len(errors), 'error')}, {count(len(warnings), 'warning')}")
