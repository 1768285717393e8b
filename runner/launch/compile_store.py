"""The compile store as torchgate sees it: its folder, its size, and what it did for a run.

`runner.plugin.compile_store` fills it and reads it, inside the test processes.
"""

import contextlib
import errno
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.attempts.job import Job
from runner.launch.driver_caches import DRIVER_CACHES, version_of_drivers
from runner.model.runs import RunInfo
from runner.model.shortcuts import Shortcut
from runner.plugin.compile_store import RUN_FOLDER, STORE
from runner.plugin.compile_store.items import ALL_ITEMS
from runner.plugin.compile_store.tally import StoreTally
from runner.plugin.scratch import CACHES
from runner.pytorch.sample import cache_folder
from runner.support import system
from runner.support.text import count, duration

MOST_BYTES = 5 * 10**9
_ROOM_FOR_DRIVERS = 10**9
_DRIVERS = "drivers"


@dataclass(frozen=True)
class CompileStore:
    folder: Path | None = None
    """None if the run does without a store."""
    driver_caches: Mapping[str, str] = field(default_factory=dict)
    """The folder for each variable that names the cache of a driver or a library."""
    notes: Sequence[str] = ()

    @classmethod
    def open(cls, job: Job, info: RunInfo) -> "CompileStore":
        if Shortcut.COMPILE_STORE not in job.shortcuts:
            return cls()
        folder = cache_folder().absolute() / "compile-store"
        try:
            _make_private(folder)
        except OSError as error:
            why = f"{folder} cannot be the compile store ({error.strerror})"
            return cls(notes=[f"{why}; set TORCHGATE_CACHE to a folder of your own"])
        if job.target.platform.device == "cpu" or sys.platform != "linux":
            return cls(folder)
        return cls(folder, _driver_caches(folder / _DRIVERS / version_of_drivers(job, info)))

    def variables(self, users: Mapping[str, str]) -> dict[str, str]:
        """For a launch that may use the store. A cache that the user has named stays theirs."""
        caches = {name: path for name, path in self.driver_caches.items() if not users.get(name)}
        return {STORE: str(self.folder or ""), **caches}

    def close(self, private: Path) -> list[str]:
        """Returns the notes for the run that has this private folder."""
        totals = StoreTally(private / RUN_FOLDER).totals()
        if self.folder and (totals.misses or self.driver_caches):
            with contextlib.suppress(OSError):  # Another run is dropping the same items.
                trim(self.folder, MOST_BYTES)
        notes = [*self.notes, *totals.notes]
        if compiles := totals.hits + totals.misses:
            hits = f"{count(totals.hits, 'hit')} in {count(compiles, 'compile')}"
            saved = duration(totals.seconds_saved)
            notes.insert(0, f"the compile store had {hits}, and saved {saved}")
        return notes


def trim(store: Path, most_bytes: int) -> None:
    """Drop what was used least recently. The drivers' caches of one version go together."""
    paths = [*store.glob(ALL_ITEMS), *store.glob(f"{_DRIVERS}/*")]
    kept_bytes = 0
    for path in sorted(paths, key=lambda path: path.lstat().st_mtime, reverse=True):
        is_folder = path.is_dir()
        size = sum(file.lstat().st_size for file in (path.rglob("*") if is_folder else [path]))
        if kept_bytes + size <= most_bytes:
            kept_bytes += size
        elif is_folder:
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def _make_private(folder: Path) -> None:
    """The store holds code that will run, so nobody else may write to it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not system.is_own(folder.resolve()):
        raise PermissionError(errno.EPERM, "it belongs to another user")
    if os.name == "posix" and folder.stat().st_mode & 0o077:
        folder.chmod(folder.stat().st_mode & 0o700)


def _driver_caches(folder: Path) -> dict[str, str]:
    """None of them if the store cannot be written to, since a library may fail on that."""
    caches = {name: folder / CACHES[name] for name in DRIVER_CACHES}
    try:
        for cache in caches.values():
            cache.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
    except OSError:
        return {}
    is_writable = all(os.access(cache, os.W_OK) for cache in caches.values())
    has_room = shutil.disk_usage(folder).free > _ROOM_FOR_DRIVERS
    return {name: str(cache) for name, cache in caches.items()} if is_writable and has_room else {}
