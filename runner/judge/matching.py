"""What each rule of the table matched in some runs, and which rules matched nothing."""

from collections.abc import Sequence

from runner.judge.completeness import by_suite
from runner.model.coverage import Coverage
from runner.model.ids import TestId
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


def unmatched(runs: Sequence[Run], table: Table) -> list[Rule]:
    """The rules that apply to files whose tests were all collected, and that name none of them."""
    stale: set[Rule] = set()
    # A probe looks only for what the table names, so it cannot tell what a test is called now.
    for group in by_suite([run for run in runs if run.info.kind is not RunKind.PROBE]):
        info, coverage = group[0].info, Coverage.of(group)
        collected = {name for run in group for name, file in run.info.files.items() if file.total}
        if info.kind is RunKind.JUNIT:
            collected = {r.id.file for run in group for r in run.records if not r.id.is_file}
        expectations = table.under(info.facts)
        knows_operators = table.uses_operators and all(run.knows_operators for run in group)
        for view in {
            expectations.for_variant(v) for run in group for v in ("", *run.info.world_sizes)
        }:
            for rule in {rule for file in collected for rule in view.index.in_file(file)}:
                can_tell = not rule.selector.only or (knows_operators and is_home(rule, info))
                if can_tell and coverage.has_all_of(rule.selector):
                    stale.add(rule)
    found = matched(runs, table) if stale else {}
    return [rule for rule in table.rules if rule in stale and rule not in found]
