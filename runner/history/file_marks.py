"""The marks of one file's tests on some nights of the history, and the timelines that they make."""

import functools
import operator
import re
from collections.abc import Iterator, Sequence

from runner.history.marks import BAD, GOOD, NO_RESULT, NOT_OWED, RECOVERED
from runner.history.reader import History
from runner.history.timeline import Timeline, has_whole_file
from runner.model.ids import ResultKey, TestId
from runner.model.nights import Night


class FileMarks:
    """A table with a row for each night, and a column for each of the file's slots."""

    def __init__(
        self, history: History, file: str, nights: Sequence[Night], inherited: int = 0
    ) -> None:
        self.file, self.nights, self._inherited = file, nights, inherited
        self._history = history
        self._stored = history.marks_by_night(file, nights)
        self.width = max(map(len, self._stored), default=0)
        self.own_slot = history.own_slot(file) if self.width else None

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
        rows = []
        for stored, is_whole in zip(self._stored, self.is_whole, strict=True):
            row = stored.ljust(self.width, NO_RESULT)
            rows.append(row if is_whole else self._without_what_is_not_owed(row))
        return rows

    def marks_at(self, slot: int | None) -> str:
        if slot is None or slot >= self.width:
            return "".join(NO_RESULT if is_whole else NOT_OWED for is_whole in self.is_whole)
        return self._joined_rows[slot :: self.width]

    def timeline_at(self, slot: int, key: ResultKey | None = None) -> Timeline:
        key = key or self._history.key_at(self.file, slot)
        return Timeline(key, self.nights, self.marks_at(slot), self._inherited)

    def slots_with_a_failure(self) -> list[int]:
        """Each night becomes one integer with a byte for each test, so all compare at once."""
        nights = (as_bits(row, BAD + RECOVERED) for row in self._stored)
        has_failed = functools.reduce(operator.or_, nights, 0).to_bytes(self.width, "little")
        return [match.start() for match in re.finditer(b"\1", has_failed)]

    @functools.cached_property
    def _joined_rows(self) -> str:
        return "".join(self.rows)

    def _without_what_is_not_owed(self, row: str) -> str:
        """`timeline.needs_whole_file`, for all tests of a night at once."""
        own = self.own_slot
        if own is not None and own < len(row) and row[own] in GOOD:
            row = row[:own] + NOT_OWED + row[own + 1 :]
        return row.replace(NO_RESULT, NOT_OWED)


def timelines_of(history: History, test: TestId) -> Iterator[Timeline]:
    """One for each suite, family and variant in which the history knows the test."""
    slots = {key: slot for key, slot in history.slots(test.file).items() if key.id == test}
    for series in history.series:
        file_marks = FileMarks(history, test.file, series.nights)
        for key, slot in slots.items():
            timeline = file_marks.timeline_at(slot, key)
            is_only_variant = len(slots) == 1 and file_marks.width > 0
            if timeline.marks.strip(NO_RESULT + NOT_OWED) or is_only_variant:
                yield timeline


def as_bits(row: str, wanted: str) -> int:
    """An integer with a byte for each slot, which is 1 where the row has a wanted mark."""
    return int.from_bytes(row.encode().translate(_one_for(wanted)), "little")


@functools.cache
def _one_for(wanted: str) -> bytes:
    return bytes(chr(byte) in wanted for byte in range(256))
