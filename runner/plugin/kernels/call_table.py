"""The file in which observers tick the operators that they see. `observer.cpp` has its layout."""

from __future__ import annotations

import mmap
from pathlib import Path

SLOTS, NAME_BYTES = 2**14, 256
LOST_CALL = ""
"""Stands among the names for a call that the table had no room for."""

_HASH_BYTES = 8


def create_table(path: Path) -> None:
    with path.open("wb") as stream:
        stream.truncate(SLOTS * (1 + NAME_BYTES + _HASH_BYTES))


class CallTable:
    def __init__(self, path: Path) -> None:
        with path.open("r+b") as stream:
            self._memory = mmap.mmap(stream.fileno(), 0)

    def take(self) -> set[str]:
        """The operators that have been called since the last time."""
        names = set()
        slot = self._memory.find(b"\1", 0, SLOTS)
        while slot >= 0:
            self._memory[slot] = 0
            names.add(self._name_in(slot) if slot else LOST_CALL)
            slot = self._memory.find(b"\1", slot + 1, SLOTS)
        return names

    def _name_in(self, slot: int) -> str:
        start = SLOTS + slot * NAME_BYTES
        return self._memory[start : start + NAME_BYTES].rstrip(b"\0").decode(errors="replace")
