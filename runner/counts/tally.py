"""Counting the tests that one night ran in each file."""

import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from runner.model.counts import Count
from runner.model.nights import Night
from runner.model.records import FAILURES, Outcome, Record, that_count
from runner.model.runs import FileInfo
from runner.store.plain_junit import records_of_all_jobs
from runner.table.model import Table


@dataclass
class _FileTally:
    ran: int = 0
    skipped_by_table: int = 0
    collected: int = 0
    has_missing: bool = False
    has_failed_at_import: bool = False


def time_of(night: Night) -> int:
    """The `Count.night` of a night's counts. Only a night of an earlier release has 0."""
    return max(int(night.start), 1) if night.info.version > 1 else 0


def one_record_per_test(night: Night) -> Iterable[Record]:
    """Several jobs of plain JUnit may have run the same test."""
    return records_of_all_jobs(night.runs) if night.is_plain_junit else night.records


class Tally:
    """The tests that one night ran in each file, and those that the table skipped."""

    def __init__(self, night: Night, table: Table) -> None:
        self.night = night
        self._expectations = table.under(night.info.facts)
        self._files: dict[str, _FileTally] = defaultdict(_FileTally)
        self._take_in(one_record_per_test(night))

    def count(self, file: str) -> Count:
        """What ran of a file, whether or not that was all of it."""
        tally = self._files[file]
        on_request = self.night.coverage.has_on_request(file)
        return Count(tally.ran, tally.skipped_by_table, time_of(self.night), on_request)

    def holds_all_of(self, file: str) -> bool:
        return self.night.coverage.owes_file(file) and self.has_finished(file)

    @functools.cached_property
    def counts(self) -> dict[str, Count]:
        """The count of each file that the night holds in full."""
        return {file: self.count(file) for file in self.night.files if self.holds_all_of(file)}

    def best_count(self, file: str) -> Count | None:
        """The file's count, had all of its tests in absent shards run. None if nothing tells."""
        if self.holds_all_of(file):
            return self.count(file)
        if not (self.night.coverage.owes_part_of(file) and self.has_finished(file)):
            return None
        tally = self._files[file]
        in_other_shards = max(0, self.night.tests_collected_in(file) - tally.collected)
        return Count(tally.ran + in_other_shards, tally.skipped_by_table)

    def is_excused(self, file: str) -> bool:
        """Whether the file's own result says why it ran no test: a skip, or a failed import."""
        tally = self._files[file]
        was_never_collected = tally.has_failed_at_import and not tally.collected
        return was_never_collected or self._expectations.skips_file(file)

    def has_finished(self, file: str) -> bool:
        """Whether nothing but a loss can explain a low count."""
        if self._files[file].has_missing or self.is_excused(file):
            return False
        return self.night.coverage.has_finished(file)

    def _has_failed_at_import(self, own_result: Record) -> bool:
        """A file that was collected and then crashes at exit has no excuse for having no tests."""
        shares = (run.info.files.get(own_result.id, FileInfo()) for run in self.night.runs)
        attempts = that_count(own_result.attempts)
        if not attempts or attempts[-1].outcome not in FAILURES:
            return False
        was_never_collected = all(share.inventory is None for share in shares)
        return was_never_collected or attempts[-1].before_tests

    def _take_in(self, records: Iterable[Record]) -> None:
        skips, is_plain_junit = self._expectations.skips, self.night.is_plain_junit
        for record in records:
            file, is_test, _ = record.id.partition("::")
            tally, attempts = self._files[file], record.attempts
            if not is_test:
                tally.has_missing |= not record.has_result
                tally.has_failed_at_import |= self._has_failed_at_import(record)
                continue
            tally.collected += 1
            if is_plain_junit and skips(*record.key):
                continue  # A plain -k leaves such a test out of the next report without a trace.
            # Nearly every test passes at once, which is quicker to see than `ran`.
            if (attempts and attempts[0].outcome is Outcome.PASSED) or record.ran:
                tally.ran += 1
            elif skips(*record.key) or record.was_deselected:
                tally.skipped_by_table += 1
            else:
                tally.has_missing |= not record.has_result
