"""The lines of a table that name no test which exists."""

from collections.abc import Iterator, Sequence

from runner.compare.stored_renames import StoredRenames
from runner.judge.rule_matches import unmatched
from runner.model.ids import TestId
from runner.model.records import Outcome
from runner.model.runs import Run, records_of
from runner.model.selectors import Selector
from runner.operators.stale import stale_operators
from runner.support.document import Diagnostic
from runner.table.model import Rule, Table
from runner.upkeep.checking.guesses import Guesses

_MOST_GUESSES = 200


def stale_lines(runs: Sequence[Run], table: Table) -> Iterator[Diagnostic]:
    """A warning for each line, operator or dtype of which the runs show that it names nothing."""
    for run in runs:
        yield from _for_excluded_files(run, table)

    already_named = set()
    for stale in stale_operators(runs, table):
        already_named.add((stale.entry, stale.op))
        yield Diagnostic(stale.entry.file, stale.entry.line, str(stale))

    without_tests = []
    for rule in unmatched(runs, table):
        if not any((rule.entry, op) in already_named for op in rule.selector.only.ops):
            without_tests.append(rule)
    yield from matching_no_test(without_tests, runs)

    yield from _for_renamed_files(runs, table)


def _for_excluded_files(run: Run, table: Table) -> Iterator[Diagnostic]:
    for record in run.records:
        if not record.attempts or record.attempts[-1].outcome is not Outcome.EXCLUDED:
            continue
        for rule in table.under(run.info.facts).index.in_file(record.id):
            if rule.selector.file == record.id:
                yield rule.diagnostic(f"run_test.py excludes {record.id} here; delete this line")


def _for_renamed_files(runs: Sequence[Run], table: Table) -> Iterator[Diagnostic]:
    new_names = StoredRenames(runs).files
    for rule in table.rules:
        file = rule.selector.file
        if file in new_names and not any(file in run.info.files for run in runs):
            remedy = "delete this line once no release that you test has the old name"
            yield rule.diagnostic(f"{file} is now {new_names[file]}; {remedy}")


def matching_no_test(rules: Sequence[Rule], runs: Sequence[Run]) -> Iterator[Diagnostic]:
    """A warning for each of these lines, with a guess at the test of the runs that it means."""
    guesses = Guesses(tests_by_file(runs))
    for number, rule in enumerate(rules):
        selector = _with_device(rule, runs)
        meant = guesses.meant_by(selector) if number < _MOST_GUESSES and not selector.only else None
        remedy = f"did you mean {meant}?" if meant else "if the test is gone, delete this line"
        yield rule.diagnostic(f"{rule.selector} matches no test; {remedy}")


def _with_device(rule: Rule, runs: Sequence[Run]) -> Selector:
    """The rule's selector, with the device of the first run that has one filled in."""
    for run in runs:
        if selectors := rule.selectors_for(run.info.facts):
            return selectors[0]
    return rule.selector


def tests_by_file(runs: Sequence[Run]) -> dict[str, list[TestId]]:
    tests: dict[str, list[TestId]] = {}
    for record in records_of(runs):
        if not record.id.is_file:
            tests.setdefault(record.id.file, []).append(record.id)
    return tests
