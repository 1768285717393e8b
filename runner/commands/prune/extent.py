"""How much some runs show: all of a rule's tests or only some, and on which families."""

import functools
from collections.abc import Iterator, Sequence

from runner.judge.completeness import by_suite, is_whole
from runner.model.facts import Facts
from runner.model.ids import is_distributed
from runner.model.records import Run, RunKind
from runner.model.selectors import glob
from runner.table.model import Rule


class Extent:
    def __init__(self, runs: Sequence[Run]) -> None:
        groups = by_suite(sorted(runs, key=lambda run: run.info.start))
        self._whole = [_RunExtent(run) for group in filter(is_whole, groups) for run in group]
        self._families = [(group[-1].info.facts, _collected(group)) for group in groups]

    def shows_all_of(self, rule: Rule) -> bool:
        """Whether the runs have a record of every test that the rule names."""
        suites = {run.info.suite for run in self._whole if run.shows_its_part_of(rule)}
        return bool(suites) and _suites_needed(rule) <= suites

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


class _RunExtent:
    def __init__(self, run: Run) -> None:
        self.info = info = run.info
        self._selectors = set(info.selection.selectors)
        self._uncollected = {
            r.id
            for r in run.records
            if r.id.is_file and not (r.is_uneventful or info.has_tests(r.id))
        }
        self._files = functools.cache(lambda pattern: [f for f in info.files if glob(pattern, f)])

    def shows_its_part_of(self, rule: Rule) -> bool:
        """Whether the run has a record of every test of its suite that the rule names."""
        info, selection = self.info, self.info.selection
        if info.kind is RunKind.JUNIT or info.problems or selection.keyword:
            return False
        spelt = map(str, rule.selectors_for(info.facts))
        if (info.kind is RunKind.PROBE or self._selectors) and not self._selectors.issuperset(
            spelt
        ):
            return False
        if "*" in rule.selector.file and selection.leaves_out_files:
            return False
        # A file that was never collected may hold more, unless the rule is about the file itself.
        files = self._files(rule.selector.file)
        return bool(files) and (not rule.selector.name or self._uncollected.isdisjoint(files))


def _suites_needed(rule: Rule) -> set[str]:
    """Between them, default and distributed have every file that a wildcard can mean."""
    pattern = rule.selector.file
    if "*" not in pattern or rule.entry.condition.values("suite"):
        return set()
    if is_distributed(pattern):
        return {"distributed"}
    return (
        {"default", "distributed"}
        if "distributed/".startswith(pattern.partition("*")[0])
        else {"default"}
    )
