"""The tests that ran on an earlier night and do not run tonight, told by their ids.

A count cannot see a file that gains as many tests as it loses, and a run under `-k` has no count.
Each night hands its lost tests on to the next, so that they are not forgotten after one night.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from runner.compare.stored_renames import StoredRenames
from runner.counts.tally import Tally, one_record_per_test, time_of
from runner.model.coverage import Coverage
from runner.model.ids import ResultKey
from runner.model.nights import Night
from runner.model.records import Record
from runner.model.runs import Vanished
from runner.table.counts import Lines, Subject
from runner.table.model import Table

_Records = dict[ResultKey, Record]


@dataclass
class GoneTests:
    owed: list[Vanished] = field(default_factory=list)
    """The tests that tonight should have run."""
    handed_on: list[Vanished] = field(default_factory=list)
    """Lost tests of which tonight says nothing, as it left them out or did not finish them."""


def is_lost(test: Vanished, lines: Lines) -> bool:
    """A test that is gone is lost, unless it has an excuse or its loss has been accepted."""
    return not test.is_excused and not lines.overrule(test.id.file, test.last_ran)


def find_gone_tests(tally: Tally, earlier: Night | None, table: Table) -> GoneTests:
    """File by file: the tests that were gone already, and those that have gone since `earlier`."""
    night, names = tally.night, StoredRenames(tally.night.runs)
    remembered = _remembered(night, earlier, names, table)
    before = _by_file(one_record_per_test(earlier), names) if earlier else {}
    now = _by_file(one_record_per_test(night)) if before or remembered else {}
    gone = GoneTests()
    for name in sorted({*before, *remembered}):
        file = _File(name, tally, table, _by_key(now.get(name, ())))
        owed, handed_on = file.look_for(remembered.get(name, {}).values())
        # If the earlier night left the file out, any test may be new. Only a count can then tell.
        if earlier and (name in before or earlier.vanished_from(name) or tally.holds_all_of(name)):
            owed = file.compare_with(earlier, _by_key(before.get(name, ())), still_gone=owed)
        gone.owed += owed
        gone.handed_on += handed_on
    return gone


class _Remembered(NamedTuple):
    test: Vanished
    owed_by: Coverage | None
    """The night that is known to have owed the test. Under `-k`, nothing else tells who does."""


def _remembered(
    night: Night, earlier: Night | None, names: StoredRenames, table: Table
) -> dict[str, dict[ResultKey, _Remembered]]:
    """By file: the gone tests that tonight's runs have stored, and the earlier night's losses."""
    tests = []
    for stored, owed_by in _stored_by(night):
        tests.append(_Remembered(replace(stored, id=names.of(stored.id)), owed_by))
    if earlier:
        lines = table.counts.lines_of(Subject.of(earlier.info))
        for stored, owed_by in _stored_by(earlier):
            test = replace(stored, id=names.of(stored.id))
            if is_lost(stored, lines) and _speaks_for(earlier, night, test.id.file, table):
                tests.append(_Remembered(test, owed_by))
    by_file: dict[str, dict[ResultKey, _Remembered]] = defaultdict(dict)
    for remembered in tests:
        by_file[remembered.test.id.file][remembered.test.key] = remembered
    return by_file


def _stored_by(night: Night) -> Iterator[_Remembered]:
    for run in night.runs:
        yield from (_Remembered(test, None) for test in run.info.handed_on)
    for run in night.runs:
        yield from (_Remembered(test, night.coverage) for test in run.vanished)


def _speaks_for(earlier: Night, night: Night, file: str, table: Table) -> bool:
    """A night of another family counts only until this family has a line for the file, or that
    family has accepted a later loss."""
    if earlier.info.family == night.info.family:
        return True
    here = table.counts.lines_of(Subject.of(night.info))
    there = table.counts.lines_of(Subject.of(earlier.info))
    return file not in here.counts and not there.overrule(file, time_of(earlier))


class _File:
    """One test file, as it is tonight."""

    def __init__(self, name: str, tally: Tally, table: Table, records: _Records) -> None:
        self._name, self._tally, self._table, self._records = name, tally, table, records
        self._night = tally.night
        self._skips = table.under(self._night.info.facts).skips

    def look_for(self, remembered: Iterable[_Remembered]) -> tuple[list[Vanished], list[Vanished]]:
        """The tests that are still gone, and those that are left for a later night to look for."""
        lines = self._table.counts.lines_of(Subject.of(self._night.info))
        still_gone, handed_on = [], []
        for test, owed_by in remembered:
            if not self._is_gone(test.key):
                continue
            if self._is_owed(test.key, owed_by):
                still_gone.append(replace(test, now=self._state_of(test.key)))
                continue
            ran_on_request = owed_by is not None and owed_by.has_on_request(self._name)
            if is_lost(test, lines) and not ran_on_request:
                handed_on.append(test)
        return still_gone, handed_on

    def compare_with(
        self, earlier: Night, before: _Records, still_gone: list[Vanished]
    ) -> list[Vanished]:
        """The tests that have gone since the earlier night, and those that were gone before it."""
        ran = {key for key, record in before.items() if record.ran}
        gone = [key for key in ran if self._is_gone(key) and self._is_owed(key, earlier.coverage)]
        still_gone = [test for test in still_gone if test.key not in ran]
        if not (gone or still_gone):
            return []
        out_of = 0
        if self._tally.holds_all_of(self._name) and earlier.coverage.owes_file(self._name):
            out_of = len(still_gone) + sum(not self._skips(*key) for key in ran)
        is_excused = not _speaks_for(earlier, self._night, self._name, self._table)
        newly_gone = []
        for key in sorted(gone):
            test = Vanished(
                key.id,
                key.variant,
                now=self._state_of(key),
                run=0,
                tolerated=True,
                is_excused=is_excused,
                last_ran=time_of(earlier),
                out_of=out_of,
            )
            newly_gone.append(test)
        heirs = self._tests_gained(earlier, before, newly_gone)
        return _made_up_for([*newly_gone, *still_gone], heirs)

    def _tests_gained(self, earlier: Night, before: _Records, newly_gone: list[Vanished]) -> int:
        """How many tests the file has tonight that it did not have, or did not run, before."""
        if self._night.lacks_a_part_of(self._name):
            # A new name may fall to an absent shard, so only the file's size can tell.
            size_before = earlier.tests_collected_in(self._name)
            size_now = self._night.tests_collected_in(self._name)
            absent = sum(test.now == "absent" for test in newly_gone)
            return max(0, size_now - (size_before - absent))
        gone_before = earlier.vanished_from(self._name)
        lost_before = {test.key for test in gone_before if not test.is_excused}
        gained = 0
        for key, record in self._records.items():
            is_new = key not in before or (record.ran and not before[key].ran)
            if is_new and key not in lost_before:  # A test that returns makes up only for itself.
                gained += 1
        return gained

    def _is_gone(self, key: ResultKey) -> bool:
        if record := self._records.get(key):  # A stored id has no operator, and tonight's has.
            return not (record.ran or self._skips(*record.key))
        return not self._skips(*key)

    def _is_owed(self, key: ResultKey, seen_in: Coverage | None) -> bool:
        return self._tally.has_finished(self._name) and self._night.coverage.owes(key.id, seen_in)

    def _state_of(self, key: ResultKey) -> Literal["absent", "skipped"]:
        return "skipped" if key in self._records else "absent"


def _made_up_for(tests: list[Vanished], heirs: int) -> list[Vanished]:
    """The tests, with an absent one excused for each new test, which may be it by a new name.

    A test that is now skipped is still there under its old name, so nothing makes up for it.
    """
    with_excuses = []
    for test in tests:
        if heirs and test.now == "absent" and not test.is_excused:
            heirs -= 1
            with_excuses.append(replace(test, is_excused=True))
        else:
            with_excuses.append(test)
    return with_excuses


def _by_file(
    records: Iterable[Record], names: StoredRenames | None = None
) -> dict[str, list[Record]]:
    """The records of tests, under today's `names`."""
    by_file: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if not record.id.is_file:
            renamed = replace(record, id=names.of(record.id)) if names else record
            by_file[renamed.id.file].append(renamed)
    return by_file


def _by_key(records: Iterable[Record]) -> _Records:
    return {record.key: record for record in records}
