"""Adding runs to the history."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from runner.history.file_writer import MarkedRecord, add_file
from runner.history.loss_memory import packed_memory
from runner.history.marks import (
    BAD,
    PASSED,
    RAN,
    SKIPPED,
    VANISHED,
    count_marks,
    mark_of,
)
from runner.model.build import Build
from runner.model.codec import ENCODER
from runner.model.plan import digest
from runner.model.records import Attempt, Outcome, Record
from runner.model.runs import FileInfo, Run, RunInfo
from runner.store.plain_junit import run_key
from runner.store.upgrades.runs import read_run_info

_PLAIN = {Outcome.PASSED: PASSED, Outcome.SKIPPED: SKIPPED}


def add_run(connection: sqlite3.Connection, run: Run) -> bool:
    """Store a run, and say whether the history has changed.

    A run that is stored already is replaced by a copy that says more, as after `--resume`.
    """
    info = _outline(run)
    results = [(record, _mark(record.attempts)) for record in run.records]
    of_tests = "".join([mark for record, mark in results if not record.id.is_file])
    ran, failed = count_marks(of_tests, RAN), count_marks(of_tests, BAD)
    uid = _uid(connection, info)
    if not _make_room(connection, uid, run, ran):
        return False
    listed = sum(record.entry is not None for record in run.records)
    row = {
        "uid": uid,
        "kind": info.kind.value,
        "suite": info.suite,
        "family": info.family_name,
        "started": info.start,
        "build": info.label or info.build,
        "ran": ran,
        "failed": failed,
        "listed": listed,
        "info": ENCODER.encode(info).decode(),
    }
    connection.execute(
        "INSERT INTO runs VALUES "
        "(NULL, :uid, :kind, :suite, :family, :started, :build, :ran, :failed, :listed, :info)",
        row,
    )
    [number] = connection.execute("SELECT last_insert_rowid()").fetchone()
    _add_results(connection, number, [*results, *_vanished(run)])
    connection.execute("INSERT INTO memories VALUES (?, ?)", [number, packed_memory(run)])
    return True


def _make_room(connection: sqlite3.Connection, uid: str, run: Run, ran: int) -> bool:
    """Delete a stored copy of the run that says less. False if the stored copy is to stay."""
    row = connection.execute("SELECT id, ran, info FROM runs WHERE uid = ?", [uid]).fetchone()
    if row is None:
        return True
    number, stored_ran, stored = row[0], row[1], read_run_info(row[2])
    # A copy says more if it has more reruns, or else more results, or else fewer problems, as when
    # only its retries were left to resume. Failing that, it must name lost tests.
    extent = (len(run.info.reruns), ran, -len(run.info.problems))
    stored_extent = (len(stored.reruns), stored_ran, -len(stored.problems))
    if extent < stored_extent or (extent == stored_extent and not run.vanished):
        return False
    for table in ("file_runs", "findings", "memories"):
        connection.execute(f"DELETE FROM {table} WHERE run = ?", [number])
    connection.execute("DELETE FROM runs WHERE id = ?", [number])
    return True


def _mark(attempts: Sequence[Attempt]) -> str:
    """`mark_of`, with a shortcut for the single pass or skip that nearly every result is."""
    if len(attempts) == 1 and attempts[0].outcome in _PLAIN:
        return _PLAIN[attempts[0].outcome]
    return mark_of(attempts)


def _vanished(run: Run) -> list[MarkedRecord]:
    absent = [test for test in run.vanished if test.now == "absent" and not test.tolerated]
    return [(Record(*test.key, ()), VANISHED) for test in absent]


def _add_results(connection: sqlite3.Connection, run: int, results: list[MarkedRecord]) -> None:
    by_file: dict[str, list[MarkedRecord]] = defaultdict(list)
    for result in results:
        record, _ = result
        by_file[record.id.file].append(result)
    findings: dict[str, list[int]] = defaultdict(list)
    for file, of_file in by_file.items():
        slots = add_file(connection, run, file, of_file)
        for slot, (record, _) in zip(slots, of_file, strict=True):
            if record.was_finding:
                findings[file].append(slot)
    if any(record.was_finding is not None for record, _ in results):
        text = ENCODER.encode(findings).decode()
        connection.execute("INSERT OR REPLACE INTO findings VALUES (?, ?)", [run, text])


def _uid(connection: sqlite3.Connection, info: RunInfo) -> str:
    """The key under which the run is stored, which is nearly always its id.

    Plain JUnit of two families or suites can have the same bytes, and so the same id. The second
    run's key then also has a digest of its family and suite.
    """
    row = connection.execute("SELECT info FROM runs WHERE uid = ?", [info.id]).fetchone()
    if row and run_key(read_run_info(row[0])) != run_key(info):
        return f"{info.id}-{digest(run_key(info))}"
    return info.id


def _outline(run: Run) -> RunInfo:
    """The run's description, without what is large and of no use on a later night."""
    info, seconds = run.info, run.file_seconds()
    files = {}
    for name in {*info.files, *seconds}:
        file = info.files.get(name, FileInfo())
        files[name] = replace(file, seconds=seconds.get(name, 0), owners=(), inventory=None)
    software = info.software and Build(info.software.core)
    info = replace(info, spans=(), known={}, handed_on=())
    return replace(info, software=software, started=info.start, files=files)
