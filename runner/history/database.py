"""Opening the history, in one transaction, so that a change is whole or absent."""

import contextlib
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from runner.store.upgrades.history import upgrade_tables
from runner.support.errors import UserError
from runner.support.files import shown

VERSION = 2
_APPLICATION_ID = int.from_bytes(b"tgat", "big")
_SECONDS_FOR_THE_LOCK = 900


@contextlib.contextmanager
def transaction(path: Path, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
    """A damaged file, or one of another program or a later release, is refused and left alone."""
    if writes:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists():
        raise UserError(f"there is no history at {shown(path)}; make it with `history add`")
    try:
        connection = sqlite3.connect(path, _SECONDS_FOR_THE_LOCK, isolation_level=None)
        with contextlib.closing(connection):  # Closing rolls back what is not committed.
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            _prepare(connection, path, writes=writes)
            yield connection
            connection.execute("COMMIT" if writes else "ROLLBACK")
    except (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError) as error:
        raise UserError(
            f"cannot use {shown(path)} as a history ({error}), so it was left as it is; check the "
            "path, restore an earlier copy, or add the runs to a new file"
        ) from None


def _prepare(connection: sqlite3.Connection, path: Path, *, writes: bool) -> None:
    if not _ask(connection, "SELECT count(*) FROM sqlite_master"):
        _create(connection)
        return
    if _ask(connection, "PRAGMA application_id") != _APPLICATION_ID:
        raise sqlite3.DatabaseError("it is another program's database")
    version = _ask(connection, "PRAGMA user_version")
    if version not in (1, VERSION):
        raise UserError(f"{shown(path)} is a history of version {version}; upgrade torchgate")
    if writes and (finding := _ask(connection, "PRAGMA quick_check(1)")) != "ok":
        raise sqlite3.DatabaseError(f"it is damaged: {str(finding).splitlines()[-1]}")
    upgrade_tables(connection, _schema(), writes=writes)
    if writes and version < VERSION:
        connection.execute(f"PRAGMA user_version = {VERSION}")


def _create(connection: sqlite3.Connection) -> None:
    for statement in _schema():
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")


def _ask(connection: sqlite3.Connection, query: str) -> object:
    return connection.execute(query).fetchone()[0]


def _schema() -> list[str]:
    return Path(__file__).with_name("schema.sql").read_text().split(";\n")
