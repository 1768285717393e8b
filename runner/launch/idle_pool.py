"""Noticing that run_test.py is past its last file, and is starting a pool that it will not use.

Each process of that pool imports torch for nothing (2.8), which costs more than a small file does.
So the launch is ended as soon as the pool appears.
"""

import contextlib

import psutil

from runner.drivers.log import Log
from runner.support import processes
from runner.support.processes import Child

# How the program of a pool's process begins, and that of its resource tracker.
_POOL_PROGRAM = "from multiprocessing."


class IdlePool:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._children: set[psutil.Process] = set()
        """The children that run_test.py was last seen with, since it reached its last file."""

    def has_started(self, run_test: Child) -> bool:
        """Whether the pool has taken the place of the last file's processes.

        Older versions (2.5) start the pool before any file. Their first children thus never end,
        and the answer stays no.
        """
        earlier = self._children
        if not self._is_on_last_file() or any(child.is_running() for child in earlier):
            return False
        self._children = run_test.children() or earlier
        return bool(earlier) and any(map(_is_of_a_pool, self._children))

    def _is_on_last_file(self) -> bool:
        """False for a file that runs in the command's own process, since a pool may be its own."""
        log = self._log
        if log.current is None or log.waiting or log.is_one_process:
            return False
        return log.sections[log.current].executed


def _is_of_a_pool(process: psutil.Process) -> bool:
    with contextlib.suppress(*processes.ERRORS):
        return any(word.startswith(_POOL_PROGRAM) for word in process.cmdline())
    return False
