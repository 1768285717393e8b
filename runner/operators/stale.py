"""The names under an entry's `ops` and `dtypes` that no test has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.judge.rule_matches import is_home
from runner.judge.run_groups import by_suite
from runner.model.coverage import Coverage
from runner.model.operator_names import nearest
from runner.model.runs import Run, RunKind, records_of
from runner.model.selectors import OpFilter, Selector, glob
from runner.support.text import some
from runner.table.model import Entry, Rule, Table


@dataclass(frozen=True)
class StaleOperator:
    entry: Entry
    op: str
    meant: Sequence[str]
    is_certain: bool
    """Whether the runs hold every file that the entry covers."""

    def __str__(self) -> str:
        remedy = f"did you mean {some(self.meant, 4)}?" if self.meant else "delete it if it is gone"
        doubt = "" if self.is_certain else " (but the runs hold only some of the entry's files)"
        return f"no run has the operator '{self.op}'{doubt}; {remedy}"


def stale_operators(runs: Sequence[Run], table: Table) -> Iterator[StaleOperator]:
    """The operators that the runs lack, although they left out no test of the files they hold."""
    if not table.uses_operators:
        return
    known = {record.id.op for record in records_of(runs)} - {""}
    telling = [run for run in runs if run.info.kind is not RunKind.PROBE and run.knows_operators]
    certainty: dict[tuple[Entry, str], bool] = {}
    for group in by_suite(telling):
        for entry, op, is_certain in _absent_in(group, table, known):
            certainty[entry, op] = is_certain or certainty.get((entry, op), False)
    for (entry, op), is_certain in certainty.items():
        yield StaleOperator(entry, op, nearest(op, known), is_certain)


def _absent_in(
    group: Sequence[Run], table: Table, known: set[str]
) -> Iterator[tuple[Entry, str, bool]]:
    """Each listed operator that one suite's runs should have had, and whether that is certain."""
    coverage = Coverage.of(group)
    for entry, rules in _entries_with_ops(group[0], table).items():
        is_at_home = all(is_home(rule, group[0].info) for rule in rules)
        for op in rules[0].selector.only.ops:
            if op in known or ("*" in op and any(glob(op, name) for name in known)):
                continue
            selectors = [rule.selector._replace(only=OpFilter((op,))) for rule in rules]
            if is_at_home and all(map(coverage.has_all_of, selectors)):
                yield entry, op, True
            elif known and any(_holds_a_file_of(selector, coverage) for selector in selectors):
                yield entry, op, False


def stale_operator_notes(runs: Sequence[Run], table: Table) -> Iterator[str]:
    """A report's notes, which mention only the operators that are certainly stale."""
    for stale in stale_operators(runs, table):
        if stale.is_certain:
            yield f"{stale.entry.file}:{stale.entry.line}: {stale}"


def _entries_with_ops(run: Run, table: Table) -> dict[Entry, list[Rule]]:
    """The entries with `ops` that apply to the run, each with its rules."""
    entries: dict[Entry, list[Rule]] = {}
    for rule in table.under(run.info.facts).rules:
        if rule.selector.only.ops:
            entries.setdefault(rule.entry, []).append(rule)
    return entries


def _holds_a_file_of(selector: Selector, coverage: Coverage) -> bool:
    files = coverage.files_matching(selector.file)
    return any(coverage.has_all_of(selector._replace(file=file)) for file in files)
