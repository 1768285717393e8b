"""Version 1 of the history."""

import os
import sqlite3
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.records import Attempt
from runner.model.runs import RunInfo
from runner.secrets.text import Secrets

_LATER_TABLES = ("operators", "findings", "memories", "kernels")


def upgrade_tables(connection: sqlite3.Connection, schema: Iterable[str], *, writes: bool) -> None:
    """Add the tables that an older history lacks. For a reader, empty ones stand in."""
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    absent = set(_LATER_TABLES) - present
    for statement in schema:
        if any(f"CREATE TABLE {name}" in statement for name in absent):
            connection.execute(statement if writes else statement.replace("TABLE", "TEMP TABLE"))
    if writes:
        _name_releases(connection)


def _name_releases(connection: sqlite3.Connection) -> None:
    """Release 0.2 stored a family without its release, so a query would see two families."""
    query = "SELECT id, json_extract(info, '$.facts.torch') FROM runs WHERE family NOT LIKE ?"
    for number, version in connection.execute(query, ["%torch=%"]).fetchall():
        if word := Facts(torch=version).family[-1]:
            update = "UPDATE runs SET family = trim(family || ' ' || ?) WHERE id = ?"
            connection.execute(update, [word, number])


def upgrade_attempts(
    by_slot: dict[int, tuple[Attempt, ...]], info: RunInfo, files: Collection[str]
) -> dict[int, tuple[Attempt, ...]]:
    """Release 0.2 stored the messages of plain JUnit without masking them."""
    if not (by_slot and info.is_plain_junit):
        return by_slot
    secrets = Secrets.of(os.environ, public=files)

    def masked(attempt: Attempt) -> Attempt:
        return replace(attempt, message=secrets.masked(attempt.message))

    return {slot: tuple(map(masked, attempts)) for slot, attempts in by_slot.items()}


def upgrade_id(test: TestId) -> TestId:
    """Release 0.2 left the password of a URL in an id."""
    return Secrets().masked_id(test) if "://" in test else test
