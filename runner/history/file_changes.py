"""The files whose tests have changed lately, and the files that have slowed down."""

import itertools
import statistics
from dataclasses import dataclass

from runner.history.file_marks import FileMarks
from runner.history.series import Series
from runner.history.timeline import OF_LATE
from runner.model.nights import Night

_JUMP_PERCENT = 10
_SLOWER_BY = 1.5
_LEAST_SECONDS = 2
# Under --warm, the first file of a batch pays for all imports, and that file varies by night.
_LEAST_WARM_SECONDS = 15


@dataclass(frozen=True)
class Jump:
    """A file in which many tests were gone, or new, from one night to the next."""

    file: str
    series: Series
    night: Night
    before: int
    gone: int
    new: int

    @property
    def after(self) -> int:
        return self.before - self.gone + self.new


@dataclass(frozen=True)
class Slowdown:
    file: str
    series: Series
    night: Night
    usual: float
    seconds: float


def jumps_in(marks: FileMarks, series: Series) -> list[Jump]:
    """The tests that ran on a night are a set of bits, so two nights compare in one step."""
    ran_on = {}
    for position in _whole_nights_of_late(marks):
        ran_on[marks.nights[position]] = marks.tests_that_ran(position)
    jumps = []
    for earlier, night in itertools.pairwise(ran_on):
        before = ran_on[earlier].bit_count()
        gone = (ran_on[earlier] & ~ran_on[night]).bit_count()
        new = (ran_on[night] & ~ran_on[earlier]).bit_count()
        if 100 * max(gone, new) > _JUMP_PERCENT * before:
            jumps.append(Jump(marks.file, series, night, before, gone, new))
    return jumps


def slowdown_of(marks: FileMarks, series: Series) -> Slowdown | None:
    """Retries take time, so the latest night is compared only with nights that had as many."""
    nights = [marks.nights[position] for position in _whole_nights_of_late(marks)]
    if not nights:
        return None
    *earlier, latest = nights
    if _slowdown(marks.file, series, latest, earlier) is None:
        return None  # This spares reading the attempts of nearly every file.
    retries = marks.retries_on(latest)
    comparable = [night for night in earlier if marks.retries_on(night) >= retries]
    return _slowdown(marks.file, series, latest, comparable)


def _slowdown(file: str, series: Series, latest: Night, earlier: list[Night]) -> Slowdown | None:
    times = [seconds for night in earlier if (seconds := _seconds_on(night, file))]
    if not times:
        return None
    usual, seconds = statistics.median(times), _seconds_on(latest, file)
    least = _LEAST_WARM_SECONDS if latest.info.warm else _LEAST_SECONDS
    is_slower = seconds > max(usual * _SLOWER_BY, usual + least)
    return Slowdown(file, series, latest, usual, seconds) if is_slower else None


def _whole_nights_of_late(marks: FileMarks) -> list[int]:
    """The positions of this release's latest nights that had all of the file."""
    own = range(marks.inherited, len(marks.nights))
    return [position for position in own if marks.is_whole[position]][-OF_LATE:]


def _seconds_on(night: Night, file: str) -> float:
    return sum(run.info.files[file].seconds for run in night.runs if file in run.info.files)
