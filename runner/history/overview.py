"""What has moved in the history: tests, the sizes and times of files, and the totals."""

import functools
import itertools
import operator
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from runner.history.file_marks import FileMarks
from runner.history.marks import BAD, GOOD, RAN, RECOVERED
from runner.history.reader import History, Series
from runner.history.timeline import OF_LATE, RECENT, Timeline
from runner.model.behaviour import Behaviour
from runner.model.counts import is_beyond_tolerance
from runner.model.nights import Night
from runner.model.runs import RunInfo

_SLOWER_BY, _LEAST_SECONDS = 1.5, 2
# Under --warm, the first file of a batch pays for all imports, and that file varies by night.
_LEAST_WARM_SECONDS = 15


def _translation(values: dict[str, int]) -> bytes:
    by_mark = {mark: value for marks, value in values.items() for mark in marks}
    return bytes(by_mark.get(chr(byte), 0) for byte in range(256))


# A file's marks become one integer, with a byte for each test, so that nights compare at once.
_HAS_RUN = _translation({RAN: 1})
_GOOD_OR_BAD = _translation({GOOD: 1, BAD: 2, RECOVERED: 3})


@dataclass(frozen=True)
class Jump:
    """A file whose tests changed from one night to the next."""

    file: str
    night: RunInfo
    before: int
    gone: int
    new: int

    @property
    def after(self) -> int:
        return self.before - self.gone + self.new


@dataclass(frozen=True)
class Slowdown:
    file: str
    night: RunInfo
    usual: float
    seconds: float


@dataclass
class Overview:
    series: Sequence[Series]
    broke: list[Timeline] = field(default_factory=list)
    fixed: list[Timeline] = field(default_factory=list)
    flaky: list[Timeline] = field(default_factory=list)
    jumps: list[Jump] = field(default_factory=list)
    slower: list[Slowdown] = field(default_factory=list)


def overview(history: History) -> Overview:
    found = Overview(history.series)
    lists = {
        Behaviour.FAILING: found.broke,
        Behaviour.PASSING: found.fixed,
        Behaviour.FLAKY: found.flaky,
    }
    for file, series in itertools.product(history.files, history.series):
        rows = history.marks_by_night(file, series.nights)
        if any(rows):
            file_marks = FileMarks(history, file, series.nights)
            for slot in _unsteady(rows[-RECENT:]):
                record = file_marks.timeline_at(slot)
                lists.get(record.state(), []).append(record)
            own = history.own_slot(file)
            found.jumps += _jumps(file, own, series.nights[-OF_LATE:], rows[-OF_LATE:])
            found.slower += _slowdown(file, series.nights[-OF_LATE:])
    for records in (found.broke, found.fixed):
        records.sort(key=lambda record: -record.since.start)
    found.flaky.sort(key=lambda record: -record.failures / len(record.runs))
    found.jumps.sort(key=lambda jump: (-jump.night.start, -jump.gone - jump.new))
    found.slower.sort(key=lambda slow: slow.usual - slow.seconds)
    return found


def _bits(marks: str, translation: bytes) -> int:
    return int.from_bytes(marks.encode().translate(translation), "little")


def _unsteady(rows: Sequence[str]) -> list[int]:
    """The slots of the tests that have both passed and failed."""
    seen = functools.reduce(operator.or_, (_bits(row, _GOOD_OR_BAD) for row in rows))
    return [m.start() for m in re.finditer(b"\3", seen.to_bytes(max(map(len, rows)), "little"))]


def _jumps(
    file: str, own_slot: int | None, nights: Sequence[Night], rows: Sequence[str]
) -> Iterator[Jump]:
    """Only the nights that owed and finished the whole file are compared."""
    own = 0 if own_slot is None else 1 << 8 * own_slot
    ran = [
        (night.info, _bits(row, _HAS_RUN) & ~own)
        for night, row in zip(nights, rows, strict=True)
        if night.coverage.owes_file(file) and night.coverage.has_finished(file)
        if row or not any(other.coverage.has_on_request(file) for other in nights)
    ]
    for (_, before), (info, after) in itertools.pairwise(ran):
        gone, new = (before & ~after).bit_count(), (after & ~before).bit_count()
        if is_beyond_tolerance(max(gone, new), before.bit_count()):
            yield Jump(file, info, before.bit_count(), gone, new)


def _slowdown(file: str, nights: Sequence[Night]) -> Iterator[Slowdown]:
    *earlier, seconds = (
        sum(run.info.files[file].seconds for run in night.runs if file in run.info.files)
        for night in nights
    )
    if any(earlier):
        usual = statistics.median(filter(None, earlier))
        least = _LEAST_WARM_SECONDS if nights[-1].info.warm else _LEAST_SECONDS
        if seconds > max(usual * _SLOWER_BY, usual + least):
            yield Slowdown(file, nights[-1].info, usual, seconds)
