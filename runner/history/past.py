"""The history, as the runs of one report see it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.history.reader import History, Series
from runner.model.coverage import Coverage
from runner.model.facts import nearest_earlier
from runner.model.nights import Night
from runner.model.runs import Run, RunInfo
from runner.store.plain_junit import JUNIT_SUITE

_TIMED = 3  # How many nights give the times of the files.


@dataclass(frozen=True)
class Past:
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
