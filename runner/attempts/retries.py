"""Retry policies: which results get another attempt. Each job brings one to the ledger."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from msgspec.structs import replace

from runner.judge.verdict import UNEXPECTED, Status, judge, needs_confirming, recovered_limit
from runner.model.ids import ResultKey
from runner.model.records import ABNORMAL_ENDS, CLEAN_FAILURES, Attempt, Record
from runner.table.model import Expectations


class LeadIn(Enum):
    """Which of the tests that precede a test in its file run again before it."""

    WHOLE = auto()
    """All that would run before it in its process."""
    SHORT = auto()
    """Only as many as are quick to run: the nearest ones, and the first ones of the process."""


class RetryPolicy:
    """This base class runs every test once."""

    runs_tests = True
    """False for a job that only collects the tests."""
    retries_cold = False
    """Whether a retry starts cold even under `--warm`."""
    keeps_order = False
    """Whether retried tests keep their order. Otherwise likely victims run before their cause."""

    def wants_retry(self, record: Record) -> bool:
        """Whether the result gets one more attempt, in a new process."""
        return False

    def order_checks(self, records: Sequence[Record]) -> dict[ResultKey, LeadIn]:
        """Of one file's results, those that get an attempt after the tests that precede them."""
        return {}

    def counted(self, record: Record) -> Record:
        """The record as it is stored, given all attempts in the order in which they were made."""
        return record


class CollectOnly(RetryPolicy):
    runs_tests = False


@dataclass(frozen=True)
class Repeat(RetryPolicy):
    """The policy of `probe` and `repro`, which measure how often a test fails."""

    is_wanted: Callable[[Record], bool]
    keeps_order: bool = False

    def wants_retry(self, record: Record) -> bool:
        return self.is_wanted(record)


@dataclass(frozen=True)
class Confirm(RetryPolicy):
    """The policy of `run`: an unexpected result is tried again before it counts.

    A retry runs without the test's neighbours. Where the neighbours may be what matters, one last
    attempt is made in the file's own order.
    """

    expectations: Expectations
    retries: int | None
    max_recovered: int | None
    retries_cold = True

    def wants_retry(self, record: Record) -> bool:
        if record.attempts[-1].in_order:
            return False
        winners = self.expectations.winners(record.id, record.variant)
        return needs_confirming(record.attempts, winners, self.retries)

    def order_checks(self, records: Sequence[Record]) -> dict[ResultKey, LeadIn]:
        checks: dict[ResultKey, LeadIn] = {}
        recovered: list[Record] = []
        for record in records:
            status = self._status(record, record.attempts)
            if status is Status.RECOVERED:
                recovered.append(record)
            if lead_in := _lead_in_for(status, record.attempts):
                checks[record.key] = lead_in
        if len(recovered) > recovered_limit(self.max_recovered):
            # This many would fail the run. But after a split they may have been broken by a test
            # that follows them in the file, and that would not have run before them otherwise.
            checks |= {r.key: LeadIn.WHOLE for r in recovered if r.attempts[0].split}
        checked = {
            r.key for r in records if r.key in checks and any(a.in_order for a in r.attempts)
        }
        return {key: lead_in for key, lead_in in checks.items() if key not in checked}

    def counted(self, record: Record) -> Record:
        """Decide what the attempt in the file's own order, if there is one, does to the result."""
        if len(record.attempts) < 2 or not record.attempts[-1].in_order:
            return record
        *earlier, check = record.attempts
        before, now = self._status(record, earlier), self._status(record, [check])
        if now in UNEXPECTED:
            is_forgiven = before is Status.RECOVERED and check.outcome not in ABNORMAL_ENDS
            if is_forgiven and self.retries != 0:
                # A clean failure that passes alone stays `recovered`. The last attempt decides the
                # status, so the pass goes last.
                return replace(record, attempts=(*earlier[:-1], check, earlier[-1]))
            return record
        # A skip does not clear a failure. It does show that an XPASS would not have happened.
        is_cleared = now is not Status.SKIPPED or before is Status.XPASS
        if is_cleared and _was_due_to_the_split(earlier):
            return replace(record, attempts=(check,))
        return record

    def _status(self, record: Record, attempts: Sequence[Attempt]) -> Status:
        return judge(attempts, self.expectations.winners(record.id, record.variant))


def _lead_in_for(status: Status, attempts: Sequence[Attempt]) -> LeadIn | None:
    """Whether a result that has had its retries still needs an attempt in the file's own order."""
    first, last = attempts[0], attempts[-1]
    if status in (Status.RECOVERED, Status.XPASS) and _has_died(attempts):
        return LeadIn.WHOLE  # A crash that repeats in order is a regression.
    if status is Status.RECOVERED:
        # If a warm failure repeats cold and in order, earlier tests cause it, and not --warm.
        return LeadIn.WHOLE if first.warm and not last.warm else None
    if not first.split:
        return None
    if status is Status.XPASS:
        return LeadIn.WHOLE  # The test may be listed because it fails after the earlier tests.
    fails_steadily = len(attempts) > 1 and all(a.outcome in CLEAN_FAILURES for a in attempts)
    # The test may need an earlier one. That is rare, so it is not worth hours on every red night.
    return LeadIn.SHORT if status is Status.REGRESSION and fails_steadily else None


def _was_due_to_the_split(attempts: Sequence[Attempt]) -> bool:
    """Whether attempts that did not repeat in the file's own order can be put down to a split.

    A crash never is, and neither is a difference between a warm and a cold attempt.
    """
    first = attempts[0]
    is_warm_only = first.warm and first.outcome is not attempts[-1].outcome
    return first.split and not (_has_died(attempts) or is_warm_only)


def _has_died(attempts: Sequence[Attempt]) -> bool:
    return any(attempt.outcome in ABNORMAL_ENDS for attempt in attempts)
