"""`check`, `explain`, `expr`, `import` and `add`: reading the table, and writing entries."""

import datetime
import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from runner.cli import Exit, inputs
from runner.console import note, say
from runner.errors import UserError
from runner.execution.gate import resolve_include
from runner.facts import Facts, split_assignment
from runner.plugin.orders import backend_of
from runner.plugin.selectors import Selector, glob
from runner.pytorch.config import read_config
from runner.pytorch.names import file_name
from runner.pytorch.suites import BUILT_IN
from runner.pytorch.target import Target, open_target
from runner.results.discovery import find_results
from runner.results.records import Run
from runner.stop import Stop
from runner.table.conditions import parse_value
from runner.table.loader import is_table_file, parse_selector, read_table
from runner.text import count
from runner.upkeep import add as adding
from runner.upkeep import check as checking
from runner.upkeep.explain import explanation, ids_like
from runner.upkeep.expr import plain_expression
from runner.upkeep.importers import read_source
from runner.upkeep.importers.items import Substrings
from runner.upkeep.importers.merge import merge
from runner.upkeep.importers.resolve import Resolver
from runner.upkeep.listing import list_tests
from runner.upkeep.lookup import find_test


def check(options: Namespace, stop: Stop) -> Exit:
    runs = _runs(options)
    target = inputs.target(options) if inputs.names_a_target(options) else None
    config, errors = read_config(inputs.table_folder(options))
    on_sample = options.sample or any(run.info.sample for run in runs)
    paths = inputs.table_paths(options, on_sample=on_sample)
    table, problems = read_table(paths, {*config.suites, *(run.info.suite for run in runs)})
    errors += [*problems, *checking.contradictions(table)]
    facts = [run.info.facts for run in runs]
    files = checking.files_of_whole_suites(runs)
    if target:
        facts, files = (
            [*facts, *(target.facts.updated({"suite": s}) for s in config.suites)],
            target.checkout.files,
        )
    rules = checking.rules_under(table, facts)
    if target:
        runs += _collect(options, target, {rule.selector.file for rule in rules}, stop)
    warnings = set(checking.stale(runs, table))
    if files:
        warnings.update(checking.never_launched(rules, files, target.checkout if target else None))
    if table.rules:
        say(checking.overview(table, datetime.date.today()) + "\n")
    if wildcards := checking.wildcard_counts(runs, table):
        say(wildcards + "\n")
    for kind, found in (("warning", sorted(warnings)), ("error", errors)):
        for problem in found:
            say(f"{problem.file}:{problem.line}: {kind}: {problem.message}")
    size = (
        f"{count(len(table.rules), 'test line')} in {count(len(table.entries), 'entry', 'entries')}"
    )
    say(f"{size}: {count(len(errors), 'error')}, {count(len(warnings), 'warning')}")
    return Exit.USAGE if errors else Exit.PASS


def explain(options: Namespace, _: Stop) -> Exit:
    runs = _runs(options)
    table = inputs.table(options, runs, on_sample=options.sample)
    if runs:
        test = find_test(options.test, (r.id for run in runs for r in run.records), "the run")
        cases = [
            (test, run.info.facts.updated({"backend": backend_of(r.variant), **dict(options.fact)}))
            for run in runs
            for r in run.records
            if r.id == test
        ]
    else:
        is_id = "::" in options.test or options.test.endswith(".py")
        test = str(_selector(options.test)) if is_id else options.test
        tests = [] if Selector.of(test).cls else ids_like(table, test)
        cases = [
            (one, facts) for facts in [_facts(options, runs)] for one in tests or [test] * is_id
        ]
    if not cases:
        raise UserError(f"no entry names '{test}'; give its whole id, or a run with --run")
    say(
        "\n\n".join(
            "\n".join(explanation(one, table, facts)) for one, facts in dict.fromkeys(cases)
        )
    )
    return Exit.PASS


def expr(options: Namespace, _: Stop) -> Exit:
    runs = _runs(options)
    expectations = inputs.table(options, runs, on_sample=options.sample).under(
        _facts(options, runs)
    )
    tests = [record.id for run in runs for record in run.records]
    result = plain_expression(expectations, [file_name(name) for name in options.include], tests)
    for caveat in result.caveats:
        note(caveat)
    say(result.text)
    return Exit.PASS


def import_(options: Namespace, stop: Stop) -> Exit:
    found = read_source(options.source)
    runs = _runs(options)
    table = inputs.table(options, runs)
    if inputs.names_a_target(options):
        scopes = (
            t.files if isinstance(t := item.target, Substrings) else [t.file]
            for item in found.items
        )
        runs += _collect(
            options, inputs.target(options), {f for files in scopes for f in files}, stop
        )
    resolver = Resolver(record.id for run in runs for record in run.records)
    name = re.sub(
        r"[^\w.]+", "-", options.source.resolve().name.removesuffix(".gz").rsplit(".", 1)[0]
    )
    into = _into(
        options, inputs.table_folder(options) / f"imported-{name.strip('-.') or 'tests'}.yaml"
    )
    imported = merge(found, table, resolver, into, _conditions(options.when), _today())
    inputs.apply(
        imported.edits, options, [f"Read as {found.format}.", *imported.remarks, imported.account]
    )
    return Exit.PASS


def add(options: Namespace, _: Stop) -> Exit:
    runs = inputs.with_facts(options, find_results(options.paths))
    into = _into(options, adding.default_file(inputs.table_folder(options), runs))
    edits, remarks = adding.additions(runs, inputs.table(options, runs), into, _today())
    inputs.apply(edits, options, remarks)
    return Exit.PASS


def _runs(options: Namespace) -> list[Run]:
    return inputs.with_facts(options, find_results(options.run))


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


def _selector(text: str) -> Selector:
    try:
        return parse_selector(text)
    except ValueError as error:
        raise UserError(str(error)) from None


def _today() -> str:
    return datetime.date.today().isoformat()
