"""Adding runs to the history."""

import sqlite3
import zlib
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from runner.history.marks import BAD, NO_RESULT, PASSED, RAN, SKIPPED, VANISHED, mark_of
from runner.history.memory import packed_memory
from runner.model.build import Build
from runner.model.codec import ENCODER
from runner.model.ids import TestId
from runner.model.plan import digest
from runner.model.records import Attempt, Outcome, Record, abridged
from runner.model.runs import FileInfo, Run, RunInfo
from runner.store.plain_junit import run_key
from runner.store.upgrades.runs import read_run_info

_PLAIN = {Outcome.PASSED: PASSED, Outcome.SKIPPED: SKIPPED}


def add_run(connection: sqlite3.Connection, run: Run) -> bool:
    """Store a run, and say whether the history has changed.

    A run that is stored already is replaced by a copy that says more, as after `--resume`.
    """
    info = _outline(run)
    marks = [_mark(record.attempts) for record in run.records]
    of_tests = "".join(m for m, r in zip(marks, run.records, strict=True) if not r.id.is_file)
    ran, failed = (sum(map(of_tests.count, group)) for group in (RAN, BAD))
    query = "SELECT id, json_array_length(info, '$.reruns'), ran FROM runs WHERE uid = ?"
    uid = _uid(connection, info)
    if known := connection.execute(query, [uid]).fetchone():
        extent = (len(info.reruns), ran)
        if extent < known[1:] or (extent == known[1:] and not run.vanished):
            return False
        for table in ("file_runs", "findings", "memories"):
            connection.execute(f"DELETE FROM {table} WHERE run = ?", known[:1])
        connection.execute("DELETE FROM runs WHERE id = ?", known[:1])
    listed = sum(record.entry is not None for record in run.records)
    build = info.label or info.build
    row = (uid, info.kind.value, info.suite, info.family_name, info.start, build)
    number = connection.execute(
        "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*row, ran, failed, listed, ENCODER.encode(info).decode()),
    ).lastrowid
    _add_results(connection, number, run, marks)
    connection.execute("INSERT INTO memories VALUES (?, ?)", [number, packed_memory(run)])
    return True


def _add_results(
    connection: sqlite3.Connection, number: int | None, run: Run, marks: Sequence[str]
) -> None:
    """Store the records of the run with this number. `marks` has the mark of each."""
    by_file: dict[str, list[tuple[Record, str]]] = {}
    absent = [test for test in run.vanished if test.now == "absent" and not test.tolerated]
    lost = [(Record(*test.key, ()), VANISHED) for test in absent]
    for pair in (*zip(run.records, marks, strict=True), *lost):
        by_file.setdefault(pair[0].id.file, []).append(pair)
    findings = {}
    for file, pairs in by_file.items():
        slots = zip(_add_file(connection, number, file, pairs), pairs, strict=True)
        if of_findings := [slot for slot, (record, _) in slots if record.was_finding]:
            findings[file] = of_findings
    if any(record.was_finding is not None for record in run.records):
        text = ENCODER.encode(findings).decode()
        connection.execute("INSERT OR REPLACE INTO findings VALUES (?, ?)", [number, text])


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
    info, seconds = run.info, run.file_seconds()
    files = {
        name: replace(
            info.files.get(name, FileInfo()),
            seconds=seconds.get(name, 0),
            owners=(),
            inventory=None,
        )
        for name in {*info.files, *seconds}
    }
    software = info.software and Build(info.software.core)
    info = replace(info, spans=(), known={}, handed_on=())
    return replace(info, software=software, started=info.start, files=files)


def _mark(attempts: Sequence[Attempt]) -> str:
    return (len(attempts) == 1 and _PLAIN.get(attempts[0].outcome)) or mark_of(attempts)


def _add_file(
    connection: sqlite3.Connection, run: int | None, file: str, pairs: list[tuple[Record, str]]
) -> list[int]:
    """Store one file's records, each given with its mark. Returns the slot of each."""
    connection.execute("INSERT OR IGNORE INTO files (name) VALUES (?)", [file])
    [number] = connection.execute("SELECT id FROM files WHERE name = ?", [file]).fetchone()
    rows = connection.execute(
        "SELECT name, variant FROM tests WHERE file = ? ORDER BY slot", [number]
    )
    slots = {key: slot for slot, key in enumerate(rows)}
    known = len(slots)
    places = [slots.setdefault((r.id[len(file) :], r.variant), len(slots)) for r, _ in pairs]
    new = ((number, slot, *key) for key, slot in slots.items() if slot >= known)
    connection.executemany("INSERT INTO tests VALUES (?, ?, ?, ?)", new)
    _add_operators(connection, number, zip(places, (record.id for record, _ in pairs), strict=True))
    marks, attempts = [NO_RESULT] * len(slots), {}
    for slot, (record, mark) in zip(places, pairs, strict=True):
        marks[slot] = mark
        if record.attempts and (len(record.attempts) > 1 or mark not in (PASSED, SKIPPED)):
            attempts[slot] = list(map(abridged, record.attempts))
    connection.execute(
        "INSERT INTO file_runs VALUES (?, ?, ?, ?)",
        (number, run, "".join(marks), zlib.compress(ENCODER.encode(attempts))),
    )
    return places


def _add_operators(
    connection: sqlite3.Connection, file: int, tests: Iterable[tuple[int, TestId]]
) -> None:
    """Store the operator and dtype of each test, given with its slot, unless they are stored."""
    stored = set(connection.execute("SELECT slot, op, dtype FROM operators WHERE file = ?", [file]))
    rows = ((slot, test.op, test.dtype) for slot, test in tests if test.knows_operator)
    new = ((file, *row) for row in rows if row not in stored)
    connection.executemany("INSERT OR REPLACE INTO operators VALUES (?, ?, ?, ?)", new)
