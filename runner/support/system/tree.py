"""A command's tree of processes, and what is asked of single processes on every system."""

import contextlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import psutil

# What psutil raises for a process that is gone or out of reach. On Windows and macOS it can be an
# OSError too.
ERRORS = (psutil.Error, OSError)
SECONDS_TO_END = 10
"""A process that is stuck in a driver cannot be killed, so nobody waits longer for one."""
# Long enough for a process that lacks a core to get its turn.
_SECONDS_OF_WATCHING = 2
_MOST_WORK_WHILE_IDLE = 0.02


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    cwd: Path
    environment: Mapping[str, str]


class ProcessTree(Protocol):
    """A running command and all that it starts. None of them outlives torchgate."""

    def wait(self, seconds: float) -> int | None:
        """The exit status (minus the signal that ended it), or None if it is still running.

        Once there is a status, the whole tree has ended.
        """

    def members(self) -> list[psutil.Process]:
        """The command's own process, and then the others by age."""

    def orphans(self) -> list[psutil.Process]:
        """The members that have outlived their parent."""

    def end(self) -> None:
        """Kill all members, and wait until they are gone."""


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(*ERRORS):
            process.kill()


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except ERRORS:
        return False


def birth(process: psutil.Process) -> tuple[float, int]:
    """A key that sorts older processes first."""
    try:
        return process.create_time(), process.pid
    except ERRORS:
        return float("inf"), process.pid


def makes_no_headway(pid: int, cpu_seconds: Callable[[psutil.Process], float]) -> bool:
    """Whether a live process uses next to no CPU time for a while."""
    try:
        process = psutil.Process(pid)
        before = cpu_seconds(process)
        time.sleep(_SECONDS_OF_WATCHING)
        # The time can also fall, where it is the sum over threads and one of them has ended.
        return abs(cpu_seconds(process) - before) <= _MOST_WORK_WHILE_IDLE and is_running(process)
    except ERRORS:
        return False
