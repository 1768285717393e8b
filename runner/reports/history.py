"""`history show`, for the terminal and as JSON."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from runner.history.marks import BAD, GOOD, MEANINGS, RECOVERED
from runner.history.overview import Overview
from runner.history.reader import History, Series
from runner.history.timeline import OF_LATE, RECENT, Timeline
from runner.history.trends import NO_NIGHT, NightGrid, PastCause, by_cause
from runner.model.behaviour import Behaviour
from runner.model.facts import family_label
from runner.model.nights import Night
from runner.model.runs import RunInfo, RunKind
from runner.support.console import Style, Styled, columns
from runner.support.text import count, duration, iso_time, one_line, some, without_folders

_MOST_ROWS = 20
_TEST_HEADERS = ("nights", "test", "where", "state", "since", "failed", "last good", "since build")
_WORST_FIRST = "".join(dict.fromkeys(BAD + RECOVERED + GOOD + "".join(MEANINGS) + NO_NIGHT))


@dataclass(frozen=True)
class FileListing:
    """A table about files. Each row starts with the file, and with where it ran."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


def records_as_text(records: Sequence[Timeline], series: Sequence[Series]) -> Iterator[str]:
    """One test's past, with a row for each suite, variant and family."""
    grid = NightGrid(series)
    rows = [
        (
            _strip([record], grid).replace(NO_NIGHT, "-"),
            str(record.key),
            where(record.since.info, series),
            record.state().value,
            time_of(record.since.start),
            f"{record.failures} of {len(record.runs)}",
            (record.last_good and str(record.last_good.build)) or "-",
            str(record.since.build) or "-",
        )
        for record in records
    ]
    yield Styled(f"Track record ({len(records):,})", Style.HEADING)
    yield from filter(None, [columns(rows, _TEST_HEADERS)])
    yield from ("", *_legend(row[0] for row in rows))


def overview_as_text(history: History, found: Overview) -> Iterator[str]:
    """What has changed lately, with the tests gathered by the cause of their failure."""
    grid, strips = NightGrid(found.series), []
    lists = {"Broke": found.broke, "Fixed": found.fixed, "Flakiest": found.flaky}
    for title, records in ((title, records) for title, records in lists.items() if records):
        causes = by_cause(history, records)
        yield Styled(f"{title} ({len(records):,}, {count(len(causes), 'cause')})", Style.HEADING)
        for cause in causes[:_MOST_ROWS]:
            strips.append(_strip(cause.records, grid).replace(NO_NIGHT, "-"))
            yield from _cause(cause, strips[-1], found.series)
        yield from _the_rest(len(causes))
    for listing in (listing for listing in of_files(found) if listing.rows):
        yield Styled(f"{listing.title} ({len(listing.rows):,})", Style.HEADING)
        yield columns(listing.rows[:_MOST_ROWS], listing.headers)
        yield from _the_rest(len(listing.rows))
    for each in found.series:
        yield Styled(f"{each.suite} {each.family}", Style.HEADING)
        totals = [
            (
                time_of(night.info.start),
                str(night.build),
                *map(_figure, _totals(history, night).values()),
            )
            for night in each.nights[-OF_LATE:]
        ]
        yield from (columns(totals, ("night", "build", "ran", "failed", "listed")), "")
    yield from _legend(strips)


def of_files(found: Overview) -> list[FileListing]:
    jumps = [
        (
            jump.file,
            where(jump.night, found.series),
            time_of(jump.night.start),
            f"{jump.before:,} to {jump.after:,}",
            f"{jump.gone:,}",
            f"{jump.new:,}",
        )
        for jump in found.jumps
    ]
    slower = [
        (slow.file, where(slow.night, found.series), duration(slow.usual), duration(slow.seconds))
        for slow in found.slower
    ]
    headers = ("file", "where", "night", "ran", "gone", "new")
    return [
        FileListing("Files that gained or lost tests", headers, jumps),
        FileListing("Files that slowed down", ("file", "where", "usually", "now"), slower),
    ]


def as_json(history: History, found: Overview) -> dict[str, object]:
    def at(info: RunInfo) -> dict[str, object]:
        return {"suite": info.suite, "family": info.family_name, "time": iso_time(info.start)}

    nights = (night for series in found.series for night in series.nights)
    return {
        "version": 1,
        "broke": [record.as_json() for record in found.broke],
        "fixed": [record.as_json() for record in found.fixed],
        "flaky": [record.as_json() for record in found.flaky],
        "jumps": [
            {"file": j.file, **at(j.night), "before": j.before, "gone": j.gone, "new": j.new}
            for j in found.jumps
        ],
        "slower": [
            {"file": s.file, **at(s.night), "usual": s.usual, "seconds": s.seconds}
            for s in found.slower
        ],
        "nights": [{**at(n.info), "build": str(n.build), **_totals(history, n)} for n in nights],
    }


def where(info: RunInfo, series: Sequence[Series]) -> str:
    """A night's suite, and those facts of its family in which the families differ."""
    everyone = [each.nights[-1].info.facts for each in series]
    return f"{info.suite} {family_label(info.facts, everyone)}".strip()


def time_of(seconds: float) -> str:
    return iso_time(seconds)[:16].replace("T", " ")


def _cause(cause: PastCause, strip: str, series: Sequence[Series]) -> Iterator[str]:
    """Three lines: the cause, its first test, and since when that test has been in its state."""
    first, indent = cause.records[0], " " * (len(strip) + 11)
    text = one_line(without_folders(cause.text), 160)
    yield Styled(f"  {strip} {len(cause.records):>5,} x {text}", Style.HEADING)
    latest = {record.nights[-1]: record.nights[-1].info for record in cause.records}
    places = sorted(where(info, series) for info in latest.values())
    others = len({record.key for record in cause.records}) - 1
    more = f"   and {others:,} more" if others else ""
    yield f"{indent}{one_line(str(first.key))}{more}   in {some(places)}"
    is_fixed = first.state() is Behaviour.PASSING
    builds = {"last good": None if is_fixed else first.last_good, "since build": first.since}
    known = [f"{name} {n.build}" for name, n in builds.items() if n and str(n.build)]
    yield Styled(indent + "   ".join([str(first), *known]), Style.FAINT)


def _strip(records: Sequence[Timeline], grid: NightGrid) -> str:
    """For each recent night, the worst mark that any of these records has."""
    unlike = {(record.nights[-1], record.marks): record for record in records}.values()
    nights = zip(*(grid.lined_up(record)[-RECENT:] for record in unlike), strict=True)
    return "".join(min(marks, key=_WORST_FIRST.index) for marks in nights)


def _totals(history: History, night: Night) -> dict[str, int | None]:
    """Plain JUnit is added without a table, so nobody knows how many results a table listed."""
    is_known = night.info.kind is not RunKind.JUNIT
    totals = history.totals(night)
    return {**totals, "listed": totals["listed"] if is_known else None}


def _figure(number: int | None) -> str:
    return "unknown" if number is None else f"{number:,}"


def _the_rest(total: int) -> Iterator[str]:
    if total > _MOST_ROWS:
        yield f"and {total - _MOST_ROWS:,} more, which --html and --format json list"
    yield ""


def _legend(strips: Iterable[str]) -> Iterator[str]:
    used = set("".join(strips))
    meanings = {**MEANINGS, "-": "no run that night"}
    if used:
        legend = "; ".join(f"{mark} {text}" for mark, text in meanings.items() if mark in used)
        yield Styled(f"Nights, the oldest first: {legend}", Style.FAINT)
