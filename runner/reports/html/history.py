"""The history's page: a row for each test in each series, with a mark for each night.

Every state, date and rate is worked out here. The page's scripts only filter and draw.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from runner.history.causes import Case
from runner.history.file_marks import FileMarks
from runner.history.grid import NightGrid
from runner.history.marks import (
    GOOD,
    LOST,
    MEANINGS,
    NO_RESULT,
    NOT_OWED,
    RECOVERED,
    UNEXPECTED_FAILURES,
)
from runner.history.overview import Overview
from runner.history.rates import NightTotals
from runner.history.reader import History
from runner.history.series import Series
from runner.history.timeline import Timeline
from runner.history.trends import Trend, trend_of, with_lost_nights
from runner.model.facts import family_label
from runner.model.ids import ResultKey
from runner.reports.history import wording
from runner.reports.history.text import overview_as_text
from runner.reports.html.document import Column, render
from runner.support.text import count

MOST_NIGHTS = 90
_KINDS = {"passed": GOOD, "failed": UNEXPECTED_FAILURES, "mixed": RECOVERED, "lost": LOST}


class _Record(Struct, frozen=True, gc=False, omit_defaults=True):
    """What the tests of one series have in common, if their nights went alike.

    The page's records are in the order of the overview, which has the most urgent first.
    """

    series: int
    marks: str
    """One for each of the page's nights."""
    trend: Trend
    summary: str
    since: str
    last_passed: str
    cause: int | None = None
    """A position in the page's `causes`."""
    error: str = ""


def page(history: History, overview: Overview, search: str = "") -> str:
    """With `search`, the page opens on the tests that match it."""
    frame = _Frame(history.series)
    rows = _RowBuilder(history, overview, frame)
    for file in history.files:
        rows.add_file(file)
    nights = [wording.time_of(start) for start in frame.grid.starts[frame.first_column :]]
    data = {
        "nights": nights,
        "series": [frame.describe(series, overview.totals[series]) for series in frame.series],
        "causes": rows.causes,
        "trends": {trend.value: _heading(trend) for trend in Trend},
        "meanings": {mark: text for mark, text in MEANINGS.items() if mark != NOT_OWED},
        "kinds": _KINDS,
        "night_headers": wording.NIGHT_HEADERS,
        "search": search,
        "files": wording.file_listings(overview),
    }
    span = f"{nights[0][:10]} to {nights[-1][:10]}" if nights else ""
    of_all = f", the latest of {len(frame.grid.starts):,}" if frame.first_column else ""
    facts = [count(len(nights), "night") + of_all, span, "Times are UTC"]
    summary = "\n".join(overview_as_text(overview))
    columns: dict[str, Column[Any]] = {"test": rows.tests, "record": rows.records}
    return render("history", columns, data, facts=facts, summary=summary)


def _heading(trend: Trend) -> dict[str, str | None]:
    return {"heading": wording.HEADINGS.get(trend), "meaning": wording.EXPLANATIONS.get(trend)}


class _Frame:
    """The nights and the series that the page has room for."""

    def __init__(self, all_series: Sequence[Series]) -> None:
        self._all_series = all_series
        self.grid = NightGrid(all_series)
        self.first_column = max(len(self.grid.starts) - MOST_NIGHTS, 0)
        self.series = [
            series
            for series in all_series
            if series.is_current or self.grid.column_of(series.nights[-1]) >= self.first_column
        ]

    def marks_of(self, timeline: Timeline) -> str:
        marks = self.grid.lined_up(timeline.nights, with_lost_nights(timeline.marks))
        return marks[self.first_column :]

    def describe(self, series: Series, totals: Sequence[NightTotals]) -> dict[str, object]:
        """`builds` and `totals` have an item for each of the page's nights."""
        builds = [""] * len(self.grid.starts)
        for night in (*series.inherited, *series.nights):
            builds[self.grid.column_of(night)] = str(night.build)
        by_column: list[object] = [None] * len(self.grid.starts)
        for night_totals in totals:
            by_column[self.grid.column_of(night_totals.night)] = _totals(night_totals)
        machines = [other.latest.facts.updated({"torch": ""}) for other in self._all_series]
        return {
            "suite": series.suite,
            "family": family_label(series.latest.facts.updated({"torch": ""}), machines),
            "release": series.latest.facts.release,
            "where": series.name_among(self._all_series),
            "is_current": series.is_current,
            "standing": wording.standing_of(series, totals),
            "builds": builds[self.first_column :],
            "totals": by_column[self.first_column :],
        }


def _totals(totals: NightTotals) -> dict[str, object]:
    return {
        "rate": totals.pass_rate,
        "passed": totals.passed,
        "failed": totals.failed,
        "lost": totals.lost,
        "cells": wording.night_row(totals),
    }


class _RowBuilder:
    """Gathers the page's two columns. Most tests share their marks, so each is judged only once."""

    def __init__(self, history: History, overview: Overview, frame: _Frame) -> None:
        self._history, self._frame = history, frame
        self.tests: Column[str] = Column([], [])
        self.records: Column[_Record] = Column([], [])
        self.causes: list[str] = []
        self._codes: dict[tuple[object, ...], int] = {}
        """The code of each record, by all that goes into it."""
        self._with_a_cause: dict[ResultKey, dict[Series, int]] = {}
        """The codes of the tests that the overview lists."""
        for group in overview.groups:
            for cause in group.causes:
                self._add_cause(cause.label, cause.cases)

    def add_file(self, file: str) -> None:
        by_series = {}
        for series in self._frame.series:
            if (marks := FileMarks.of(self._history, file, series)).width:
                by_series[series] = marks
        for key, slot in self._history.slots(file).items():
            with_a_cause = self._with_a_cause.get(key, {})
            rows_before = len(self.tests.codes)
            for series, marks in by_series.items():
                code = with_a_cause.get(series)
                # A file's own result is no test. It matters only if the file has failed.
                if code is None and slot != marks.own_slot:
                    code = self._code_without_a_cause(series, marks, slot)
                if code is not None:
                    self.tests.codes.append(len(self.tests.values))
                    self.records.codes.append(code)
            if len(self.tests.codes) > rows_before:
                self.tests.values.append(str(key))

    def _add_cause(self, label: str, cases: Sequence[Case]) -> None:
        position = len(self.causes)
        self.causes.append(wording.shortened(label))
        for case in cases:
            alike = (case.series, case.timeline.marks, position, case.error)
            if alike not in self._codes:
                self._codes[alike] = self._add(case.series, case.timeline, position, case.error)
            self._with_a_cause.setdefault(case.timeline.key, {})[case.series] = self._codes[alike]

    def _code_without_a_cause(self, series: Series, marks: FileMarks, slot: int) -> int | None:
        """None for a test that the series has never had."""
        own_marks = marks.marks_at(slot)
        code = self._codes.get((series, own_marks))
        if code is None and own_marks.strip(NO_RESULT + NOT_OWED):
            code = self._codes[series, own_marks] = self._add(series, marks.timeline_at(slot))
        return code

    def _add(
        self, series: Series, timeline: Timeline, cause: int | None = None, error: str = ""
    ) -> int:
        """Add a record, and return its code."""
        code = len(self.records.values)
        record = _Record(
            self._frame.series.index(series),
            self._frame.marks_of(timeline),
            trend_of(timeline) if series.is_current else Trend.RETIRED,
            str(timeline),
            wording.night_and_build(timeline.since),
            wording.night_and_build(timeline.last_passed),
            cause,
            wording.shortened(error),
        )
        self.records.values.append(record)
        return code
