"""What each rule of the table matched in some runs, and which rules matched nothing."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from runner.judge.completeness import by_suite
from runner.judge.results import Result
from runner.model.coverage import Coverage
from runner.model.ids import TestId
from runner.model.records import Record
from runner.model.runs import Run, RunInfo, RunKind
from runner.table.model import Rule, Table


def matched(runs: Sequence[Run], table: Table) -> dict[Rule, set[TestId]]:
    """The ids that each rule names, whether or not it wins there."""
    found: dict[Rule, set[TestId]] = {}
    for run in runs:
        expectations = table.under(run.info.facts)
        for record in run.records:
            for rule in expectations.for_variant(record.variant).index.matches(record.id):
                found.setdefault(rule, set()).add(record.id)
    return found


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
    groups = by_suite([run for run in runs if run.info.kind is not RunKind.PROBE])
    seen_in_full = {rule for group in groups for rule in _rules_seen_in_full(group, table)}
    if not seen_in_full:
        return []
    found = matched(_less_unlisted_tests(runs, results) if results else runs, table)
    return [rule for rule in table.rules if rule in seen_in_full and rule not in found]


def _less_unlisted_tests(runs: Sequence[Run], results: Sequence[Result]) -> list[Run]:
    """A result with no entry matches no rule. A file that simply worked has no result to ask."""
    kept = [[Record(TestId(file), "", ()) for file in run.info.files] for run in runs]
    for result in results:
        if result.entry:
            kept[result.run].append(Record(result.id, result.variant, ()))
    return [replace(run, records=records) for run, records in zip(runs, kept, strict=True)]


def _rules_seen_in_full(group: Sequence[Run], table: Table) -> Iterator[Rule]:
    """The rules of which the runs of one suite and family would hold every test, if it existed."""
    info, coverage, files = group[0].info, Coverage.of(group), _collected_files(group)
    knows_operators = table.uses_operators and all(run.knows_operators for run in group)
    variants = {"", *(variant for run in group for variant in run.info.world_sizes)}
    indexes = {table.under(info.facts).for_variant(variant).index for variant in variants}
    for rule in {rule for index in indexes for file in files for rule in index.in_file(file)}:
        can_tell = not rule.selector.only or (knows_operators and is_home(rule, info))
        if can_tell and coverage.has_all_of(rule.selector):
            yield rule


def _collected_files(group: Sequence[Run]) -> set[str]:
    if group[0].info.kind is RunKind.JUNIT:
        return {record.id.file for run in group for record in run.records if not record.id.is_file}
    return {name for run in group for name, file in run.info.files.items() if file.total}
