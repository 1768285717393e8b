"""Adding one run's results of one test file to the history."""

import sqlite3
import zlib
from collections.abc import Sequence

from runner.history.marks import NO_RESULT, PASSED, SKIPPED, VANISHED
from runner.model.codec import ENCODER
from runner.model.records import Record, abridged

MarkedRecord = tuple[Record, str]
"""A record with its mark. It is a plain tuple, since a run may have a million."""


def add_file(
    connection: sqlite3.Connection, run_number: int, file: str, results: Sequence[MarkedRecord]
) -> list[int]:
    """Store the file's results under a run. Returns the slot of each."""
    connection.execute("INSERT OR IGNORE INTO files (name) VALUES (?)", [file])
    [file_number] = connection.execute("SELECT id FROM files WHERE name = ?", [file]).fetchone()
    records = [record for record, _ in results]
    slots, width = _add_tests(connection, file_number, file, records)
    _add_operators(connection, file_number, slots, records)
    marks, attempts = [NO_RESULT] * width, {}
    for slot, (record, mark) in zip(slots, results, strict=True):
        marks[slot] = mark
        # An empty list tells a test that did not run, as under a skip, from one that is gone.
        if len(record.attempts) > 1 or mark not in (PASSED, SKIPPED, VANISHED):
            attempts[slot] = [abridged(attempt) for attempt in record.attempts]
    connection.execute(
        "INSERT INTO file_runs VALUES (?, ?, ?, ?)",
        (file_number, run_number, "".join(marks), zlib.compress(ENCODER.encode(attempts))),
    )
    return slots


def _add_tests(
    connection: sqlite3.Connection, file_number: int, file: str, records: Sequence[Record]
) -> tuple[list[int], int]:
    """Give each new test a slot. Returns the slot of each record, and how many the file has."""
    query = "SELECT name, variant FROM tests WHERE file = ? ORDER BY slot"
    slot_of = {name: slot for slot, name in enumerate(connection.execute(query, [file_number]))}
    slots, new_rows = [], []
    for record in records:
        name = (record.id[len(file) :], record.variant)
        slot = slot_of.get(name)
        if slot is None:
            slot = slot_of[name] = len(slot_of)
            new_rows.append((file_number, slot, *name))
        slots.append(slot)
    connection.executemany("INSERT INTO tests VALUES (?, ?, ?, ?)", new_rows)
    return slots, len(slot_of)


def _add_operators(
    connection: sqlite3.Connection,
    file_number: int,
    slots: Sequence[int],
    records: Sequence[Record],
) -> None:
    query = "SELECT slot, op, dtype FROM operators WHERE file = ?"
    stored = set(connection.execute(query, [file_number]))
    new_rows = []
    for slot, record in zip(slots, records, strict=True):
        test = record.id
        if test.knows_operator and (slot, test.op, test.dtype) not in stored:
            new_rows.append((file_number, slot, test.op, test.dtype))
    connection.executemany("INSERT OR REPLACE INTO operators VALUES (?, ?, ?, ?)", new_rows)
