"""`check`, `explain`, `expr`, `import` and `add`: reading the table, and writing entries."""

import datetime
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from runner.cli import ExitStatus, inputs
from runner.commands import add as adding
from runner.commands import explain as explaining
from runner.commands.check import problems as checking
from runner.commands.expr import plain_expression
from runner.execution.gate import resolve_include
from runner.execution.listing import list_tests
from runner.importers import file_for, read_source
from runner.importers.merge import merge
from runner.importers.resolve import Resolver
from runner.model.facts import Facts, split_assignment
from runner.model.records import Run
from runner.model.selectors import glob
from runner.pytorch.config import read_suites
from runner.pytorch.names import file_name
from runner.pytorch.suites import BUILT_IN
from runner.pytorch.target import Target, open_target
from runner.store.discovery import find_results
from runner.support.console import note, say
from runner.support.errors import UserError
from runner.support.stop import Stop
from runner.support.text import count
from runner.table.conditions import parse_value
from runner.table.loader import is_table_file, read_table


def check(options: Namespace, stop: Stop) -> ExitStatus:
    runs = _runs(options)
    config, errors = read_suites(inputs.table_folder(options))
    on_sample = options.sample or any(run.info.sample for run in runs)
    paths = inputs.table_paths(options, on_sample=on_sample)
    table, problems = read_table(paths, {*config.suites, *(run.info.suite for run in runs)})
    errors += [*problems, *checking.contradictions(table)]
    rules = checking.rules_under(table, [run.info.facts for run in runs])
    checkout = None
    if inputs.names_a_target(options):
        target = inputs.target(options)
        rules += checking.rules_under(
            table, [target.facts.updated({"suite": s}) for s in config.suites]
        )
        runs += _collect(options, target, {rule.selector.file for rule in rules}, stop)
        checkout = target.checkout
    warnings = {*checking.stale(runs, table), *checking.never_launched(rules, runs, checkout)}
    for block in (
        checking.overview(table, datetime.date.today()),
        checking.wildcard_counts(runs, table),
    ):
        if block:
            say(block + "\n")
    for kind, found in (("warning", sorted(warnings)), ("error", errors)):
        for problem in found:
            say(f"{problem.file}:{problem.line}: {kind}: {problem.message}")
    lines, entries = (
        count(len(table.rules), "test line"),
        count(len(table.entries), "entry", "entries"),
    )
    say(f"{lines} in {entries}: {count(len(errors), 'error')}, {count(len(warnings), 'warning')}")
    return ExitStatus.USAGE if errors else ExitStatus.PASS


def explain(options: Namespace, _: Stop) -> ExitStatus:
    runs = _runs(options)
    table = inputs.table(options, runs, on_sample=options.sample)
    if runs:
        cases = explaining.cases_in_runs(options.test, runs)
    else:
        facts = _facts(options, runs)
        cases = [(test, facts) for test in explaining.ids_like(table, options.test)]
    say("\n\n".join("\n".join(explaining.explanation(test, table, facts)) for test, facts in cases))
    return ExitStatus.PASS


def expr(options: Namespace, _: Stop) -> ExitStatus:
    runs = _runs(options)
    table = inputs.table(options, runs, on_sample=options.sample)
    files = [file_name(name) for name in options.include]
    result = plain_expression(table.under(_facts(options, runs)), files, _ids(runs))
    for caveat in result.caveats:
        note(caveat)
    say(result.text)
    return ExitStatus.PASS


def import_(options: Namespace, stop: Stop) -> ExitStatus:
    found, runs = read_source(options.source), _runs(options)
    table, when = inputs.table(options, runs), _conditions(options.when)
    into = _into(options, inputs.table_folder(options) / file_for(options.source))
    if inputs.names_a_target(options):
        runs += _collect(options, inputs.target(options), found.files, stop)
    imported = merge(found, table, Resolver(_ids(runs)), into, when, _today())
    remarks = [f"Read as {found.format}.", *imported.remarks, imported.account]
    inputs.apply(imported.edits, options, remarks)
    return ExitStatus.PASS


def add(options: Namespace, _: Stop) -> ExitStatus:
    runs = inputs.with_facts(options, find_results(options.paths))
    into = _into(options, adding.default_file(inputs.table_folder(options), runs))
    edits, remarks = adding.additions(runs, inputs.table(options, runs), into, _today())
    inputs.apply(edits, options, remarks)
    return ExitStatus.PASS


def _runs(options: Namespace) -> list[Run]:
    return inputs.with_facts(options, find_results(options.run))


def _ids(runs: Sequence[Run]) -> list[str]:
    return [record.id for run in runs for record in run.records]


def _facts(options: Namespace, runs: Sequence[Run]) -> Facts:
    """Those of the run, else of the PyTorch that is named, else only what `--fact` says."""
    if runs:
        if len({run.info.facts for run in runs}) > 1:
            note(f"the runs differ in their facts; using those of {runs[0].info.title}")
        return runs[0].info.facts
    known = (
        open_target(inputs.request(options)).facts if inputs.names_a_target(options) else Facts()
    )
    return known.updated({"suite": "default", **dict(options.fact)})


def _collect(options: Namespace, target: Target, patterns: set[str], stop: Stop) -> list[Run]:
    """Collect the files that `--include` names, or else those that the patterns can mean."""
    checkout = target.checkout
    files = resolve_include(checkout, options.include, BUILT_IN)
    files = files or [
        file for file in checkout.files if any(glob(pattern, file) for pattern in patterns)
    ]
    note(f"collecting the tests of {count(len(files), 'file')}; --include narrows this")
    return [list_tests(target, files, inputs.settings(options), stop)] if files else []


def _into(options: Namespace, default: Path) -> Path:
    path: Path = options.into or default
    if not is_table_file(path.absolute(), default.parent.absolute()):
        raise UserError(
            f"--into {path} would not be read; name a .yaml file under {default.parent}"
        )
    return path


def _conditions(texts: Sequence[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    try:
        for name, value in map(split_assignment, texts):
            conditions.setdefault(name, []).append(parse_value(name, value))
    except ValueError as error:
        raise UserError(f"--when: {error}") from None
    return conditions


def _today() -> str:
    return datetime.date.today().isoformat()
