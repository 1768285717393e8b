"""Retry policies: which results get another attempt. Each job brings one to the ledger."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from msgspec.structs import replace

from runner.judge.unstable_files import recovered_limit
from runner.judge.verdict import UNEXPECTED, Status, judge
from runner.model.records import (
    ABNORMAL_ENDS,
    Attempt,
    Interference,
    Outcome,
    Record,
    has_died,
    set_aside,
)
from runner.table.model import Expectations

_DEFAULT_RETRIES = 2
# Each attempt at a hang takes a whole timeout, so by default it gets only one retry.
_HANGS_TO_CONFIRM = 2
_A_PASS = Attempt(Outcome.PASSED)


class LeadIn(Enum):
    """Which of the tests that precede a test in its file run again before it."""

    WHOLE = auto()
    """All that would run before it in its process."""
    SHORT = auto()
    """Only as many as are quick to run: the nearest ones, and the first ones of the process."""


class RetryPolicy:
    """This base class runs every test once.

    Its methods get no attempt that is set aside. `was_shared` says whether several workers have
    run the tests of the record's file at once.
    """

    runs_tests = True
    """False for a job that only collects the tests."""
    retries_take_shortcuts = True
    """Whether a retry may take a shortcut, such as a warm start."""
    keeps_order = False
    """Whether retried tests keep their order. Otherwise likely victims run before their cause."""

    def wants_retry(self, record: Record) -> bool:
        """Whether the result gets one more attempt, in a new process."""
        return False

    def is_last_retry(self, record: Record) -> bool:
        """Whether the retry that the result wants would settle it, by failing in the same way."""
        return False

    def order_check(self, record: Record, *, was_shared: bool) -> LeadIn | None:
        """What runs first, if the result gets an attempt after the tests that precede it."""
        return None

    def suspects_a_shortcut(self, record: Record) -> bool:
        """Whether the result gets one more attempt with shortcuts, which tells if they spoil it."""
        return False

    def wants_one_worker(self, records: Iterable[Record], parts: int, *, was_shared: bool) -> bool:
        """Whether one worker starts a file over, which is divided between `parts` shards."""
        return False

    def counted(self, record: Record, *, was_shared: bool) -> Record:
        """The record as it is stored, given its attempts in the order in which they were made."""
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

    A retry runs in a new process, without the tests that precede it. Where those tests or other
    workers may be what matters, one last attempt is made in the file's own order.
    """

    expectations: Expectations
    retries: int | None
    max_recovered: int | None
    retries_take_shortcuts = False

    def wants_retry(self, record: Record) -> bool:
        attempts = record.attempts
        if attempts[-1].in_order or self._status(record, attempts) not in UNEXPECTED:
            return False
        alike = [attempt for attempt in attempts if attempt.outcome is attempts[-1].outcome]
        if all(attempt.took_a_shortcut for attempt in alike):
            return True  # whatever `retries` says
        if record.id.is_file and attempts[-1].crowded:
            return True  # A test gets an order check instead, which a file cannot have.
        return self._has_retries_left(attempts)

    def is_last_retry(self, record: Record) -> bool:
        after_the_retry = [*record.attempts, record.attempts[-1]]
        return not self._has_retries_left(after_the_retry)

    def order_check(self, record: Record, *, was_shared: bool) -> LeadIn | None:
        attempts = record.attempts
        if any(attempt.in_order and not attempt.crowded for attempt in attempts):
            return None
        status = self._status(record, attempts)
        is_split = was_shared or attempts[0].split
        if status is Status.RECOVERED:
            # A crash that repeats in order is a regression. So is any failure under `--retries 0`,
            # where only a shortcut has earned the test its retry.
            has_had_a_free_retry = self.retries == 0 and attempts[0].took_a_shortcut
            return LeadIn.WHOLE if has_died(attempts) or has_had_a_free_retry else None
        is_doubtful_xpass = status is Status.XPASS and (is_split or has_died(attempts))
        is_doubtful_failure = status is Status.REGRESSION and (is_split or attempts[-1].crowded)
        if not (is_doubtful_xpass or is_doubtful_failure):
            return None
        if Status.XPASS in (status, self._status(record, [_A_PASS])):
            return LeadIn.WHOLE  # The test may be listed because it fails after the earlier tests.
        if len(attempts) == 1 and has_died(attempts):
            return LeadIn.WHOLE  # No retry has shown that it dies without the earlier tests.
        # The test may need an earlier one. That is rare, and not worth hours on each red night.
        return LeadIn.SHORT

    def suspects_a_shortcut(self, record: Record) -> bool:
        """One failure with a shortcut and one pass without are also what a flake looks like."""
        first, *others = record.attempts
        if not first.took_a_shortcut or any(attempt.took_a_shortcut for attempt in others):
            return False
        return self._status(record, record.attempts) is Status.RECOVERED

    def wants_one_worker(self, records: Iterable[Record], parts: int, *, was_shared: bool) -> bool:
        recovered, was_disturbed = 0, was_shared
        for record in records:
            if len(record.attempts) == 1:
                continue
            attempts = self.counted(record, was_shared=was_shared).attempts
            if self._status(record, attempts) is Status.RECOVERED:
                recovered += 1
                # Flakes look just like failures that a split or a shortcut has caused.
                first = attempts[0]
                was_disturbed |= first.split or first.crowded or first.took_a_shortcut
        # The limit holds for all shards together, so each part of the file has its share of it.
        return was_disturbed and recovered * parts > recovered_limit(self.max_recovered)

    def counted(self, record: Record, *, was_shared: bool) -> Record:
        attempts = record.attempts
        if attempts and attempts[-1].crowded and self._status(record, attempts) in UNEXPECTED:
            return _without_crowded(record)  # The run ended before the attempt that had to decide.
        if len(attempts) > 1 and attempts[-1].in_order:
            return self._after_order_check(record, was_shared=was_shared)
        return record

    def _after_order_check(self, record: Record, *, was_shared: bool) -> Record:
        """Decide what the attempt in the file's own order does to the result."""
        *earlier, check = record.attempts
        before = self._status(record, earlier)
        in_order = self._status(record, [check])
        if in_order in UNEXPECTED:
            is_forgiven = before is Status.RECOVERED and check.outcome not in ABNORMAL_ENDS
            if is_forgiven and self.retries != 0:
                # A clean failure that passes alone stays `recovered`. The last attempt decides the
                # status, so the pass goes last.
                *failures, passing_retry = earlier
                return replace(record, attempts=(*failures, check, passing_retry))
            return record
        is_split = was_shared or earlier[0].split
        if is_split and _was_due_to_the_split(earlier, before, in_order):
            aside = [set_aside(attempt, Interference.SPLIT) for attempt in earlier]
            return replace(record, attempts=(*aside, check))
        return record

    def _has_retries_left(self, attempts: Sequence[Attempt]) -> bool:
        if self.retries is not None:
            return len(attempts) <= self.retries
        hangs = sum(attempt.outcome is Outcome.TIMEOUT for attempt in attempts)
        return hangs < _HANGS_TO_CONFIRM and len(attempts) <= _DEFAULT_RETRIES

    def _status(self, record: Record, attempts: Sequence[Attempt]) -> Status:
        return judge(attempts, self.expectations.winners(record.id, record.variant))


def _without_crowded(record: Record) -> Record:
    attempts = []
    for attempt in record.attempts:
        attempts.append(
            set_aside(attempt, Interference.BUSY_DEVICE) if attempt.crowded else attempt
        )
    return replace(record, attempts=tuple(attempts))


def _was_due_to_the_split(earlier: Sequence[Attempt], before: Status, in_order: Status) -> bool:
    """Whether an unexpected result that did not repeat in order can be put down to the split.

    A crash or a hang never is. Neither is a single failure, which may be a flake, and a skip
    clears no failure.
    """
    if has_died(earlier):
        return False
    is_steady_failure = before is Status.REGRESSION and len(earlier) > 1
    return before is Status.XPASS or (is_steady_failure and in_order is not Status.SKIPPED)
