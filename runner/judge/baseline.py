"""Comparing with an earlier run: which failures are new, and which tests have vanished."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.judge.completeness import by_suite, is_whole
from runner.judge.verdict import Status, judge
from runner.model.ids import ResultKey, TestId, part_of
from runner.model.records import Record, Run, RunInfo, RunKind
from runner.support.text import count, some
from runner.table.model import Table

# Upstream deletes a few tests every week. Losing more of a file than this is no such thing.
TOLERATED_LOSS = 0.1


@dataclass
class Comparison:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def stored_with(cls, runs: Sequence[Run]) -> "Comparison":
        return cls(list(dict.fromkeys(p for run in runs for p in run.baseline_problems)))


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
            if not earlier:
                comparison.notes.append(f"the baseline has no run of {info.suite} to compare with")
            elif info.selection.keyword not in ("", earlier[0].info.selection.keyword):
                comparison.notes.append(
                    "with another -k than the baseline, no test counts as vanished"
                )
            else:
                self._compare_group(group, comparison)
        return comparison

    def _compare_group(self, group: Sequence[Run], comparison: Comparison) -> None:
        info = group[0].info
        skips = self._table.under(info.facts).skips
        before = _ran_by_file([r for r in self._records(info).values() if _covers(group, r.id)])
        now = _ran_by_file([record for run in group for record in run.records])
        failed = {
            r.id
            for run in group
            for r in run.records
            if r.id.is_file and r.ran and r.attempts[-1].message
        }
        few: list[str] = []
        for file, tests in before.items():
            running = now.get(file, set())
            gone = sorted(key.id for key in tests - running if not skips(*key))
            if file in failed and not running:
                continue  # the file's own result says why, and the table may expect it
            # A renamed test leaves as many new ones as old ones.
            if len(gone) - len(running - tests) > TOLERATED_LOSS * len(tests):
                comparison.problems.append(
                    f"{file} ran {count(len(tests), 'test')} in the baseline and runs "
                    f"{len(running):,} now (gone: {some(gone, 1)}); find out why, then list them "
                    "or renew the baseline"
                )
            else:
                few += gone
        if few:
            comparison.notes.append(f"no longer run since the baseline: {some(few)}")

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


def _covers(group: Sequence[Run], test: TestId) -> bool:
    """Whether these runs were meant to hold the test."""
    if is_whole(group) and not group[0].info.selection.include:
        return True
    files = (run.info.files.get(test.file) for run in group)
    return any(file and part_of(test, file.parts) == file.part for file in files)


def _ran_by_file(records: Sequence[Record]) -> dict[str, set[ResultKey]]:
    ran: dict[str, set[ResultKey]] = {}
    for record in records:
        if record.ran and not record.id.is_file:
            ran.setdefault(record.id.file, set()).add(record.key)
    return ran
