"""Whether some nights hold all tests that a selector names, or only some of them."""

import functools
from collections.abc import Sequence

from runner.model.ids import is_distributed
from runner.model.nights import Night
from runner.model.selectors import Expect, OpFilter, Selector, glob
from runner.table.model import Rule


class Extent:
    def __init__(self) -> None:
        self.collected_files = functools.cache(_collected_files)
        self._uncollected_files = functools.cache(_uncollected_files)
        self._knows_operators = functools.cache(_knows_operators)
        self._has_files = functools.cache(self._has_collected_files)

    def shows_all_of(self, nights: Sequence[Night], rule: Rule, only: OpFilter | None) -> bool:
        """Whether the nights have every test that the rule names, or those with `only`."""
        whole_suites: set[str] = set()
        for night in nights:
            may_hide_some = rule.expect is Expect.SKIP and night.may_lack_skipped_tests
            if night.info.suite in whole_suites or may_hide_some:
                continue
            selectors = rule.selectors_for(night.info.facts)
            if only:
                selectors = [selector.limited_to(only) for selector in selectors]
            if selectors and all(self.has_all_of(night, selector) for selector in selectors):
                whole_suites.add(night.info.suite)
        return bool(whole_suites) and _suites_needed(rule) <= whole_suites

    def has_all_of(self, night: Night, selector: Selector, *, by_operator: bool = False) -> bool:
        """Whether a night has a record of every test of its suite that the selector names."""
        if night.is_plain_junit or not night.coverage.has_all_of(selector):
            return False
        if (by_operator or selector.only) and not self._knows_operators(night):
            return False
        return self._has_files(night, selector.file, needs_tests=bool(selector.name))

    def _has_collected_files(self, night: Night, pattern: str, *, needs_tests: bool) -> bool:
        """A file that failed before it was collected may hold more tests than the night shows."""
        if needs_tests and any(glob(pattern, file) for file in self._uncollected_files(night)):
            return False
        return bool(night.coverage.files_matching(pattern))


def _collected_files(night: Night) -> set[str]:
    """The files in which the night has found tests."""
    if night.is_plain_junit:
        return {record.id.file for record in night.records if not record.id.is_file}
    files: set[str] = set()
    for run in night.runs:
        files.update(filter(run.info.has_tests, run.info.files))
    return files


def _uncollected_files(night: Night) -> set[str]:
    """The files that went wrong before any test was collected."""
    files: set[str] = set()
    for run in night.runs:
        without_tests = {file for file in run.info.files if not run.info.has_tests(file)}
        if not without_tests:
            continue
        for record in run.records:
            if record.id in without_tests and not record.is_uneventful:
                files.add(record.id)
    return files


def _knows_operators(night: Night) -> bool:
    return all(run.knows_operators for run in night.runs)


def _suites_needed(rule: Rule) -> set[str]:
    """The suites that must have run in order to show every file that the rule's wildcard can mean.

    Between them, `default` and `distributed` have every file.
    """
    pattern = rule.selector.file
    if "*" not in pattern or rule.entry.condition.values("suite"):
        return set()
    if is_distributed(pattern):
        return {"distributed"}
    may_be_distributed = "distributed/".startswith(pattern.partition("*")[0])
    # Nearly all operators are tested in `default`.
    if may_be_distributed and not rule.selector.only:
        return {"default", "distributed"}
    return {"default"}
