"""The history by cause and by night: what each test's record amounts to, and why it failed."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from runner.history.marks import BAD, GOOD, MEANINGS, RECOVERED
from runner.history.reader import History, Series
from runner.history.timeline import RECENT, Timeline
from runner.judge.error_text import cause_label, same_cause
from runner.model.behaviour import Behaviour
from runner.model.messages import headline
from runner.model.nights import LONGEST_NIGHT, Night
from runner.model.records import FAILURES
from runner.model.runs import RunInfo

NO_NIGHT = " "
"""In marks that are lined up: the test's suite and family had no run that night."""


class Trend(str, Enum):
    """What a track record amounts to today. The most urgent comes first."""

    BROKE = "broke"
    FLAKY = "flaky"
    LOST = "lost"
    """The test failed when it last ran, and now it does not run. That is no recovery."""
    ALWAYS_FAILING = "always failing"
    FIXED = "fixed"
    PASSING = "passing"
    NOT_RUN = "not run"


def trend_of(record: Timeline) -> Trend:
    recent = set(record.marks[-RECENT:])
    has_passed, has_failed = (not recent.isdisjoint(marks + RECOVERED) for marks in (GOOD, BAD))
    match record.state():
        case Behaviour.FLAKY:
            return Trend.FLAKY
        case Behaviour.FAILING:
            return Trend.BROKE if has_passed else Trend.ALWAYS_FAILING
        case Behaviour.PASSING:
            return Trend.FIXED if has_failed else Trend.PASSING
        case Behaviour.NOT_RUN:
            last_failed = record.runs and record.runs[-1] in BAD
            return Trend.LOST if last_failed else Trend.NOT_RUN


class NightGrid:
    """The nights of all suites and families, side by side in shared columns.

    A column holds at most one night of each suite and family, and spans less than a day. So the
    jobs of one night share a column even across midnight, and two runs on one day do not.
    """

    def __init__(self, series: Sequence[Series]) -> None:
        self.starts: list[float] = []
        self._columns: dict[str, int] = {}
        present: set[Series] = set()
        nights = ((night.info, each) for each in series for night in each.nights)
        for info, each in sorted(nights, key=lambda pair: pair[0].start):
            if not present or each in present or info.start - self.starts[-1] >= LONGEST_NIGHT:
                self.starts.append(info.start)
                present.clear()
            present.add(each)
            self._columns[info.id] = len(self.starts) - 1

    def column_of(self, night: RunInfo) -> int:
        return self._columns[night.id]

    def lined_up(self, record: Timeline) -> str:
        """The record's marks, with one for each column."""
        marks = [NO_NIGHT] * len(self.starts)
        for night, mark in zip(record.nights, record.marks, strict=True):
            marks[self._columns[night.info.id]] = mark
        return "".join(marks)


@dataclass(frozen=True)
class PastCause:
    """The track records whose latest failures have one cause."""

    text: str
    records: list[Timeline]


def by_cause(history: History, records: Iterable[Timeline]) -> list[PastCause]:
    """Group records that have a failure. Causes and records keep the order that was given."""
    records = list(records)
    errors_on = functools.lru_cache(maxsize=256)(functools.partial(_errors_on, history))
    errors: dict[int, str] = {}
    for record in sorted(records, key=lambda record: record.key):  # The history is read by file.
        last = max(map(record.marks.rfind, BAD + RECOVERED))
        file = record.key.id.file
        said = errors_on(file, record.nights[last]).get(history.slots(file)[record.key])
        errors[id(record)] = said or MEANINGS[record.marks[last]]
    groups: dict[str, list[Timeline]] = {}
    for record in records:
        groups.setdefault(same_cause(errors[id(record)], record.key.id.op), []).append(record)
    return [
        PastCause(cause_label((errors[id(record)], record.key.id.op) for record in same), same)
        for same in groups.values()
    ]


def _errors_on(history: History, file: str, night: Night) -> dict[int, str]:
    """By slot, the first line of each test's last failure on that night."""
    return {
        slot: headline(attempt.message)
        for run in night.runs
        for slot, attempts in history.attempts(file, run).items()
        for attempt in attempts
        if attempt.outcome in FAILURES
    }
