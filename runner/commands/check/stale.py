"""The lines of a table that name no test which exists."""

import functools
import re
from collections.abc import Iterator, Sequence

from runner.commands.check.guesses import Guesses
from runner.compare.new_names import StoredRenames
from runner.judge.rule_matches import matched, unmatched
from runner.judge.run_groups import by_suite
from runner.model.coverage import Coverage
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.records import Outcome
from runner.model.runs import Run, RunKind
from runner.model.selectors import Selector, glob
from runner.operators.stale import stale_operators
from runner.pytorch.tree import TestTree
from runner.support.document import Diagnostic
from runner.support.errors import closest
from runner.table.model import Rule, Table

_MOST_GUESSES = 200


def rules_under(table: Table, facts: Sequence[Facts]) -> list[Rule]:
    """The rules that apply under any of the facts, with any backend."""
    views = [view for setting in facts for view in table.under(setting).for_every_backend()]
    return list(dict.fromkeys(rule for view in views for rule in view.rules))


def never_launched(
    rules: Sequence[Rule], runs: Sequence[Run], trees: Sequence[TestTree]
) -> Iterator[Diagnostic]:
    """Rules about files that `run_test.py` does not launch, if it is known which it does."""
    files = [file for tree in trees for file in tree.files] or _files_of_whole_suites(runs)
    if not files:
        return

    @functools.cache
    def remedy(pattern: str) -> str:
        if any(glob(pattern, file) for file in files):
            return ""
        if "/" in pattern and any(tree.path_of(pattern).is_file() for tree in trees):
            umbrella = f"test_{pattern.partition('/')[0]}.py"
            if umbrella in files:
                return f"its tests run under {umbrella}, so name that file"
        meant = closest(pattern, files, cutoff=0.8)
        if meant:
            return f"did you mean {meant}?"
        return "name the file that imports it, or delete this line"

    for rule in rules:
        if step := remedy(rule.selector.file):
            yield _problem(rule, f"run_test.py never launches {rule.selector.file}; {step}")


def stale_lines(runs: Sequence[Run], table: Table) -> Iterator[Diagnostic]:
    """Rules that name no test of a file that was collected, or a file that run_test.py excludes."""
    for run in runs:
        for record in run.records:
            if record.attempts and record.attempts[-1].outcome is Outcome.EXCLUDED:
                for rule in table.under(run.info.facts).index.in_file(record.id):
                    if rule.selector.file == record.id:
                        what = f"run_test.py excludes {record.id} here"
                        yield _problem(rule, f"{what}; delete this line")
    operators = list(stale_operators(runs, table))
    yield from (Diagnostic(stale.entry.file, stale.entry.line, str(stale)) for stale in operators)
    explained = {(stale.entry, stale.op) for stale in operators}
    rules = [
        rule
        for rule in unmatched(runs, table)
        if not any((rule.entry, op) in explained for op in rule.selector.only.ops)
    ]
    yield from _matching_no_test(rules, runs)
    yield from _in_renamed_files(runs, table)


def _in_renamed_files(runs: Sequence[Run], table: Table) -> Iterator[Diagnostic]:
    present = {file for run in runs for file in run.info.files}
    renamed = {old: new for old, new in StoredRenames(runs).files.items() if old not in present}
    for rule in table.rules:
        if new := renamed.get(rule.selector.file):
            remedy = "delete this line once no release that you test has the old name"
            yield _problem(rule, f"{rule.selector.file} is now {new}; {remedy}")


def without_device(
    runs: Sequence[Run], table: Table, trees: Sequence[TestTree]
) -> tuple[list[Diagnostic], list[Rule]]:
    """Judge the rules by tests that were collected without the device that the table is about.

    Return the warnings about stale rules, and the rules that might still match with the device.
    """
    tests = _tests_by_file(runs)

    @functools.cache
    def templates(pattern: str) -> tuple[str, ...]:
        """The names from which tests and classes for a device could be made."""
        names = []
        for file in filter(functools.partial(glob, pattern), tests):
            for tree in trees:
                names += re.findall(r"(?:def|class) (\w*[Tt]est\w*)", tree.text_of(file))
            names += [test.name.partition("_cpu")[0] for test in tests[file]]
        return tuple(names)

    def may_exist(selector: Selector) -> bool:
        stem, wildcard, _ = selector.name.partition("*")
        return any(
            (stem.startswith(name) and not stem.removeprefix(name)[:1].islower())
            or (wildcard and name.startswith(stem))
            for name in templates(selector.file)
        )

    gone = [rule for rule in unmatched(runs, table) if not may_exist(rule.selector)]
    settled = {*gone, *matched(runs, table)}
    about = {
        rule
        for run in runs
        for file in run.info.files
        for rule in table.under(run.info.facts).index.in_file(file)
    }
    unknown = [rule for rule in table.rules if rule in about and rule not in settled]
    return list(_matching_no_test(gone, runs)), unknown


def _tests_by_file(runs: Sequence[Run]) -> dict[str, list[TestId]]:
    tests: dict[str, list[TestId]] = {}
    for test in (record.id for run in runs for record in run.records if not record.id.is_file):
        tests.setdefault(test.file, []).append(test)
    return tests


def _matching_no_test(rules: Sequence[Rule], runs: Sequence[Run]) -> Iterator[Diagnostic]:
    guesses = Guesses(_tests_by_file(runs))
    for number, rule in enumerate(rules):
        spelt = next(s for run in runs for s in rule.selectors_for(run.info.facts))
        meant = guesses.meant_by(spelt) if number < _MOST_GUESSES and not spelt.only else None
        remedy = f"did you mean {meant}?" if meant else "if the test is gone, delete this line"
        yield _problem(rule, f"{rule.selector} matches no test; {remedy}")


def _files_of_whole_suites(runs: Sequence[Run]) -> list[str]:
    """All files that run_test.py launches, if the runs hold `default` and `distributed` whole."""
    whole = [
        run
        for group in by_suite(runs)
        for run in group
        if run.info.kind is RunKind.GATE and Coverage.of(group).is_whole
    ]
    has_all = {"default", "distributed"} <= {run.info.suite for run in whole}
    return (
        sorted({"test_quantization.py", *(f for run in whole for f in run.info.files)})
        if has_all
        else []
    )


def _problem(rule: Rule, message: str) -> Diagnostic:
    return Diagnostic(rule.entry.file, rule.line, message)
