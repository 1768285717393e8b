"""Digests of files and of folders' names. A process reads each again only if it has changed.

A change shows in `ctime`, which no program can set. Every compile looks at thousands of paths, so
they are plain texts here, which is several times as fast as `Path`.
"""

# ruff: noqa: PTH116, PTH123

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable, Iterable
from time import time_ns
from typing import Generic, NamedTuple, TypeVar

_SECOND = 10**9
_TICK = _SECOND // 50
_Value = TypeVar("_Value")


def has_changed_since(moment: int, path: str) -> bool:
    """Whether the file or folder may have changed since `moment`, which is from `time_ns`."""
    return _may_be_newer(os.stat(path), moment)


def _may_be_newer(status: os.stat_result, moment: int) -> bool:
    """The times of files lag by a tick of the clock, and some file systems keep whole seconds."""
    lag = _TICK if status.st_ctime_ns % _SECOND else 2 * _SECOND
    return status.st_ctime_ns + lag >= moment


class _UntilChanged(Generic[_Value]):
    """Remembers what was read from each path."""

    def __init__(self, read: Callable[[str], _Value]) -> None:
        self._read = read
        self._known: dict[tuple[int, ...], _Value] = {}

    def value(self, path: str, status: os.stat_result) -> _Value:
        state = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
        if state in self._known:
            return self._known[state]
        may_change_unseen = _may_be_newer(status, time_ns())
        value = self._read(path)
        if not may_change_unseen:
            self._known[state] = value
        return value


class _Listing(NamedTuple):
    digest: str
    folders: list[str]


def _read_file(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _read_folder(path: str) -> _Listing:
    try:
        entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    except PermissionError:
        entries = []
    names = b"/".join(os.fsencode(entry.name) for entry in entries)
    folders = [entry.name for entry in entries if entry.is_dir()]
    return _Listing(hashlib.sha256(names).hexdigest(), folders)


_files, _folders = _UntilChanged(_read_file), _UntilChanged(_read_folder)


def file_digest(path: str) -> str:
    """Empty if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return _files.value(path, status) if stat.S_ISREG(status.st_mode) else ""


class FolderTree:
    """Some folders and all those below them."""

    def __init__(self, roots: Iterable[str]) -> None:
        self._statuses: dict[tuple[int, int], os.stat_result] = {}
        digest, waiting = hashlib.sha256(), list(roots)
        while waiting:
            folder = waiting.pop()
            status = os.stat(folder)
            listing = _folders.value(folder, status)
            digest.update(listing.digest.encode())
            if (status.st_dev, status.st_ino) not in self._statuses:
                self._statuses[status.st_dev, status.st_ino] = status
                waiting += [f"{folder}/{name}" for name in listing.folders]
        self.digest = digest.hexdigest()
        """It covers the names of all their files, and no contents."""

    def holds(self, files: Iterable[str]) -> bool:
        statuses = map(os.stat, set(map(os.path.dirname, files)))
        return all((status.st_dev, status.st_ino) in self._statuses for status in statuses)

    def has_changed_since(self, moment: int) -> bool:
        return any(_may_be_newer(status, moment) for status in self._statuses.values())
