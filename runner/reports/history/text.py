"""`history show` in the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from runner.history.causes import SharedCause, count_tests
from runner.history.grid import NightGrid
from runner.history.marks import MEANINGS, overlaid
from runner.history.overview import Overview
from runner.history.past_of_test import PastOfTest
from runner.history.series import Series
from runner.history.timeline import OF_LATE, RECENT, Timeline
from runner.history.trends import Trend, with_lost_nights
from runner.model.records import Attempt
from runner.reports.history import wording
from runner.support.console import Style, Styled, columns
from runner.support.text import count, one_line, some

_MOST_ROWS = 20
_MOST_OLD_CAUSES = 3
_LONGEST_ERROR = 160


class _Strips:
    """Draws rows such as `PPPFFFF`, and remembers their marks for the legend."""

    def __init__(self, all_series: Sequence[Series]) -> None:
        self._grid = NightGrid(all_series)
        self._used: set[str] = set()

    def draw(self, timelines: Iterable[Timeline]) -> str:
        """For each recent night, the worst mark that any of the timelines has."""
        distinct = {(timeline.nights[-1], timeline.marks): timeline for timeline in timelines}
        rows = []
        for timeline in distinct.values():
            marks = with_lost_nights(timeline.marks)
            rows.append(self._grid.lined_up(timeline.nights, marks)[-RECENT:])
        strip = overlaid(rows)
        self._used.update(strip)
        return strip

    def legend(self) -> Iterator[str]:
        if meanings := [f"{mark} {text}" for mark, text in MEANINGS.items() if mark in self._used]:
            yield Styled(f"Nights, the oldest first: {'; '.join(meanings)}", Style.FAINT)


def one_test_as_text(pasts: Sequence[PastOfTest], all_series: Sequence[Series]) -> Iterator[str]:
    """A few lines for each suite, variant and family."""
    strips = _Strips(all_series)
    for past in pasts:
        timeline, series = past.timeline, past.series
        place = series.name_among(all_series) + ("" if series.is_current else " (retired)")
        yield Styled(one_line(f"{timeline.key}   in {place}", 1000), Style.HEADING)
        yield f"  {strips.draw([timeline])}   {timeline}"
        facts = [
            ("since:", wording.night_and_build(timeline.since)),
            ("last passed:", wording.night_and_build(timeline.last_passed)),
            ("last error:", wording.shortened(past.last_error, _LONGEST_ERROR)),
        ]
        for night, attempt in past.set_aside[-OF_LATE:]:
            facts.append(
                ("set aside:", f"{wording.time_of(night.start)}  {_why_set_aside(attempt)}")
            )
        yield from (f"  {name:<13}{text}" for name, text in facts if text)
        yield ""
    yield from strips.legend()


def overview_as_text(overview: Overview) -> Iterator[str]:
    """What has changed lately, with the tests gathered by the cause of their failure."""
    strips = _Strips(overview.series)
    for group in overview.groups:
        if group.cases:
            amounts = f"{count(group.tests, 'test')}, {count(len(group.causes), 'cause')}"
            yield Styled(f"{wording.HEADINGS[group.trend]} ({amounts})", Style.HEADING)
            most = _MOST_OLD_CAUSES if group.trend is Trend.ALWAYS_FAILING else _MOST_ROWS
            for cause in group.causes[:most]:
                yield from _cause(cause, strips, overview.series)
            yield from _the_rest(len(group.causes) - most, "cause")
    for listing in wording.file_listings(overview):
        if listing.rows:
            yield Styled(listing.title, Style.HEADING)
            yield columns(listing.rows[:_MOST_ROWS], listing.headers)
            yield from _the_rest(len(listing.rows) - _MOST_ROWS, "row")
    for series, totals in overview.totals.items():
        standing = wording.standing_of(series, totals)
        passing = f"{standing.fraction} pass {', '.join(standing.remarks)}"
        yield Styled(f"{series.suite} {series.family}: {passing}", Style.HEADING)
        if series.is_current:
            yield columns(map(wording.night_row, totals[-OF_LATE:]), wording.NIGHT_HEADERS)
        yield ""
    yield from strips.legend()


def _cause(cause: SharedCause, strips: _Strips, all_series: Sequence[Series]) -> Iterator[str]:
    """Three lines: the cause, its first test, and what that test does."""
    strip = strips.draw(case.timeline for case in cause.cases)
    tests, first = count_tests(cause.cases), cause.cases[0].timeline
    label = wording.shortened(cause.label, _LONGEST_ERROR)
    yield Styled(f"  {strip} {tests:>5,} x {label}", Style.HEADING)
    indent = " " * (len(strip) + 11)
    places = sorted(
        series.name_among(all_series) for series in {case.series for case in cause.cases}
    )
    others = f"   and {tests - 1:,} more" if tests > 1 else ""
    yield f"{indent}{one_line(str(first.key))}{others}   in {some(places)}"
    yield Styled(f"{indent}{first}", Style.FAINT)


def _why_set_aside(attempt: Attempt) -> str:
    """Such as `crash (SIGKILL), beside other workers (memory)`."""
    what = wording.shortened(attempt.message, _LONGEST_ERROR)
    outcome = (attempt.observed or attempt.outcome).value
    why = attempt.interference.value.replace("_", " ") if attempt.interference else "unknown"
    return f"{what or outcome}, beside other workers ({why})"


def _the_rest(hidden: int, noun: str) -> Iterator[str]:
    if hidden > 0:
        yield f"and {count(hidden, f'more {noun}')}, which --html and --format json list"
    yield ""
