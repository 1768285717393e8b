"""`history show`: its tables, for the terminal, as JSON, and as one page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.judge.findings import family_label
from runner.judge.overview import Overview
from runner.judge.track_record import OF_LATE, RECENT, TrackRecord, iso_time
from runner.model.records import RunInfo
from runner.store.history.marks import BAD, GOOD, MEANINGS, RECOVERED
from runner.store.history.reader import Series
from runner.support.console import Style, Styled, columns
from runner.support.text import duration

_MOST_ROWS, _MOST_ROWS_ON_A_PAGE = 20, 300
_TOTALS = {"ran": "Tests that ran", "failed": "Tests that failed", "listed": "Listed in the table"}
_TEST_HEADERS = ("test", "where", "state", "since", "failed", "last good", "since build")
_CHART = (30, 290, 10, 80)  # left, right, top, bottom


@dataclass(frozen=True)
class HistoryTable:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: int
    records: Sequence[TrackRecord] = ()
    """For rows of tests, which get a strip of their nights."""


def of_tests(title: str, records: Sequence[TrackRecord], series: Sequence[Series]) -> HistoryTable:
    shown = records[:_MOST_ROWS_ON_A_PAGE]
    rows = [
        (
            *(
                str(record.key),
                _where(record.since, series),
                record.state.value,
                _time(record.since),
            ),
            f"{record.failures} of {len(record.ran_on)}",
            *((record.last_good and record.last_good.build) or "-", record.since.build or "-"),
        )
        for record in shown
    ]
    return HistoryTable(title, _TEST_HEADERS, rows, len(records), shown)


def listings(overview: Overview) -> list[HistoryTable]:
    series = overview.series
    jumps = [
        (
            j.file,
            _where(j.night, series),
            _time(j.night),
            f"{j.before:,} to {j.after:,}",
            f"{j.gone:,}",
            f"{j.new:,}",
        )
        for j in overview.jumps
    ]
    slower = [
        (s.file, _where(s.night, series), duration(s.usual), duration(s.seconds))
        for s in overview.slower
    ]
    return [
        of_tests("Broke", overview.broke, series),
        of_tests("Fixed", overview.fixed, series),
        of_tests("Flakiest", overview.flaky, series),
        HistoryTable(
            "Files whose tests jumped",
            ("file", "where", "night", "ran", "gone", "new"),
            jumps,
            len(jumps),
        ),
        HistoryTable(
            "Files that slowed down", ("file", "where", "usually", "now"), slower, len(slower)
        ),
    ]


def as_text(found: Sequence[HistoryTable], series: Sequence[Series]) -> Iterator[str]:
    for listing in (listing for listing in found if listing.total):
        yield Styled(f"{listing.title} ({listing.total:,})", Style.HEADING)
        rows, headers = listing.rows[:_MOST_ROWS], listing.headers
        if listing.records:
            pairs = zip(listing.records, rows, strict=False)
            rows, headers = [(r.marks[-RECENT:], *row) for r, row in pairs], ("nights", *headers)
        yield from filter(None, [columns(rows, headers)])
        if listing.total > len(rows):
            yield f"and {listing.total - len(rows):,} more, which --format json lists"
        yield ""
    for each in series:
        yield Styled(f"{each.suite} {each.family}", Style.HEADING)
        totals = [
            (_time(night.info), night.info.build, *(f"{n:,}" for n in night.totals.values()))
            for night in each.nights[-OF_LATE:]
        ]
        yield from (columns(totals, ("night", "build", *_TOTALS)), "")
    used = {mark for listing in found for record in listing.records for mark in record.marks}
    if used:
        legend = "; ".join(f"{mark} {text}" for mark, text in MEANINGS.items() if mark in used)
        yield Styled(f"Nights, the oldest first: {legend}", Style.FAINT)


def as_json(overview: Overview) -> dict[str, object]:
    def at(info: RunInfo) -> dict[str, object]:
        return {"suite": info.suite, "family": info.family_name, "time": iso_time(info.start)}

    nights = (night for series in overview.series for night in series.nights)
    return {
        "version": 1,
        "broke": [record.as_json() for record in overview.broke],
        "fixed": [record.as_json() for record in overview.fixed],
        "flaky": [record.as_json() for record in overview.flaky],
        "jumps": [
            {"file": j.file, **at(j.night), "before": j.before, "gone": j.gone, "new": j.new}
            for j in overview.jumps
        ],
        "slower": [
            {"file": s.file, **at(s.night), "usual": s.usual, "seconds": s.seconds}
            for s in overview.slower
        ],
        "nights": [{**at(n.info), "build": n.info.build, **n.totals} for n in nights],
    }


def as_page(found: Sequence[HistoryTable], series: Sequence[Series]) -> str:
    from runner.reports.html import render

    values = {"strip": _strip, "charts": _charts, "most_rows": _MOST_ROWS_ON_A_PAGE}
    return render("history.html", listings=found, series=series, **values)


def _strip(record: TrackRecord) -> Iterator[tuple[str, str]]:
    """The class and the title of each night."""
    kinds = dict.fromkeys(GOOD, "good") | dict.fromkeys(BAD, "bad") | {RECOVERED: "mixed"}
    for info, mark in list(zip(record.nights, record.marks, strict=True))[-RECENT:]:
        yield kinds.get(mark, ""), f"{_time(info)} {info.build}: {MEANINGS[mark]}"


def _charts(series: Series) -> Iterator[dict[str, object]]:
    left, right, top, bottom = _CHART
    for name, title in _TOTALS.items():
        values = [night.totals[name] for night in series.nights]
        low, high, step = min(values), max(values), (right - left) / max(len(values) - 1, 1)
        heights = [(value - low) / (high - low) if high > low else 0.5 for value in values]
        points = [
            (
                round(left + step * n, 1),
                round(bottom - (bottom - top) * heights[n], 1),
                f"{_time(night.info)}: {values[n]:,}",
            )
            for n, night in enumerate(series.nights)
        ]
        ends = [_time(series.nights[n].info) for n in (0, -1)]
        yield {
            "title": title,
            "now": values[-1],
            "low": low,
            "high": high,
            "points": points,
            "ends": ends,
        }


def _where(info: RunInfo, series: Sequence[Series]) -> str:
    everyone = [each.nights[-1].info.facts for each in series]
    return f"{info.suite} {family_label(info.facts, everyone)}".strip()


def _time(info: RunInfo) -> str:
    return iso_time(info.start)[:16].replace("T", " ")
