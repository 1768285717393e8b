"""The tests that one night shows to exist, or not to exist."""

import functools
from collections.abc import Iterator

from runner.model.ids import TestId
from runner.model.nights import Night
from runner.model.selectors import Expect
from runner.table.model import Table


class Snapshot:
    def __init__(self, night: Night, table: Table) -> None:
        self.night, self.facts, self.coverage = night, night.info.facts, night.coverage
        self._table = table

    @functools.cached_property
    def tests(self) -> dict[str, set[TestId]]:
        """The tests of each file. A file that was not collected, or that is empty, has none."""
        tests: dict[str, set[TestId]] = {file: set() for file in sorted(self.night.files)}
        for record in self.night.records:
            tests.setdefault(record.id.file, set()).add(record.id)
        if self.night.may_lack_skipped_tests:
            for test in self._named_in_skips():
                if test.file in tests:
                    tests[test.file].add(test)
        return {file: ids - {TestId(file)} for file, ids in tests.items()}

    def _named_in_skips(self) -> Iterator[TestId]:
        """The tests that the table skips by their whole ids."""
        for rule in self._table.under(self.facts).rules:
            if rule.expect is not Expect.SKIP:
                continue
            for selector in rule.selectors_for(self.facts):
                if selector.cls and not selector.has_wildcard:
                    yield TestId(str(selector))

    def lacks(self, test: TestId, seen_in: "Snapshot") -> bool:
        """Whether this night certainly had no such test. `seen_in` is a night that had it."""
        if test.file in self.tests and self._may_have_in_its_file(test):
            return False
        return self.coverage.owes(test, seen_in.coverage) and self.coverage.has_finished(test.file)

    def _may_have_in_its_file(self, test: TestId) -> bool:
        """A file that shows no tests, as after a failed import, may have any."""
        tests = self.tests[test.file]
        if test.is_file or test in tests or not tests:
            return True
        return self.night.may_lack_skipped_tests and self._table.under(self.facts).skips(test)

    def only_here(self, other: "Snapshot") -> Iterator[TestId]:
        """The tests that this night has, and that the other certainly lacks."""
        for file, tests in self.tests.items():
            unshared = tests - other.tests.get(file, set())
            yield from (test for test in sorted(unshared) if other.lacks(test, self))
