"""The history's table of kernel records."""

import sqlite3
from pathlib import Path

from runner.model.kernels import KernelRecord
from runner.store.kernel_records import decode_records, encode_records


def read_kernel_record(connection: sqlite3.Connection, path: Path, name: str) -> KernelRecord:
    """An empty record if the history at `path` has none of that name."""
    row = connection.execute("SELECT record FROM kernels WHERE name = ?", [name]).fetchone()
    records = decode_records(row[0], path) if row else {}
    return records.get(name, KernelRecord())


def write_kernel_record(connection: sqlite3.Connection, name: str, record: KernelRecord) -> None:
    row = (name, encode_records({name: record}))
    connection.execute("INSERT OR REPLACE INTO kernels VALUES (?, ?)", row)
