"""How the processes that share a file divide its tests, so that each test has one owner.

They meet at a board, which is two files in the run's scratch folder:

    NAME.tests    the tests to run, in the file's own order, as the first process collected them
    NAME.claims   a line for each claim: a test's position, and who wants it

A process appends its claim and reads the file back. The first claim of a test wins, so a process
may die at any moment. The board holds no result: a test that was claimed and not finished is still
owed in the ledger, which puts it on the next board.

The other processes wait for a third file, which is empty and has the round's name. torchgate
creates it when the file turns out to be worth sharing.
"""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from .appending import append


def open_to_joiners(boards: Path, round_name: str) -> None:
    (boards / round_name).touch()


def is_open_to_joiners(boards: Path, round_name: str) -> bool:
    return (boards / round_name).exists()


class Board:
    def __init__(self, path: Path, tests: Sequence[str], *, joins: bool) -> None:
        """`tests` has a text for each of this process's tests, which identifies the test in every
        process. `joins` is false for the first process, which sets the board up."""
        listing = path.with_suffix(".tests")
        if not joins:  # The board opens only after this process has started a test.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".claims").write_bytes(b"")
            listing.write_text(json.dumps(list(tests)), encoding="utf-8")
        indexes = {test: index for index, test in enumerate(tests)}
        self._indexes = [indexes.get(test) for test in json.loads(listing.read_bytes())]
        """For each position on the board: the test's index in `tests`, if this process has it."""
        # A test that differs from one process to the next is left to the first process.
        self._is_free = [index is not None for index in self._indexes]
        self._claims = path.with_suffix(".claims").open("a+b", buffering=0)
        self._name, self._read_up_to = os.urandom(6).hex().encode(), 0
        self._next = None if joins else 0

    def __iter__(self) -> Iterator[tuple[int, bool]]:
        """Claim one test at a time. Yields the test's index in `tests`, and whether the process has
        left the file's own order by then."""
        position, has_jumped = self._next, False
        with self._claims:
            while True:
                if position is None or not self._claim(position):
                    position, has_jumped = self._claim_elsewhere(), True
                if position is None or (index := self._indexes[position]) is None:
                    return
                yield index, has_jumped
                position += 1

    def _claim(self, position: int) -> bool:
        """Ask for one test, and say whether this process has won it."""
        if position >= len(self._is_free) or not self._is_free[position]:
            return False
        append(self._claims, b"%d %s\n" % (position, self._name))
        has_won = position in self._read_claims()
        self._is_free[position] = False
        return has_won

    def _claim_elsewhere(self) -> int | None:
        """Take the second half of the longest free stretch, since another process is probably
        working through its first half."""
        self._read_claims()
        while stretch := max(self._free_stretches(), key=len, default=None):
            if self._claim(middle := stretch[len(stretch) // 2]):
                return middle
        return None

    def _free_stretches(self) -> Iterator[range]:
        start = 0
        for is_free, group in itertools.groupby(self._is_free):
            end = start + len(list(group))
            if is_free:
                yield range(start, end)
            start = end

    def _read_claims(self) -> list[int]:
        """Take in the new claims. Returns the positions that this process has won among them."""
        self._claims.seek(self._read_up_to)
        lines, newline, _ = self._claims.read().rpartition(b"\n")
        self._read_up_to += len(lines) + len(newline)
        won = []
        for number, name in map(bytes.split, lines.splitlines()):
            if self._is_free[int(number)] and name == self._name:
                won.append(int(number))
            self._is_free[int(number)] = False
        return won
