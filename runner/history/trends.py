"""Under which heading a timeline belongs in the morning's overview."""

import functools
from enum import Enum

from runner.history.marks import (
    BAD,
    EXPECTED_FAILURE,
    GOOD,
    LOST,
    NOT_OWED,
    RAN,
    RECOVERED,
    UNEXPECTED_FAILURES,
    count_marks,
)
from runner.history.timeline import RECENT, Timeline
from runner.model.behaviour import Behaviour


class Trend(str, Enum):
    """A timeline's state, told apart by its recent past. The most urgent comes first."""

    BROKE = "broke"
    NEWLY_FAILING = "newly failing"
    FLAKY = "flaky"
    LOST = "lost"
    ALWAYS_FAILING = "always failing"
    FIXED = "fixed"
    PASSING = "passing"
    EXPECTED_FAILURE = "expected to fail"
    """By PyTorch, and not by the table."""
    NOT_RUN = "not run"
    RETIRED = "retired"
    """Its family no longer runs, so whatever the test did there is no news."""


WITH_A_CAUSE = (
    Trend.BROKE,
    Trend.NEWLY_FAILING,
    Trend.FLAKY,
    Trend.LOST,
    Trend.ALWAYS_FAILING,
    Trend.FIXED,
)


def trend_of(timeline: Timeline) -> Trend:
    recent = timeline.marks.replace(NOT_OWED, "")[-RECENT:]
    match timeline.state():
        case Behaviour.FLAKY:
            return Trend.FLAKY
        case Behaviour.FAILING:
            return _trend_of_failing(recent)
        case Behaviour.PASSING:
            return Trend.FIXED if count_marks(recent, BAD + RECOVERED) else Trend.PASSING
        case Behaviour.NOT_RUN:
            return Trend.LOST if with_lost_nights(recent).endswith(LOST) else Trend.NOT_RUN


def _trend_of_failing(recent: str) -> Trend:
    """A test that has not passed of late is newly failing, until it has failed on most nights."""
    if recent.endswith(EXPECTED_FAILURE):
        return Trend.EXPECTED_FAILURE
    if count_marks(recent, GOOD + RECOVERED):
        return Trend.BROKE
    failures = count_marks(recent, UNEXPECTED_FAILURES)
    is_usual = failures > 1 and failures > len(recent) / 2
    return Trend.ALWAYS_FAILING if is_usual else Trend.NEWLY_FAILING


@functools.lru_cache(maxsize=4096)
def with_lost_nights(marks: str) -> str:
    """The marks, with `LOST` for each night on which a test that failed recently did not run.

    Skipping or losing a failing test is no recovery.
    """
    shown = []
    nights_left = 0
    for mark in marks:
        if mark in RAN:
            nights_left = RECENT - 1 if mark in UNEXPECTED_FAILURES else 0
        elif mark != NOT_OWED and nights_left:
            nights_left -= 1
            shown.append(LOST)
            continue
        shown.append(mark)
    return "".join(shown)
