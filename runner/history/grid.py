"""The nights of all suites and families, side by side in shared columns."""

import itertools
from collections.abc import Sequence

from runner.history.marks import NOT_OWED
from runner.history.series import Series
from runner.model.nights import LONGEST_NIGHT, Night


class NightGrid:
    """A column holds at most one night of each series, and spans less than a day.

    So the jobs of one night share a column even across midnight, and two runs on one day do not.
    """

    def __init__(self, all_series: Sequence[Series]) -> None:
        self.starts: list[float] = []
        """When each column begins."""
        self._columns: dict[Night, int] = {}
        nights: list[Night] = []
        for series in all_series:
            nights += series.nights
        in_column: set[Night] = set()
        night_before = _night_before_each(all_series)
        for night in sorted(nights, key=lambda night: night.start):
            is_too_late = not self.starts or night.start - self.starts[-1] >= LONGEST_NIGHT
            if is_too_late or night_before.get(night) in in_column:
                self.starts.append(night.start)
                in_column.clear()
            in_column.add(night)
            self._columns[night] = len(self.starts) - 1

    def column_of(self, night: Night) -> int:
        return self._columns[night]

    def lined_up(self, nights: Sequence[Night], marks: str) -> str:
        """The marks of these nights, with one for each column."""
        by_column = [NOT_OWED] * len(self.starts)
        for night, mark in zip(nights, marks, strict=True):
            by_column[self._columns[night]] = mark
        return "".join(by_column)


def _night_before_each(all_series: Sequence[Series]) -> dict[Night, Night]:
    night_before = {}
    for series in all_series:
        nights = [*series.inherited[-1:], *series.nights]
        for earlier, later in itertools.pairwise(nights):
            night_before[later] = earlier
    return night_before
