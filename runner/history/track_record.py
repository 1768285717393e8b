"""What the history says of one test: its state, since when, and how often it fails."""

import datetime
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from runner.history.marks import BAD, GOOD, NO_RESULT, RAN, RECOVERED, mark_of
from runner.history.reader import History, Series
from runner.model.behaviour import Behaviour, classify
from runner.model.coverage import Coverage
from runner.model.facts import nearest_earlier
from runner.model.ids import ResultKey, TestId
from runner.model.nights import Night
from runner.model.records import Record
from runner.model.runs import Run, RunInfo
from runner.store.plain_junit import JUNIT_SUITE

OF_LATE = 10
"""How many of a test's latest runs decide whether it is flaky."""
RECENT = 30
"""How many of a test's latest runs are counted in "failed 3 of the last 30"."""

_TIMED = 3  # How many nights give the times of the files.
_OFF = BAD + RECOVERED


@dataclass(frozen=True)
class TrackRecord:
    """One test under one variant, in one suite, on one family of machines."""

    key: ResultKey
    nights: Sequence[RunInfo]
    marks: str
    """One for each night."""

    @functools.cached_property
    def ran_on(self) -> list[int]:
        return [night for night, mark in enumerate(self.marks) if mark in RAN]

    @property
    def failures(self) -> int:
        return sum(map(self.marks.count, _OFF))

    @functools.cached_property
    def state(self) -> Behaviour:
        if self.marks[-1] not in RAN:
            return Behaviour.NOT_RUN
        # A test that broke, or broke and was fixed, is not flaky. One that broke again is.
        latest = [self.marks[night] for night in self.ran_on[-OF_LATE:]]
        spells = [passed for passed, _ in itertools.groupby(mark in GOOD for mark in latest)]
        if RECOVERED in latest:
            return Behaviour.FLAKY
        return classify(spells if spells.count(False) > 1 else spells[-1:])

    @functools.cached_property
    def first_night(self) -> int:
        """The night on which today's state began. A night with no result does not end a state."""
        if self.state is Behaviour.NOT_RUN:
            return self.ran_on[-1] + 1 if self.ran_on else 0
        if self.state is Behaviour.FLAKY:
            return next(night for night in self.ran_on[-OF_LATE:] if self.marks[night] in _OFF)
        alike = GOOD if self.state is Behaviour.PASSING else BAD
        last_other = max((n for n in self.ran_on if self.marks[n] not in alike), default=-1)
        return next(night for night in self.ran_on if night > last_other)

    @property
    def since(self) -> RunInfo:
        return self.nights[self.first_night]

    @property
    def last_good(self) -> RunInfo | None:
        end = None if self.state is Behaviour.PASSING else self.first_night
        good = [night for night, mark in enumerate(self.marks[:end]) if mark in GOOD]
        return self.nights[good[-1]] if good else None

    def __str__(self) -> str:
        recent = [self.marks[night] for night in self.ran_on[-RECENT:]]
        often = f"failed {sum(mark in _OFF for mark in recent)} of the last {len(recent)}"
        return f"{self.state.value} since {iso_time(self.since.start)[:10]}, {often}"

    def as_json(self) -> dict[str, object]:
        latest = self.nights[-1]
        return {
            "id": self.key.id,
            "suite": latest.suite,
            "variant": self.key.variant,
            "family": latest.family_name,
            "state": self.state.value,
            "runs": len(self.ran_on),
            "failures": self.failures,
            "since": iso_time(self.since.start),
            "since_build": self.since.build_name or None,
            "last_good_build": (self.last_good and self.last_good.build_name) or None,
        }


def iso_time(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc).isoformat("T", "seconds")


def column(rows: Sequence[str], slot: int | None) -> str:
    """One test's mark on each night. `rows` has the marks of the test's whole file on each."""
    return "".join(NO_RESULT if slot is None else row[slot : slot + 1] or NO_RESULT for row in rows)


def track_records(history: History, test: TestId) -> Iterator[TrackRecord]:
    slots = {key: slot for key, slot in history.slots(test.file).items() if key.id == test}
    for series in history.series:
        rows = history.marks_by_night(test.file, series.nights)
        for key, slot in slots.items():
            marks = column(rows, slot)
            is_only_one = len(slots) == 1 and any(rows)  # The test may always have been skipped.
            if marks.strip(NO_RESULT) or is_only_one:
                yield TrackRecord(key, [night.info for night in series.nights], marks)


@dataclass(frozen=True)
class Past:
    """The history, as the runs of one report see it."""

    history: History

    def baseline(self, infos: Sequence[RunInfo]) -> list[Run]:
        """For each run, the last earlier night that had all its shards, and every night since."""
        nights: dict[Night, None] = {}
        for info in infos:
            earlier = self.nights_before(info) or self._nights_of_earlier_release(info)
            narrowing = Coverage([info]).narrowing
            alike = [night for night in earlier if night.coverage.narrowing == narrowing]
            usable = alike or [n for n in earlier if not n.coverage.narrowed_by] or earlier
            whole = [n for n, night in enumerate(usable) if not night.coverage.absent_shards]
            nights |= dict.fromkeys(usable[whole[-1] if whole else -1 :])
        return self.history.with_records(run for night in nights for run in night.runs)

    def _nights_of_earlier_release(self, info: RunInfo) -> list[Night]:
        """For a new release: the nights of the nearest earlier one, on the same hardware."""
        nights = [
            night
            for night in self.nights_of_any_family_before(info)
            if (night.info.facts.platform, night.info.facts.arch)
            == (info.facts.platform, info.facts.arch)
            and night.info.facts.release != info.facts.release
        ]
        nearest = nearest_earlier(info.facts, (night.info.facts for night in nights))
        return [night for night in nights if nearest and night.info.family == nearest.family]

    def latest_runs(self, suites: Sequence[str]) -> list[Run]:
        """For the times of their files: the last few nights of these suites, without records."""
        ours = (series for series in self.history.series if series.suite in (*suites, JUNIT_SUITE))
        nights = (night for series in ours for night in series.nights[-_TIMED:])
        return [run for night in nights for run in night.runs]

    def track_record(self, info: RunInfo, record: Record) -> TrackRecord:
        """The test's track record on the earlier nights, followed by tonight's `record`."""
        nights, file = self.nights_before(info), record.id.file
        rows = self.history.marks_by_night(file, nights)
        marks = column(rows, self.history.slots(file).get(record.key)) + mark_of(record.attempts)
        return TrackRecord(record.key, [*(night.info for night in nights), info], marks)

    def nights_before(self, info: RunInfo) -> list[Night]:
        """The earlier nights of the run's own suite and family."""
        own = (series for series in self.history.series if series.family == info.family_name)
        return _nights_before(info, own)

    def nights_of_any_family_before(self, info: RunInfo) -> list[Night]:
        return _nights_before(info, self.history.series)


def _nights_before(info: RunInfo, among: Iterable[Series]) -> list[Night]:
    return [
        night
        for series in among
        if series.suite == info.suite
        for night in series.nights
        if not info.start or night.info.start < info.start
        if not night.is_same_night_as(info)
    ]
