"""Reading the history: its nights, the marks of a file on each, and whole runs."""

import contextlib
import functools
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.history.database import transaction
from runner.history.kernel_records import read_kernel_record
from runner.history.loss_memory import with_memory
from runner.history.marks import PASSED, SKIPPED, VANISHED, overlaid
from runner.history.series import Series, series_of
from runner.model.codec import decoder
from runner.model.ids import ResultKey, TestId, collected_id
from runner.model.kernels import KernelRecord
from runner.model.nights import Night
from runner.model.records import Attempt, Outcome, Record
from runner.model.runs import Run, Vanished
from runner.store.plain_junit import run_key
from runner.store.upgrades.history import upgrade_attempts, upgrade_id
from runner.store.upgrades.runs import read_run_info

_TIMED_NIGHTS = 3
_PLAIN = {PASSED: (Attempt(Outcome.PASSED),), SKIPPED: (Attempt(Outcome.SKIPPED),)}
_AttemptsBySlot = dict[int, tuple[Attempt, ...]]
_ATTEMPTS = decoder(_AttemptsBySlot)
_FINDINGS = decoder(dict[str, set[int]])
_TESTS = "SELECT slot, name, variant, op, dtype FROM tests LEFT JOIN operators USING (file, slot)"


@dataclass(frozen=True)
class StoredTotals:
    """As the table `runs` has them. `failed` includes the failures that PyTorch expects."""

    ran: int
    failed: int
    listed: int


class History:
    """An open history. The runs' descriptions are read at once, and their results on demand."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.path = path
        self._connection = connection
        self._query = connection.execute
        rows = self._query("SELECT id, info, ran, failed, listed FROM runs ORDER BY started, uid")
        self.runs: list[Run] = []
        """Every run, the oldest first, without its records. `with_records` reads those."""
        self._numbers: dict[tuple[str, ...], int] = {}
        self._totals: dict[int, StoredTotals] = {}
        for number, text, *totals in rows:
            info = read_run_info(text)
            self.runs.append(Run(info, [], path))
            self._numbers[run_key(info)] = number
            self._totals[number] = StoredTotals(*totals)
        self.files: dict[str, int] = dict(self._query("SELECT name, id FROM files ORDER BY name"))
        self.marks = functools.lru_cache(maxsize=16)(self._marks)
        self.slots = functools.lru_cache(maxsize=16)(self._slots)

    @functools.cached_property
    def series(self) -> list[Series]:
        return series_of(self.runs)

    def latest_runs(self, suites: Sequence[str]) -> list[Run]:
        """For the times of their files: the last few nights of these suites, without records."""
        runs: list[Run] = []
        for series in self.series:
            if series.suite in suites:
                for night in series.nights[-_TIMED_NIGHTS:]:
                    runs += night.runs
        return runs

    def kernel_record(self, name: str) -> KernelRecord:
        return read_kernel_record(self._connection, self.path, name)

    def number_of(self, run: Run) -> int:
        """The key of a run in `marks`."""
        return self._numbers[run_key(run.info)]

    def totals(self, night: Night) -> StoredTotals:
        rows = [self._totals[self.number_of(run)] for run in night.runs]
        return StoredTotals(
            ran=sum(row.ran for row in rows),
            failed=sum(row.failed for row in rows),
            listed=sum(row.listed for row in rows),
        )

    def marks_by_night(self, file: str, nights: Sequence[Night]) -> list[str]:
        """The marks of a file on each night. They are empty for a night that lacks it.

        If shards shared the file, only its own result has a mark in each, and the worst counts.
        """
        marks = self.marks(file)
        rows = []
        for night in nights:
            parts = [marks[number] for number in map(self.number_of, night.runs) if number in marks]
            rows.append(overlaid(parts) if parts else "")
        return rows

    def _marks(self, file: str) -> dict[int, str]:
        """A file's marks in each run that has it, by the run's number."""
        query = "SELECT run, marks FROM file_runs WHERE file = ?"
        return dict(self._query(query, [self.files.get(file)]))

    def _slots(self, file: str) -> dict[ResultKey, int]:
        rows = self._query(f"{_TESTS} WHERE file = ? ORDER BY slot", [self.files.get(file)])
        return {_key(file, *row): slot for slot, *row in rows}

    def own_slot(self, file: str) -> int | None:
        """The slot of the file's own result, if any run has had one."""
        query = "SELECT min(slot) FROM tests WHERE file = ? AND name = ''"
        slot: int | None = self._query(query, [self.files[file]]).fetchone()[0]
        return slot

    def key_at(self, file: str, slot: int) -> ResultKey:
        query = f"{_TESTS} WHERE file = ? AND slot = ?"
        _, *row = self._query(query, [self.files[file], slot]).fetchone()
        return _key(file, *row)

    def ids_with(self, text: str) -> Iterator[TestId]:
        """The ids that contain a text, once for each variant."""
        query = (
            "SELECT files.name, tests.name, variant, op, dtype FROM tests "
            "LEFT JOIN operators USING (file, slot) JOIN files ON tests.file = files.id "
            "WHERE instr(files.name || tests.name, ?)"
        )
        return (_key(*row).id for row in self._query(query, [text]))

    def attempts(self, file: str, run: Run) -> _AttemptsBySlot:
        """By slot, the attempts of each result but a single pass or skip. A test may have none."""
        query = "SELECT attempts FROM file_runs WHERE file = ? AND run = ?"
        row = self._query(query, [self.files[file], self.number_of(run)]).fetchone()
        if row is None:
            return {}
        return upgrade_attempts(_ATTEMPTS.decode(zlib.decompress(row[0])), run.info, self.files)

    def _findings(self, run: int) -> dict[str, set[int]] | None:
        """By file, the slots of the run's findings. None if the history does not have them."""
        row = self._query("SELECT slots FROM findings WHERE run = ?", [run]).fetchone()
        return _FINDINGS.decode(row[0]) if row else None

    def in_full(self, night: Night) -> Night:
        """A night with its records, the counts that it was held to, and the tests that it lost."""
        runs = []
        for run in self.with_records(night.runs):
            query = "SELECT memory FROM memories WHERE run = ?"
            row = self._query(query, [self.number_of(run)]).fetchone()
            runs.append(with_memory(run, row[0]) if row else run)
        return Night(runs)

    def with_records(
        self,
        stored: Iterable[Run],
        is_wanted: Callable[[TestId], object] = bool,
        files: Iterable[str] | None = None,
    ) -> list[Run]:
        """The stored runs with their records. These have no times, and only messages' headlines."""
        runs = {}
        for run in stored:
            number = self.number_of(run)
            runs[number] = _Unpacking(run, self._findings(number))
        for file in self.files if files is None else files:
            rows = {number: row for number, row in self.marks(file).items() if number in runs}
            if not rows:
                continue
            slots = self.slots(file)
            wanted = {key: slots[key] for key in slots if key.id.is_file or is_wanted(key.id)}
            for number, row in rows.items():
                runs[number].add(file, row, self.attempts(file, runs[number].stored), wanted)
        return [Run(run.stored.info, run.records, self.path, run.vanished) for run in runs.values()]


@dataclass
class _Unpacking:
    """A stored run, while its marks are turned back into records."""

    stored: Run
    findings: dict[str, set[int]] | None
    records: list[Record] = field(default_factory=list)
    vanished: list[Vanished] = field(default_factory=list)

    def add(
        self, file: str, marks: str, attempts: _AttemptsBySlot, wanted: dict[ResultKey, int]
    ) -> None:
        findings = None if self.findings is None else self.findings.get(file, ())
        for key, slot in wanted.items():
            mark = marks[slot : slot + 1]
            tried = attempts.get(slot, _PLAIN.get(mark))
            if tried is not None:
                was_finding = None if findings is None else slot in findings
                self.records.append(Record(*key, tried, was_finding=was_finding))
            elif mark == VANISHED:
                self.vanished.append(Vanished(*key, "absent", run=0, tolerated=False))


def _key(file: str, name: str, variant: str, op: str | None, dtype: str) -> ResultKey:
    if op is not None:
        return ResultKey(collected_id(file + name, op, dtype), variant)
    return ResultKey(upgrade_id(TestId(file + name)), variant)


@contextlib.contextmanager
def open_history(path: Path) -> Iterator[History]:
    with transaction(path) as connection:
        yield History(connection, path)
