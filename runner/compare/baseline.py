"""Comparing with an earlier run: which tests have vanished."""

from collections.abc import Iterable, Iterator, Sequence

from runner.compare.earlier import NewNames, runs_like
from runner.model.counts import is_beyond_tolerance
from runner.model.coverage import Coverage
from runner.model.ids import ResultKey
from runner.model.nights import nights_of
from runner.model.records import Record
from runner.model.runs import Run, RunInfo, RunKind, Vanished
from runner.model.selectors import Selector
from runner.pytorch import environment
from runner.support.text import some
from runner.table.model import Table


class Baseline:
    def __init__(self, runs: Sequence[Run], table: Table) -> None:
        self.runs, self._table = runs, table
        self._indexes: dict[object, dict[ResultKey, Record]] = {}

    def notes_on(self, info: RunInfo) -> Iterator[str]:
        """A note for each way in which the baseline is a poor match for a run."""
        if earlier := self._like(info):
            yield from _other_conditions(earlier[0].info, info)
        else:
            release = f" on torch {info.facts.release} or earlier" * bool(info.facts.release)
            yield f"the baseline has no run of {info.suite}{release} to compare with"

    def vanished_from(self, night: Sequence[Run]) -> list[Vanished] | None:
        """The tests that ran in the baseline, are owed by these shards, and do not run there.

        None if the baseline has no run of their suite.
        """
        info = night[0].info
        if not self._like(info):
            return None
        skips = self._table.under(info.facts).skips
        records = [record for run in night for record in run.records]
        coverage, earlier = Coverage.of(night), Coverage.of(self._like(info))
        now = _by_file(record.key for record in records if record.ran)
        skipped = {record.key for record in records if record.attempts and not record.ran}
        vanished = []
        names = NewNames(night)
        once_run = (ResultKey(names.of(test), variant) for test, variant in self._once_run(info))
        for file, tests in _by_file(once_run if names else self._once_run(info)).items():
            running = now.get(file, set())
            unowed = {key for key in tests - running if not coverage.owes(key.id, earlier)}
            gone = sorted(key for key in tests - running - unowed if not skips(*key))
            # An absent test may only have been renamed, so each new test makes up for one. A test
            # that is now skipped is still there under its old name, so nothing makes up for it.
            heirs = min(sum(key not in skipped for key in gone), len(running - tests))
            size = len(tests) - len(unowed)
            if gone and not earlier.has_all_of(Selector(file, "", "*")):
                size = max(size, len(running) + len(gone) - heirs)  # The baseline saw only a part.
            tolerated = not is_beyond_tolerance(len(gone) - heirs, size)
            vanished += [
                Vanished(*key, "skipped" if key in skipped else "absent", 0, tolerated)
                for key in gone
            ]
        return vanished

    def _once_run(self, info: RunInfo) -> Iterator[ResultKey]:
        """The tests that ran in the baseline, and those that the baseline had already lost."""
        yield from (key for key, record in self._records(info).items() if record.ran)
        for run in self._like(info):
            yield from (ResultKey(t.id, t.variant) for t in run.vanished if not t.tolerated)

    def _like(self, info: RunInfo) -> list[Run]:
        return runs_like(info, self.runs)

    def _records(self, info: RunInfo) -> dict[ResultKey, Record]:
        key = (info.suite, info.family)
        if key not in self._indexes:
            self._indexes[key] = _latest_records(self._like(info))
        return self._indexes[key]


def _latest_records(runs: Sequence[Run]) -> dict[ResultKey, Record]:
    """The records of several nights, in which no renamed test has both of its names.

    A night that has all of a file replaces that file's records. One that has only a part of the
    file updates the tests that are known, and adds none.
    """
    records: dict[ResultKey, Record] = {}
    for night in [night.runs for night in nights_of(runs)]:
        coverage, known = Coverage.of(night), {key.id.file for key in records}
        in_part = {f for f in known if not (coverage.owes_file(f) and coverage.has_finished(f))}
        records = {key: record for key, record in records.items() if key.id.file in in_part}
        for record in (record for run in night for record in run.records):
            if record.id.file not in in_part or record.key in records:
                records[record.key] = record
    return records


def _other_conditions(then: RunInfo, now: RunInfo) -> Iterator[str]:
    theirs, ours = Coverage([then]), Coverage([now])
    if theirs.narrowed_by and theirs.narrowing != ours.narrowing:
        yield f"the baseline was narrowed by {some(theirs.narrowed_by)}, so it lacks some tests"
    if RunKind.JUNIT not in (then.kind, now.kind):
        changes = environment.differences(then.environment, now.environment)
        yield from (f"since the baseline: {change}" for change in changes)


def _by_file(keys: Iterable[ResultKey]) -> dict[str, set[ResultKey]]:
    tests: dict[str, set[ResultKey]] = {}
    for key in keys:
        if not key.id.is_file:
            tests.setdefault(key.id.file, set()).add(key)
    return tests
