"""The history's page: a row for each test on each suite and family, with a mark for each night."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from runner.history.marks import BAD, GOOD, MEANINGS, NO_RESULT, RAN, RECOVERED
from runner.history.overview import Overview
from runner.history.reader import History, Series
from runner.history.timeline import RECENT, Timeline
from runner.history.trends import NO_NIGHT, NightGrid, Trend, by_cause, trend_of
from runner.model.facts import family_label
from runner.model.ids import ResultKey, TestId
from runner.reports import history as listings
from runner.reports.html.document import Column, render
from runner.support.text import count, one_line, without_folders

MOST_NIGHTS = 90
_LOST = "L"
_FAILED_THEN_DID_NOT_RUN = re.compile(rf"(?<=[{BAD}])[^{RAN}]+")
_WITHOUT_A_CAUSE = (Trend.PASSING, Trend.NOT_RUN)


class _Record(Struct, frozen=True, gc=False):
    """What all tests of one suite and family have in common, if their nights went alike."""

    series: int
    marks: str
    """One for each of the page's nights."""
    trend: Trend
    summary: str
    since: str
    since_build: str
    last_good: str
    cause: str = ""


def page(history: History, found: Overview, search: str = "") -> str:
    """With `search`, the page opens on the tests that match it."""
    grid = NightGrid(history.series)
    first = max(len(grid.starts) - MOST_NIGHTS, 0)
    series = [each for each in history.series if grid.column_of(each.nights[-1].info) >= first]
    rows = _Rows(history, series, grid, first)
    for file in history.files:
        rows.add_file(file)
    nights = [listings.time_of(start) for start in grid.starts[first:]]
    data = {
        "nights": nights,
        "series": [_series(each, series, grid, first) for each in series],
        "meanings": {**MEANINGS, _LOST: "did not run, and failed when it last did"},
        "kinds": {"passed": GOOD, "failed": BAD, "mixed": RECOVERED, "lost": _LOST},
        "recent": RECENT,
        "search": search,
        "files": listings.of_files(found),
    }
    span = f"{nights[0][:10]} to {nights[-1][:10]}" if nights else ""
    of_all = f", the latest of {len(grid.starts):,}" if first else ""
    facts = [count(len(nights), "night") + of_all, span, "Times are UTC"]
    summary = "\n".join(listings.overview_as_text(history, found))
    columns: dict[str, Column[Any]] = {"test": rows.tests, "record": rows.records()}
    return render("history", columns, data, facts=facts, summary=summary)


def _series(each: Series, all_: Sequence[Series], grid: NightGrid, first: int) -> dict[str, object]:
    latest = each.nights[-1].info
    machines = [other.nights[-1].info.facts.updated({"torch": ""}) for other in all_]
    nights: list[dict[str, object] | None] = [None] * len(grid.starts)
    for night in each.nights:
        coverage = night.coverage
        nights[grid.column_of(night.info)] = {
            "build": str(night.build),
            "partial": bool(coverage.narrowed_by or coverage.absent_shards),
        }
    return {
        "suite": each.suite,
        "family": family_label(latest.facts.updated({"torch": ""}), machines),
        "release": latest.facts.release,
        "where": listings.where(latest, all_),
        "nights": nights[first:],
    }


class _Rows:
    """Gathers the page's two columns. Most tests share their marks, so each is judged only once."""

    def __init__(self, history: History, series: list[Series], grid: NightGrid, first: int) -> None:
        self._history, self._series, self._grid, self._first = history, series, grid, first
        self._nights = [each.nights for each in series]
        self.tests: Column[str] = Column([], [])
        self._records: Column[_Record] = Column([], [])
        self._codes: dict[tuple[int, str], int] = {}
        self._failing: list[tuple[int, Timeline]] = []

    def add_file(self, file: str) -> None:
        slots = self._history.slots(file)
        by_series = [self._marks_by_slot(file, each, len(slots)) for each in self._series]
        for key, slot in slots.items():
            rows_before = len(self.tests.codes)
            for number, by_slot in enumerate(by_series):
                if (marks := by_slot[slot]).strip(NO_RESULT):
                    self._add(key, number, marks)
            if len(self.tests.codes) > rows_before:
                self.tests.values.append(str(key))

    def records(self) -> Column[_Record]:
        """The finished column, in which each row that has failed has its cause."""
        values, codes = list(self._records.values), list(self._records.codes)
        row_of = {id(record): row for row, record in self._failing}
        for cause in by_cause(self._history, (record for _, record in self._failing)):
            text = one_line(without_folders(cause.text), 400)
            with_cause: dict[int, int] = {}
            for row in (row_of[id(record)] for record in cause.records):
                if codes[row] not in with_cause:
                    with_cause[codes[row]] = len(values)
                    values.append(replace(values[codes[row]], cause=text))
                codes[row] = with_cause[codes[row]]
        return Column(values, codes)

    def _marks_by_slot(self, file: str, series: Series, slots: int) -> list[str]:
        rows = self._history.marks_by_night(file, series.nights)
        table = "".join(row.ljust(slots, NO_RESULT) for row in rows)
        return [table[slot::slots] for slot in range(slots)]

    def _add(self, key: ResultKey, series: int, marks: str) -> None:
        code = self._codes.get((series, marks))
        if code is None:
            code = self._codes[series, marks] = len(self._records.values)
            self._records.values.append(self._record(series, marks))
        trend = self._records.values[code].trend
        if key.id.is_file and trend in _WITHOUT_A_CAUSE:
            return  # A file's own result is no test. It matters only if the file failed.
        if trend not in _WITHOUT_A_CAUSE:
            record = Timeline(key, self._nights[series], marks)
            self._failing.append((len(self.tests.codes), record))
        self.tests.codes.append(len(self.tests.values))
        self._records.codes.append(code)

    def _record(self, series: int, marks: str) -> _Record:
        record = Timeline(ResultKey(TestId("")), self._nights[series], marks)
        shown = _FAILED_THEN_DID_NOT_RUN.sub(_as_lost, self._grid.lined_up(record)[self._first :])
        trend, good = trend_of(record), record.last_passed
        if trend is Trend.LOST and _LOST not in shown:
            trend = Trend.NOT_RUN  # Its last failure is older than the page's first night.
        return _Record(
            series,
            shown,
            trend,
            str(record),
            listings.time_of(record.since.start),
            str(record.since.build),
            f"{listings.time_of(good.start)}  {good.build}".strip() if good else "",
        )


def _as_lost(gap: re.Match[str]) -> str:
    return "".join(mark if mark == NO_NIGHT else _LOST for mark in gap[0])
