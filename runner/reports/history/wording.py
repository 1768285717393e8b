"""The words and figures that the terminal and the page have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.history.overview import Overview
from runner.history.rates import NightTotals, to_compare
from runner.history.series import Series
from runner.history.timeline import RECENT
from runner.history.trends import Trend
from runner.model.nights import Night
from runner.support.text import duration, iso_time, one_line, without_folders

HEADINGS = {
    Trend.BROKE: "Broke",
    Trend.NEWLY_FAILING: "Newly failing",
    Trend.FLAKY: "Flaky",
    Trend.LOST: "Lost while failing",
    Trend.ALWAYS_FAILING: "Fails every night",
    Trend.FIXED: "Fixed",
}
EXPLANATIONS = {
    Trend.BROKE: f"failing now, and passed in the last {RECENT} nights",
    Trend.NEWLY_FAILING: "new or no longer skipped, and failing",
    Trend.FLAKY: "failed, passed and failed again, or did both in one run",
    Trend.LOST: f"failed in the last {RECENT} nights, and not run since",
    Trend.ALWAYS_FAILING: f"no pass in the last {RECENT} nights",
    Trend.FIXED: f"passing now, and failed in the last {RECENT} nights",
}
NIGHT_HEADERS = ("night", "build", "pass rate", "passed", "failed", "lost", "listed")
_LONGEST_ERROR = 400


@dataclass(frozen=True)
class FileListing:
    """A table about files. Each row starts with the file, and with where it ran."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Standing:
    """How a series stands, as in `94.90%`, `335 of 353 tests`, `down 4.25 points since ...`."""

    rate: str
    fraction: str
    remarks: list[str]


def time_of(seconds: float) -> str:
    return iso_time(seconds)[:16].replace("T", " ")


def night_and_build(night: Night | None) -> str:
    return one_line(f"{time_of(night.start)}  {night.build}".strip()) if night else ""


def shortened(error: str, limit: int = _LONGEST_ERROR) -> str:
    return one_line(without_folders(error), limit)


def night_row(totals: NightTotals) -> list[str]:
    """The cells under `NIGHT_HEADERS`."""
    rate = _rate(totals) + (" (partial)" if totals.is_partial else "")
    tests = [f"{number:,}" for number in (totals.passed, totals.failed, totals.lost)]
    listed = "unknown" if totals.listed is None else f"{totals.listed:,}"
    return [time_of(totals.night.start), str(totals.night.build), rate, *tests, listed]


def standing_of(series: Series, totals: Sequence[NightTotals]) -> Standing:
    nights = to_compare(totals) or totals[-1:]
    then, now = nights[0], nights[-1]
    remarks = [f"on {_day(now)}"]
    if now is not then and now.pass_rate is not None and then.pass_rate is not None:
        points = now.pass_rate - then.pass_rate
        remarks.append(f"{_change_in_rate(points)} since {_day(then)}")
    if now.is_partial:
        remarks.append("a partial run")
    if not series.is_current:
        remarks.append("retired")
    return Standing(_rate(now), f"{now.passed:,} of {now.counted:,} tests", remarks)


def file_listings(overview: Overview) -> list[FileListing]:
    jumps = []
    for jump in overview.jumps:
        place = [jump.file, jump.series.name_among(overview.series), time_of(jump.night.start)]
        ran = f"{jump.before:,} to {jump.after:,}"
        jumps.append([*place, ran, f"{jump.gone:,}", f"{jump.new:,}"])
    slowdowns = []
    for slowdown in overview.slowdowns:
        place = [slowdown.file, slowdown.series.name_among(overview.series)]
        slowdowns.append([*place, duration(slowdown.usual), duration(slowdown.seconds)])
    jump_headers = ("file", "where", "night", "tests that ran", "gone", "new")
    return [
        FileListing("Files that gained or lost tests", jump_headers, jumps),
        FileListing("Files that slowed down", ("file", "where", "usually", "now"), slowdowns),
    ]


def _rate(totals: NightTotals) -> str:
    return "no rate" if totals.pass_rate is None else f"{totals.pass_rate:.2f}%"


def _change_in_rate(points: float) -> str:
    if not points:
        return "level"
    return f"up {points:.2f} points" if points > 0 else f"down {-points:.2f} points"


def _day(totals: NightTotals) -> str:
    return iso_time(totals.night.start)[:10]
