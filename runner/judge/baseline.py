"""Comparing with an earlier run: which failures are new, and which tests have vanished."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.judge.completeness import by_suite
from runner.judge.verdict import Status, judge
from runner.model.coverage import Coverage
from runner.model.ids import ResultKey, TestId
from runner.model.records import Record, Run, RunInfo, RunKind, Vanished
from runner.pytorch import environment
from runner.support.text import count, some
from runner.table.model import Table

# Upstream deletes a few tests every week. Losing more of a file than this is no such thing.
TOLERATED_LOSS = 0.1


@dataclass
class Comparison:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    vanished: list[Vanished] = field(default_factory=list)

    @classmethod
    def stored_with(cls, runs: Sequence[Run]) -> "Comparison":
        """What was held against these runs stands, until they are given another baseline."""
        problems = dict.fromkeys(problem for run in runs for problem in run.baseline_problems)
        vanished = [replace(test, run=n) for n, run in enumerate(runs) for test in run.vanished]
        return cls(list(problems), [], vanished)


class Baseline:
    def __init__(self, runs: Sequence[Run], table: Table) -> None:
        self._runs, self._table = runs, table
        self._indexes: dict[object, dict[ResultKey, Record]] = {}

    def status(self, info: RunInfo, test: TestId, variant: str) -> Status | None:
        """What today's table makes of a test's earlier result."""
        before = self._records(info).get(ResultKey(test, variant))
        winners = self._table.under(info.facts).winners(test, variant)
        return judge(before.attempts, winners) if before else None

    def compare(self, runs: Sequence[Run]) -> Comparison:
        comparison = Comparison()
        for group in by_suite(runs):
            info = group[0].info
            earlier = self._like(info)
            number = next(n for n, run in enumerate(runs) if run is group[0])
            if not earlier:
                comparison.notes.append(f"the baseline has no run of {info.suite} to compare with")
                stored = Comparison.stored_with(group)
                comparison.problems += stored.problems
                comparison.vanished += [replace(test, run=number) for test in stored.vanished]
            else:
                self._compare_group(group, number, comparison)
                comparison.notes += _other_conditions(earlier[0].info, info)
        return comparison

    def _compare_group(self, group: Sequence[Run], number: int, comparison: Comparison) -> None:
        info = group[0].info
        skips = self._table.under(info.facts).skips
        records = [record for run in group for record in run.records]
        coverage, earlier = Coverage.of(group), Coverage.of(self._like(info))
        before = _by_file(key for key in self._once_run(info) if coverage.owes(key.id, earlier))
        now = _by_file(record.key for record in records if record.ran)
        skipped = {record.key for record in records if record.attempts and not record.ran}
        failed = {r.id for r in records if r.id.is_file and r.ran and not r.is_uneventful}
        few: list[str] = []
        for file, tests in before.items():
            running = now.get(file, set())
            gone = sorted(key for key in tests - running if not skips(*key))
            # A renamed test leaves as many new ones as old ones. One that is skipped has no heir.
            absent = sum(key not in skipped for key in gone)
            lost = len(gone) - min(absent, len(running - tests))
            tolerated = lost <= TOLERATED_LOSS * len(tests)
            comparison.vanished += [
                Vanished(*key, "skipped" if key in skipped else "absent", number, tolerated)
                for key in gone
            ]
            if tolerated:
                few += map(str, gone)
            elif running or file not in failed:  # or the file's own result says why
                comparison.problems.append(
                    f"{file} ran {count(len(tests), 'test')} in the baseline and runs "
                    f"{len(running):,} now (gone: {some(list(map(str, gone)), 1)}); find out why, "
                    "then list them, or make a new baseline with a run that is compared with none"
                )
        if few:
            comparison.notes.append(f"no longer run since the baseline: {some(few)}")

    def _once_run(self, info: RunInfo) -> Iterator[ResultKey]:
        """What ran in the baseline, and what the baseline itself was faulted for having lost."""
        yield from (key for key, record in self._records(info).items() if record.ran)
        for run in self._like(info):
            yield from (ResultKey(t.id, t.variant) for t in run.vanished if not t.tolerated)

    def _like(self, info: RunInfo) -> list[Run]:
        """The earlier runs of the same suite: on the same family, if there are any."""
        suite = [
            r
            for r in self._runs
            if RunKind.JUNIT in (r.info.kind, info.kind) or r.info.suite == info.suite
        ]
        return [run for run in suite if run.info.family == info.family] or suite

    def _records(self, info: RunInfo) -> dict[ResultKey, Record]:
        key = (info.suite, info.family)
        if key not in self._indexes:
            self._indexes[key] = {r.key: r for run in self._like(info) for r in run.records}
        return self._indexes[key]


def _other_conditions(then: RunInfo, now: RunInfo) -> Iterator[str]:
    theirs, ours = Coverage([then]), Coverage([now])
    if theirs.narrowed_by and theirs.narrowing != ours.narrowing:
        yield f"the baseline was narrowed by {some(theirs.narrowed_by)}, so it shows only a part"
    if RunKind.JUNIT not in (then.kind, now.kind):
        changes = environment.differences(then.environment, now.environment)
        yield from (f"since the baseline: {change}" for change in changes)


def _by_file(keys: Iterable[ResultKey]) -> dict[str, set[ResultKey]]:
    tests: dict[str, set[ResultKey]] = {}
    for key in keys:
        if not key.id.is_file:
            tests.setdefault(key.id.file, set()).add(key)
    return tests
