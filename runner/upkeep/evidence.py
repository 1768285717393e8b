"""The runs that a command was given, as evidence for an edit of the table."""

import functools
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from runner.history.reader import History
from runner.history.run_timelines import TimelinesUpTo
from runner.judge.partial_files import speaks_for_whole_file
from runner.judge.results import attempts_of_file
from runner.judge.run_groups import by_suite
from runner.model.behaviour import Behaviour, behaviour_of
from runner.model.changes import Earlier
from runner.model.ids import ResultKey, TestId
from runner.model.nights import Night, nights_of
from runner.model.records import Record
from runner.model.runs import Run
from runner.store.plain_junit import run_key
from runner.table.counts import CountsFolder
from runner.table.model import Rule, Table
from runner.upkeep.extent import Extent
from runner.upkeep.families import Families
from runner.upkeep.tracks import RecordSource, Sighting, Track


class Evidence:
    """Some runs, with their nights, their families, and how much of each suite they hold."""

    def __init__(self, runs: Sequence[Run], table: Table, history: History | None = None) -> None:
        """Give each run once. Of the table, only its counts matter.

        The history's nights are not among the runs. It tells which families there are, and which
        tests are flaky.
        """
        self.runs = runs
        self.nights = nights_by_suite(runs)
        self.extent = Extent()
        self.families = Families(self.nights, table.counts, self.extent)
        if history:
            for series in history.series:
                if series.is_current:
                    self.families.add_from_history(series.nights[-1])
        self._history = history
        self._timelines: dict[RecordSource, TimelinesUpTo] = {}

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
    def sources(self) -> list[RecordSource]:
        """The records of each run, and then those that the runs have kept of earlier releases."""
        numbers = {id(run): number for number, run in enumerate(self.runs)}
        sources = []
        for night in self.nights:
            for run in night.runs:
                info, number = run.info, numbers[id(run)]
                sources.append(
                    RecordSource(run, night, info.facts, info.start, run.records, number)
                )
        return [*sources, *_kept_of_earlier_releases(sources)]

    def sightings(self, is_wanted: Callable[[TestId], object]) -> Iterator[Sighting]:
        for source in self.sources:
            for record in source.records:
                if not is_wanted(record.id):
                    continue
                if not record.id.is_file or source.run_number is None:
                    yield Sighting(record.id, record.variant, record.attempts, source)
                elif _is_evidence_about_the_file(record, source):
                    attempts = attempts_of_file(record, source.run.info)
                    yield Sighting(record.id, record.variant, attempts, source)


def nights_by_suite(runs: Sequence[Run]) -> list[Night]:
    """The nights of one suite and family after another, each with its oldest night first."""
    nights = []
    for group in by_suite(runs):
        nights += nights_of(group)
    return nights


def _is_evidence_about_the_file(file: Record, source: RecordSource) -> bool:
    """A clean end of a part of a file is not: the tests that were left out may break it."""
    is_clean = behaviour_of(file.attempts) is Behaviour.PASSING
    return not is_clean or speaks_for_whole_file(file.id, source.run, source.night.runs)


def _kept_of_earlier_releases(sources: Sequence[RecordSource]) -> Iterator[RecordSource]:
    """The latest record that the runs have kept of each test, on families that have no run."""
    keepers: list[tuple[Earlier, RecordSource]] = []
    for source in sources:
        keepers += [(earlier, source) for earlier in source.run.earlier]
    keepers.sort(key=lambda pair: pair[0].started, reverse=True)

    with_a_run = {source.suite_and_family for source in sources}
    already_taken: dict[object, set[ResultKey]] = {}
    for earlier, keeper in keepers:
        suite = keeper.run.info.suite
        suite_and_family = (suite, earlier.facts.family)
        if suite_and_family in with_a_run:
            continue
        taken = already_taken.setdefault(suite_and_family, set())
        if records := [record for record in earlier.records if record.key not in taken]:
            taken.update(record.key for record in records)
            facts = earlier.facts.updated({"suite": suite})
            records = _with_operators(records, keeper.night)
            yield RecordSource(keeper.run, keeper.night, facts, earlier.started, records)


def _with_operators(records: Sequence[Record], night: Night) -> list[Record]:
    """The kept records under the night's own ids, since a kept id has no operator or dtype."""
    wanted = {record.id for record in records}
    own_ids = {record.id: record.id for record in night.records if record.id in wanted}
    return [replace(record, id=own_ids.get(record.id, record.id)) for record in records]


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
