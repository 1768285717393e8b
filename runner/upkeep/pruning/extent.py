"""How much some runs show: all of a rule's tests or only some, and on which families."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

from runner.judge.completeness import by_suite
from runner.model.coverage import Coverage
from runner.model.facts import Facts
from runner.model.ids import is_distributed
from runner.model.runs import Run, RunKind
from runner.model.selectors import OpFilter
from runner.table.model import Rule


class Extent:
    def __init__(self, runs: Sequence[Run]) -> None:
        groups = by_suite(sorted(runs, key=lambda run: run.info.start))
        self._suites = [_SuiteExtent(g) for g in groups if g[0].info.kind is not RunKind.JUNIT]
        self._families = [(group[-1].info.facts, _collected(group)) for group in groups]

    def shows_all_of(self, rule: Rule) -> bool:
        """Whether the runs have a record of every test that the rule names."""
        suites = {each.info.suite for each in self._suites if each.shows_all_of(rule)}
        return bool(suites) and _suites_needed(rule) <= suites

    def shows_all_with(self, rule: Rule, only: OpFilter) -> bool:
        """Whether the runs have all of the rule's tests that have these operators and dtypes."""
        return self.shows_all_of(dataclasses.replace(rule, selector=rule.selector.limited_to(only)))

    def families_without(self, file: str, suite: str | None) -> Iterator[Facts]:
        """The latest facts of each family that ran the suite, but has no record from the file."""
        for facts, files in self._families:
            if facts.suite == suite and file not in files:
                yield facts


def _collected(group: Sequence[Run]) -> set[str]:
    """The files of which one family's runs of a suite have all tests."""
    if group[0].info.kind is RunKind.JUNIT:
        return {record.id.file for run in group for record in run.records}
    files = [(name, file) for run in group for name, file in run.info.files.items() if file.total]
    parts = {(name, file.part, file.parts) for name, file in files}
    return {
        name
        for name, file in files
        if all((name, part + 1, file.parts) in parts for part in range(file.parts))
    }


class _SuiteExtent:
    """How much the runs of one suite on one family show."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.info = runs[-1].info
        self._runs = runs
        self._coverage = functools.cache(self._coverage_without_troubled)
        self._files = functools.cache(Coverage.of(runs).files_matching)
        self._uncollected = [_uncollected(run) for run in runs]

    def shows_all_of(self, rule: Rule) -> bool:
        """Whether the runs have a record of every test of their suite that the rule names."""
        pattern = rule.selector.file if rule.selector.name else None
        coverage = self._coverage(pattern, needs_operators=bool(rule.selector.only))
        selectors = rule.selectors_for(self.info.facts)
        return bool(self._files(rule.selector.file)) and all(map(coverage.has_all_of, selectors))

    def _coverage_without_troubled(self, pattern: str | None, *, needs_operators: bool) -> Coverage:
        """A file that failed before it was collected may hold more tests than its run shows."""
        files = self._files(pattern) if pattern else ()
        pairs = zip(self._runs, self._uncollected, strict=True)
        runs = (run for run, uncollected in pairs if uncollected.isdisjoint(files))
        return Coverage.of(run for run in runs if not needs_operators or run.knows_operators)


def _uncollected(run: Run) -> set[str]:
    own = (record for record in run.records if record.id.is_file)
    return {r.id for r in own if not (r.is_uneventful or run.info.has_tests(r.id))}


def _suites_needed(rule: Rule) -> set[str]:
    """The suites that must have run in order to show every file that the rule's wildcard can mean.

    Between them, `default` and `distributed` have every file.
    """
    pattern = rule.selector.file
    if "*" not in pattern or rule.entry.condition.values("suite"):
        return set()
    if is_distributed(pattern):
        return {"distributed"}
    if rule.selector.only:  # Nearly all operators are tested in `default`.
        return {"default"}
    return (
        {"default", "distributed"}
        if "distributed/".startswith(pattern.partition("*")[0])
        else {"default"}
    )
