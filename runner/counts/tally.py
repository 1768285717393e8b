"""Counting the tests that some runs ran in each file, for the files that they can answer for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from runner.model.counts import Count, highest
from runner.model.coverage import Coverage
from runner.model.records import FAILURES, Outcome, Record
from runner.model.runs import Run, RunKind
from runner.store.plain_junit import as_one_run
from runner.table.model import Table


@dataclass
class _FileTally:
    ran: int = 0
    skipped_by_table: int = 0
    collected: int = 0
    has_missing: bool = False
    has_failed: bool = False
    """Whether the file failed outside its tests."""

    @property
    def counted(self) -> int:
        return self.ran + self.skipped_by_table


class Tally:
    """The counts of one night: the shards of one suite, on one family of machines."""

    def __init__(self, runs: Sequence[Run], table: Table, *, with_skips: bool = True) -> None:
        """`with_skips` says whether the tests that the table skips are counted."""
        self.runs, self.info, self.coverage = runs, runs[0].info, Coverage.of(runs)
        self._expectations = table.under(self.info.facts)
        is_plain_junit = self.info.kind is RunKind.JUNIT
        # Plain JUnit lacks whatever a plain -k has left out, so there a skip never counts.
        self._with_skips = with_skips and not is_plain_junit
        self._files = {file: _FileTally() for run in runs for file in run.info.files}
        for run in [as_one_run(runs)] if is_plain_junit else runs:
            self._take_in(run.records)

    def tests_in(self, file: str, known: Count | None = None) -> int | None:
        """How many tests the file ran, or None if the runs did not owe and finish all of it.

        `known` is the count that the answer is to be compared with.
        """
        is_unasked = known is not None and known.on_request and file not in self._files
        if is_unasked or not (self.coverage.owes_file(file) and self.has_finished(file)):
            return None
        return self.counted_in(file)

    def most_tests_in(self, file: str) -> int | None:
        """For a file that is split between shards: its count, had the absent parts run in full."""
        if not (self.coverage.owes_part_of(file) and self.has_finished(file)):
            return None
        total = max(run.info.files[file].total for run in self.runs if file in run.info.files)
        return self._files[file].counted + max(0, total - self._files[file].collected)

    def counted_in(self, file: str) -> int:
        return self._files[file].counted if file in self._files else 0

    def has_finished(self, file: str) -> bool:
        """Whether nothing else explains a low count: no missing result, skip or failed import."""
        tally = self._files.get(file, _FileTally())
        if tally.has_missing or (tally.has_failed and not tally.collected):
            return False
        return self.coverage.has_finished(file) and not self._expectations.skips_file(file)

    @property
    def counts(self) -> dict[str, Count]:
        """The count of each file that the runs hold in full."""
        found = {file: self.tests_in(file) for file in self._files}
        return {
            file: Count(tests, self.coverage.has_on_request(file))
            for file, tests in found.items()
            if tests is not None
        }

    @property
    def known(self) -> dict[str, Count]:
        """What earlier runs had shown, as these runs recorded it.

        Tests that vanished against a baseline count on top of those that still run.
        """
        lost = Counter(t.id.file for run in self.runs for t in run.vanished if not t.tolerated)
        with_lost = {
            file: Count(tests + number, self.coverage.has_on_request(file))
            for file, number in lost.items()
            if (tests := self.tests_in(file)) is not None
        }
        return highest(*(run.info.known for run in self.runs), with_lost)

    @property
    def remembered(self) -> dict[str, Count]:
        """The counts that a later run is held to. They never fall, so that a slow loss adds up.

        A file that was not run in full still has at least the tests that did run.
        """
        at_least = {
            file: Count(tally.ran, self.coverage.has_on_request(file))
            for file, tally in self._files.items()
            if tally.ran
        }
        return highest(self.known, at_least, self.counts)

    def _take_in(self, records: Sequence[Record]) -> None:
        files, skips = self._files, self._expectations.skips
        for record in records:
            file, is_test, _ = record.id.partition("::")
            tally = files.get(file) or files.setdefault(file, _FileTally())
            attempts = record.attempts
            if not is_test:
                tally.has_missing |= not record.has_result
                tally.has_failed |= any(attempt.outcome in FAILURES for attempt in attempts)
                continue
            tally.collected += 1
            has_run = bool(attempts) and (attempts[0].outcome is Outcome.PASSED or record.ran)
            if has_run and self._with_skips:  # This is the case for nearly every record.
                tally.ran += 1
            elif skips(*record.key):
                tally.skipped_by_table += self._with_skips
            else:
                tally.ran += has_run
                tally.has_missing |= not record.has_result
