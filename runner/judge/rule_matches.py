"""What each rule of the table matched in some runs, and which rules matched nothing."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from runner.judge.results import Result
from runner.judge.run_groups import by_suite
from runner.model.coverage import Coverage
from runner.model.ids import TestId
from runner.model.records import Record
from runner.model.runs import Run, RunInfo, RunKind
from runner.table.model import Rule, Table


def matched(runs: Sequence[Run], table: Table) -> dict[Rule, set[TestId]]:
    """The ids that each rule names, whether or not it wins there."""
    tests_by_rule: dict[Rule, set[TestId]] = {}
    for run in runs:
        expectations = table.under(run.info.facts)
        for record in run.records:
            for rule in expectations.for_variant(record.variant).index.matches(record.id):
                tests_by_rule.setdefault(rule, set()).add(record.id)
    return tests_by_rule


def is_home(rule: Rule, info: RunInfo) -> bool:
    """Whether the run is of a suite that can show a rule's operators or dtypes to have no test.

    A rule for any file applies in every suite, but nearly all operators are tested in `default`.
    """
    is_meant = info.suite == "default" or bool(rule.entry.condition.values("suite"))
    return is_meant or "*" not in rule.selector.file


def unmatched(runs: Sequence[Run], table: Table, results: Sequence[Result] = ()) -> list[Rule]:
    """The rules that apply to files whose tests were all collected, and that name none of them.

    A caller that has the runs' `results` saves time by giving them.
    """
    # A probe looks only for what the table names, so it cannot tell what a test is called now.
    without_probes = [run for run in runs if run.info.kind is not RunKind.PROBE]
    seen_in_full: set[Rule] = set()
    for group in by_suite(without_probes):
        seen_in_full.update(_rules_seen_in_full(group, table))
    if not seen_in_full:
        return []
    with_a_match = matched(_only_listed_tests(runs, results) if results else runs, table)
    return [rule for rule in table.rules if rule in seen_in_full and rule not in with_a_match]


def _only_listed_tests(runs: Sequence[Run], results: Sequence[Result]) -> list[Run]:
    """The runs without the tests that are known to match no rule, since their result has no entry.

    Every file is kept, because a file that simply worked has no result that could tell.
    """
    kept = [[Record(TestId(file), "", ()) for file in run.info.files] for run in runs]
    for result in results:
        if result.entry:
            kept[result.run].append(Record(result.id, result.variant, ()))
    return [replace(run, records=records) for run, records in zip(runs, kept, strict=True)]


def _rules_seen_in_full(group: Sequence[Run], table: Table) -> Iterator[Rule]:
    """The rules of which the runs of one suite and family would hold every test, if it existed."""
    coverage = Coverage.of(group)
    knows_operators = table.uses_operators and all(run.knows_operators for run in group)
    for rule in _rules_for_collected_files(group, table):
        can_tell = not rule.selector.only or (knows_operators and is_home(rule, group[0].info))
        if can_tell and coverage.has_all_of(rule.selector):
            yield rule


def _rules_for_collected_files(group: Sequence[Run], table: Table) -> set[Rule]:
    """The rules that apply to any file that the runs collected, under any variant that ran."""
    files: set[str] = set()
    variants = {""}
    for run in group:
        files |= _collected_files(run)
        variants.update(run.info.world_sizes)
    expectations = table.under(group[0].info.facts)
    rules: set[Rule] = set()
    for index in {expectations.for_variant(variant).index for variant in variants}:
        for file in files:
            rules.update(index.in_file(file))
    return rules


def _collected_files(run: Run) -> set[str]:
    if run.info.is_plain_junit:
        return {record.id.file for record in run.records if not record.id.is_file}
    return {name for name, file in run.info.files.items() if file.total}
