"""The tests of one file, each with its attempts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from runner.drivers.file_run import FileRun
from runner.model.ids import ResultKey
from runner.model.records import Attempt, Record


@dataclass
class Roster:
    attempts: dict[ResultKey, list[Attempt]] = field(default_factory=dict)
    """Every collected test, in the file's own order, with the attempts that say what it needs."""
    shelved: dict[ResultKey, list[Attempt]] = field(default_factory=dict)
    """The attempts that are only stored: those set aside, or made before the file started over."""
    totals: dict[str, int] = field(default_factory=dict)
    """For each variant that has been collected: the number of tests in all shards together."""
    cases: dict[ResultKey, str] = field(default_factory=dict)
    """For each test that has failed: a digest of its parameters, which a retry must share."""
    renamed: set[ResultKey] = field(default_factory=set)
    """The earlier names of tests that have since got a result under a new name."""

    def tried(self) -> Iterator[Record]:
        """A record of each test that has an attempt which is not shelved."""
        for key, attempts in self.attempts.items():
            if attempts:
                yield Record(*key, tuple(attempts))

    def shelve(self, key: ResultKey, attempt: Attempt) -> None:
        self.shelved.setdefault(key, []).append(attempt)

    def is_same_case(self, key: ResultKey, case: str) -> bool:
        """Whether a test has the parameters that were first seen under its id. An empty `case`
        says nothing."""
        return not case or self.cases.setdefault(key, case) == case

    def changed_names(self, run: FileRun) -> tuple[list[ResultKey], list[ResultKey]]:
        """The old and the new names of the tests that have another name in this launch.

        A name can change in every process, as when it holds a pid. Both lists are empty unless
        the launch has as many unknown tests as it lacks known ones.
        """
        variants = {collected.variant for collected in run.collections} & self.totals.keys()
        old_names = []
        for key in self.attempts:
            if key.variant in variants and key not in run.tests and key not in self.renamed:
                old_names.append(key)
        new_names = [
            key for key in run.tests if key.variant in variants and key not in self.attempts
        ]
        if len(old_names) != len(new_names):
            return [], []
        return old_names, new_names

    def rename(
        self, run: FileRun, old_names: list[ResultKey], new_names: list[ResultKey]
    ) -> set[ResultKey]:
        """Owe each such test one result, under any name. Returns the new names to ignore."""
        with_results = [key for key in old_names if self.attempts[key]]
        without_results = [key for key in old_names if not self.attempts[key]]

        # An old name that has no result gives its place to a new name, preferably one that ran.
        ran_first = sorted(new_names, key=lambda key: not run.tests[key])
        successors = ran_first[: len(without_results)]
        further_names = ran_first[len(without_results) :]
        for old_name, new_name in zip(without_results, successors, strict=True):
            del self.attempts[old_name]
            if old_name in self.shelved:
                self.shelved[new_name] = self.shelved.pop(old_name)

        # Each further name is of a test that has a result already. It is kept only if it ran.
        ignored = {key for key in further_names if not run.tests[key]}
        kept = len(further_names) - len(ignored)
        self.renamed.update(with_results[:kept])
        return ignored
