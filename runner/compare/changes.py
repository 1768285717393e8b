"""How each finding relates to an earlier run: whether its test broke, is new, or did the same."""

import functools
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from runner.compare.renames import find_renames
from runner.compare.snapshot import Snapshot
from runner.judge.fingerprint import fingerprint
from runner.judge.partial_files import is_outweighed
from runner.judge.results import Result, attempts_of_file
from runner.judge.verdict import Status
from runner.model.behaviour import has_passed
from runner.model.changes import Change, Rename
from runner.model.ids import ResultKey, TestId
from runner.model.nights import Night
from runner.model.records import (
    ABNORMAL_ENDS,
    FAILURES,
    Attempt,
    Outcome,
    Record,
    abridged,
    that_ran,
)
from runner.table.model import Table


class Changes:
    """Compares a night with an earlier one."""

    def __init__(self, night: Night, earlier: Night, table: Table) -> None:
        self._now, self._then = Snapshot(night, table), Snapshot(earlier, table)
        self._table = table
        self.earlier = earlier
        self.is_upgrade = len({self._then.facts.release, self._now.facts.release} - {""}) > 1

    @functools.cached_property
    def renames(self) -> list[Rename]:
        return find_renames(self._then, self._now)

    @functools.cached_property
    def _old_ids(self) -> dict[TestId, TestId]:
        return {rename.new: rename.old for rename in self.renames}

    @functools.cached_property
    def _records(self) -> dict[ResultKey, Record]:
        return records_by_key(self.earlier)

    def of(self, result: Result) -> Change | None:
        """The finding's change. None if the earlier runs cannot tell, as if they left it out."""
        if result.status is Status.MISSING:
            return None
        old_id = self._old_ids.get(result.id, result.id)
        is_renamed = old_id != result.id
        before = self._records.get(ResultKey(old_id, result.variant))
        if before is None or not before.ran:
            was_skipped_by_pytorch = before is not None and bool(before.attempts)
            if is_renamed and not was_skipped_by_pytorch:
                return Change.RENAMED  # The table's skip has stayed with the old id.
            return self._without_earlier_attempts(old_id, result.variant, before)
        if change := _change_of_behaviour(that_ran(before.attempts), result):
            return change
        if is_renamed:
            return Change.RENAMED
        if before.was_finding is False and not self.is_upgrade:
            # The test does what it did, so the finding comes from a change of the table.
            return Change.BROKE if result.status is Status.XPASS else Change.UNSKIPPED
        return Change.CONTINUING

    def _without_earlier_attempts(
        self, test: TestId, variant: str, before: Record | None
    ) -> Change | None:
        """The change of a test that did not run on the earlier night."""
        if before and (before.attempts or before.was_deselected):
            return Change.UNSKIPPED
        if self._table.under(self._then.facts).skips(test, variant):
            return Change.UNSKIPPED
        tests_of_file = self._then.tests.get(test.file)
        of_file = self._records.get(ResultKey(TestId(test.file)))
        if test.is_file and tests_of_file:
            return Change.BROKE  # Plain JUnit has no result for a file that worked.
        if of_file and not tests_of_file and (of_file.attempts or of_file.was_deselected):
            return Change.UNSKIPPED  # The whole file was skipped, or could not be imported.
        return Change.NEW_TEST if self._then.lacks(test, self._now) else None

    def evidence(self, findings: Iterable[Result], files: Container[str]) -> list[Record]:
        """The earlier release's records that `add` will need: of the findings, and of failures."""
        if not self.is_upgrade:
            return []
        keys = (ResultKey(result.id, result.variant) for result in findings)
        records = {key: self._records[key] for key in keys if key in self._records}
        records |= {record.key: record for record in self._failures if record.id.file in files}
        return [
            Record(record.id, record.variant, tuple(map(abridged, record.attempts)))
            for record in records.values()
        ]

    @functools.cached_property
    def _failures(self) -> list[Record]:
        failures = []
        for record in self._records.values():
            if any(attempt.outcome in FAILURES for attempt in record.attempts):
                failures.append(record)
        return failures


def records_by_key(night: Night) -> dict[ResultKey, Record]:
    """Each result of a night. If shards share a file, its failure in one of them is its result."""
    records = {}
    for run in night.runs:
        for record in run.records:
            if not record.id.is_file:
                records[record.key] = record
            elif not is_outweighed(record.id, record.attempts, run, night.runs):
                records[record.key] = replace(record, attempts=attempts_of_file(record, run.info))
    return records


def is_continuing(before: Record | None, status: Status, attempts: Sequence[Attempt]) -> bool:
    """Whether a test had the same finding on the earlier night, whose record is `before`."""
    if before is None or not before.ran or before.was_finding is False:
        return False
    return _did_the_same(that_ran(before.attempts), status, attempts)


def _change_of_behaviour(before: Sequence[Attempt], result: Result) -> Change | None:
    """For a test that ran on both nights. None if it did the same on both."""
    if _outcome(before) is Outcome.EXPECTED_FAILURE and result.status is not Status.XPASS:
        is_still_expected = _outcome(result.attempts) is Outcome.EXPECTED_FAILURE
        return None if is_still_expected else Change.UNSKIPPED
    return None if _did_the_same(before, result.status, result.attempts) else Change.BROKE


def _outcome(attempts: Sequence[Attempt]) -> Outcome:
    return that_ran(attempts)[-1].outcome


def _did_the_same(before: Sequence[Attempt], status: Status, now: Sequence[Attempt]) -> bool:
    """Whether the earlier attempts show this finding too. Another error is another finding."""
    if status is Status.XPASS:
        has_failed_otherwise = _causes(before) - _causes(now)
        return before[-1].outcome is _outcome(now) and not has_failed_otherwise
    if status is Status.REGRESSION and has_passed(before[-1]):
        return False
    if causes := _causes(now):
        return causes <= _causes(before)
    return not all(map(has_passed, before))


class _Cause(NamedTuple):
    """One way to fail, less what differs from machine to machine."""

    has_died: bool
    before_tests: bool
    """A file that fails before its tests loses them all, which one that fails at exit does not."""
    fingerprint: str


def _causes(attempts: Iterable[Attempt]) -> set[_Cause]:
    causes = set()
    for attempt in attempts:
        if attempt.outcome in FAILURES:
            has_died = attempt.outcome in ABNORMAL_ENDS
            for message in attempt.messages:
                causes.add(_Cause(has_died, attempt.before_tests, fingerprint(message)))
    return causes
