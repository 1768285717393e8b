"""The marks of one file's tests on some nights of the history, and the timelines that they make."""

import functools
import re
from collections.abc import Sequence

from runner.history.marks import (
    BAD,
    GOOD,
    MEANINGS,
    NO_RESULT,
    NOT_OWED,
    RAN,
    RECOVERED,
    last_position,
)
from runner.history.reader import History
from runner.history.series import Series
from runner.history.timeline import Timeline, has_whole_file
from runner.model.behaviour import has_passed
from runner.model.messages import headline
from runner.model.nights import Night
from runner.model.records import FAILURES, Attempt


class FileMarks:
    """A table of marks, with a row for each night and a column for each slot of the file.

    A file may have 100,000 tests, so the work is done on whole rows, as strings or as bits.
    """

    def __init__(
        self, history: History, file: str, nights: Sequence[Night], inherited: int = 0
    ) -> None:
        """The first `inherited` nights are from before an upgrade, as in `Timeline`."""
        self.file, self.nights, self.inherited = file, nights, inherited
        self._history = history
        self._stored = history.marks_by_night(file, nights)
        self.width = max(map(len, self._stored), default=0)
        self.own_slot = history.own_slot(file) if self.width else None
        """The slot of the file's own result, which is no test."""
        self._attempts: dict[Night, dict[int, list[Attempt]]] = {}

    @classmethod
    def of(cls, history: History, file: str, series: Series) -> "FileMarks":
        return cls(history, file, [*series.inherited, *series.nights], len(series.inherited))

    @functools.cached_property
    def is_whole(self) -> list[bool]:
        """For each night, whether a test that it lacks has really not run."""
        is_on_request = any(night.coverage.has_on_request(self.file) for night in self.nights)
        is_whole = []
        for night, row in zip(self.nights, self._stored, strict=True):
            was_not_asked_for = is_on_request and not row
            is_whole.append(has_whole_file(night, self.file) and not was_not_asked_for)
        return is_whole

    @functools.cached_property
    def rows(self) -> list[str]:
        """For each night, a mark for every slot."""
        rows = []
        for stored, is_whole in zip(self._stored, self.is_whole, strict=True):
            row = stored.ljust(self.width, NO_RESULT)
            rows.append(row if is_whole else self._without_what_is_not_owed(row))
        return rows

    def marks_at(self, slot: int | None) -> str:
        """One column: a test's mark on each night. A test that was never stored has no slot."""
        if slot is None or slot >= self.width:
            return self._without_any_result
        return self._joined_rows[slot :: self.width]

    def timeline_at(self, slot: int) -> Timeline:
        key = self._history.key_at(self.file, slot)
        return Timeline(key, self.nights, self.marks_at(slot), self.inherited)

    def slots_with_a_failure(self) -> list[int]:
        has_failed = 0
        for row in self._stored:
            has_failed |= _as_bits(row, BAD + RECOVERED)
        byte_per_slot = has_failed.to_bytes(self.width, "little")
        return [match.start() for match in re.finditer(b"\1", byte_per_slot)]

    def tests_that_ran(self, position: int) -> int:
        """The tests that ran on one of the nights, as an integer with one bit set for each."""
        ran = _as_bits(self.rows[position], RAN)
        if self.own_slot is not None:
            ran &= ~(1 << 8 * self.own_slot)
        return ran

    def attempts_on(self, night: Night) -> dict[int, list[Attempt]]:
        """By slot, the attempts of each result that is more than a single pass or skip."""
        if night not in self._attempts:
            by_slot = self._attempts[night] = {}
            for run in night.runs:
                for slot, attempts in self._history.attempts(self.file, run).items():
                    by_slot.setdefault(slot, []).extend(attempts)
        return self._attempts[night]

    def retries_on(self, night: Night) -> int:
        retries = 0
        for slot, attempts in self.attempts_on(night).items():
            # A file has a clean end of its own for each worker that shared it.
            if slot != self.own_slot or not all(map(has_passed, attempts)):
                retries += len(attempts[1:])
        return retries

    def last_error_at(self, slot: int) -> str:
        """The first line of the test's latest failure. Empty if it has never failed."""
        marks = self.marks_at(slot)
        position = last_position(marks, BAD + RECOVERED)
        if position < 0:
            return ""
        attempts = self.attempts_on(self.nights[position]).get(slot, [])
        messages = [attempt.message for attempt in attempts if attempt.outcome in FAILURES]
        return (headline(messages[-1]) if messages else "") or MEANINGS[marks[position]]

    @functools.cached_property
    def _without_any_result(self) -> str:
        return "".join(NO_RESULT if is_whole else NOT_OWED for is_whole in self.is_whole)

    @functools.cached_property
    def _joined_rows(self) -> str:
        return "".join(self.rows)

    def _without_what_is_not_owed(self, row: str) -> str:
        """`timeline.needs_whole_file`, for all tests of a night at once."""
        own = self.own_slot
        if own is not None and own < len(row) and row[own] in GOOD:
            row = row[:own] + NOT_OWED + row[own + 1 :]
        return row.replace(NO_RESULT, NOT_OWED)


def _as_bits(row: str, wanted: str) -> int:
    """An integer with a byte for each slot, which is 1 where the row has a wanted mark."""
    return int.from_bytes(row.encode().translate(_one_for(wanted)), "little")


@functools.cache
def _one_for(wanted: str) -> bytes:
    """A table for `bytes.translate`, which maps each wanted mark to 1 and any other to 0."""
    return bytes(chr(byte) in wanted for byte in range(256))
