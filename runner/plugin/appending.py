"""Appending to a file that several processes write, so that no line overwrites another.

The stream must be unbuffered, and open for appending.
"""

from __future__ import annotations

import sys
from time import sleep
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt

    # Nobody can read a byte that is locked, so the lock is on one that the file never reaches.
    _LOCKED_BYTE = 2**31 - 2

    def append(stream: BinaryIO, line: bytes) -> None:
        """Windows seeks to the end and then writes, and another process could get in between.

        The system releases the lock of a process that dies.
        """
        stream.seek(_LOCKED_BYTE)
        while not _lock(stream):
            sleep(0.001)
        try:
            stream.write(line)
        finally:
            stream.seek(_LOCKED_BYTE)
            msvcrt.locking(stream.fileno(), msvcrt.LK_UNLCK, 1)

    def _lock(stream: BinaryIO) -> bool:
        try:
            msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

else:

    def append(stream: BinaryIO, line: bytes) -> None:
        stream.write(line)
