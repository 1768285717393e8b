"""The runs that a command was given, as evidence for an edit of the table."""

import functools
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from runner.history.reader import History
from runner.history.tonight import TimelinesUpTo
from runner.judge.partial_files import speaks_for_whole_file
from runner.judge.results import attempts_of_file
from runner.judge.run_groups import by_suite
from runner.model.behaviour import Behaviour, behaviour_of
from runner.model.ids import ResultKey, TestId
from runner.model.nights import nights_of
from runner.model.records import Record
from runner.model.runs import Run
from runner.store.plain_junit import run_key
from runner.table.counts import CountsFolder
from runner.table.model import Rule, Table
from runner.upkeep.extent import Extent
from runner.upkeep.families import Families
from runner.upkeep.tracks import Sighting, Source, Track


class Evidence:
    def __init__(self, runs: Sequence[Run], table: Table, history: History | None = None) -> None:
        """Give each run once. Of the table, only its counts matter.

        The history's nights are not among the runs. It tells which families there are, and which
        tests are flaky.
        """
        self.runs = runs
        self.nights = [night for group in by_suite(runs) for night in nights_of(group)]
        self.extent = Extent(self.nights)
        self.families = Families(self.nights, table.counts, self.extent)
        for series in history.series if history else ():
            if series.is_current:
                self.families.add_from_history(series.nights[-1])
        self._history = history
        self._timelines: dict[Source, TimelinesUpTo] = {}

    def is_flaky_in_history(self, track: Track) -> bool:
        """Whether a report of the test's latest run, with this history, calls the test flaky."""
        if self._history is None or not track.ran:
            return False
        latest = track.ran[-1]
        if latest.source not in self._timelines:
            self._timelines[latest.source] = TimelinesUpTo(latest.source.run, self._history)
        key = ResultKey(track.test, track.variant)
        return self._timelines[latest.source].of(key, latest.attempts).state() is Behaviour.FLAKY

    @functools.cached_property
    def sources(self) -> list[Source]:
        numbers = {id(run): number for number, run in enumerate(self.runs)}
        sources = []
        for night in self.nights:
            for run in night.runs:
                facts, start = run.info.facts, run.info.start
                sources.append(Source(run, night, facts, start, run.records, numbers[id(run)]))
        return [*sources, *_kept_of_earlier_releases(sources)]

    def sightings(self, is_wanted: Callable[[TestId], object]) -> Iterator[Sighting]:
        for source in self.sources:
            for record in source.records:
                if not is_wanted(record.id):
                    continue
                if not record.id.is_file or source.number is None:
                    yield Sighting(record.id, record.variant, record.attempts, source)
                elif _is_telling(record, source):
                    attempts = attempts_of_file(record, source.run.info)
                    yield Sighting(record.id, record.variant, attempts, source)


def _is_telling(file: Record, source: Source) -> bool:
    """A file may end cleanly only because some of its tests were left out."""
    is_clean = behaviour_of(file.attempts) is Behaviour.PASSING
    return not is_clean or speaks_for_whole_file(file.id, source.run, source.night.runs)


def _kept_of_earlier_releases(sources: Sequence[Source]) -> Iterator[Source]:
    """The latest record that the runs have kept of each test, on families that have no run."""
    given = {source.place for source in sources}
    kept = [(earlier, source) for source in sources for earlier in source.run.earlier]
    taken: set[tuple[object, ResultKey]] = set()
    for earlier, keeper in sorted(kept, key=lambda pair: -pair[0].started):
        suite = keeper.run.info.suite
        place = (suite, earlier.facts.family)
        records = [record for record in earlier.records if (place, record.key) not in taken]
        if records and place not in given:
            taken.update((place, record.key) for record in records)
            facts, records = earlier.facts.updated({"suite": suite}), _with_ids_of(keeper, records)
            yield Source(keeper.run, keeper.night, facts, earlier.started, records)


def _with_ids_of(keeper: Source, records: Sequence[Record]) -> list[Record]:
    """A kept id has no operator. The night's own id of the same test has."""
    wanted = {record.id for record in records}
    ids = {record.id: record.id for record in keeper.night.records if record.id in wanted}
    return [replace(record, id=ids.get(record.id, record.id)) for record in records]


def other_runs_in(
    history: History, runs: Sequence[Run], rules: Sequence[Rule], counts: CountsFolder
) -> list[Run]:
    """The history's runs that are not among `runs`, with just the tests that the rules name."""
    index = Table(rules).on_any_machine
    given = {run_key(run.info) for run in runs}
    dropped = _dropped_families(history, counts)
    others = []
    for run in history.runs:
        if run_key(run.info) not in given and run.info.facts.family not in dropped:
            others.append(run)
    files = [file for file in history.files if any(index.in_file(file))]
    return history.with_records(others, index.matches, files)


def _dropped_families(history: History, counts: CountsFolder) -> set[tuple[str, ...]]:
    """The retired families whose counts the team has deleted. A history itself forgets nothing."""
    in_use = {subject.facts.family for subject in counts.files}
    if not in_use:
        return set()
    in_use.update(series.latest.facts.family for series in history.series if series.is_current)
    return {series.latest.facts.family for series in history.series} - in_use
