"""Noticing a child process that has no observer, and so may call any kernel unseen.

A Python child gets its observer through the environment, which a test may clear, and any other
program has none. So a process writes `started PID` for each program that it starts, and `observed
PID` for itself if it will have an observer. A fork keeps the observer of its parent.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from time import sleep
from typing import Any

STARTED, OBSERVED = "started", "observed"
_UNKNOWN_PID = 0
_POLL_SECONDS, _POLLS_FOR_A_START = 0.02, 100
# What torch starts to compile code or to look at the machine. None of these can call a kernel.
_HARMLESS_PROGRAMS = re.compile(
    r"(.*-)?(cc|gcc|g\+\+|c\+\+|clang|clang\+\+|ld|nvcc|hipcc|icx|icpx|ptxas|ninja|objcopy|openssl"
    r"|file|git|ldconfig|lscpu|uname|which|smi|rocminfo|hipconfig)(-[\d.]+)?"
)

Write = Callable[[str, int], None]
"""Adds a line with an event and a pid to the list of children."""


def write_line(path: Path, event: str, pid: int) -> None:
    # The launch deletes the folder at its end, which a stray process may outlive.
    with contextlib.suppress(FileNotFoundError), path.open("ab", buffering=0) as stream:
        stream.write(f"{event} {pid}\n".encode())


def watch_starts(write: Write) -> None:
    """Wrap each of Python's ways to start a program.

    An audit hook would be shorter, but it misses `multiprocessing`, and slows every call of `id`.
    """

    def with_new_pid(start: Callable[..., int]) -> Callable[..., int]:
        @functools.wraps(start)
        def start_and_write(program: Any, *arguments: Any, **options: Any) -> int:
            pid = start(program, *arguments, **options)
            if not _is_harmless(program[0] if isinstance(program, (list, tuple)) else program):
                write(STARTED, pid)
            return pid

        return start_and_write

    def with_pid_from(get_pid: Callable[[], int], start: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(start)
        def write_and_start(*arguments: Any, **options: Any) -> Any:
            write(STARTED, get_pid())
            return start(*arguments, **options)

        return write_and_start

    posix_subprocess = vars(importlib.import_module("_posixsubprocess"))
    posix_subprocess["fork_exec"] = with_new_pid(posix_subprocess["fork_exec"])
    if "subprocess" in sys.modules:  # From Python 3.11 on, it keeps the function under this name.
        vars(sys.modules["subprocess"])["_fork_exec"] = posix_subprocess["fork_exec"]
    functions = vars(os)
    for name in ("posix_spawn", "posix_spawnp"):
        functions[name] = with_new_pid(functions[name])
    for name in ("execv", "execve"):
        functions[name] = with_pid_from(os.getpid, functions[name])
    functions["system"] = with_pid_from(lambda: _UNKNOWN_PID, os.system)


def _is_harmless(program: str | bytes | Path) -> bool:
    return _HARMLESS_PROGRAMS.fullmatch(os.fsdecode(program).rpartition("/")[2]) is not None


class Children:
    """Reads the list of children, as it grows."""

    def __init__(self, path: Path) -> None:
        self._stream = path.open("rb", buffering=0)
        self._unanswered: Counter[int] = Counter()
        """For each pid: how many more programs it has started than observers."""
        self._given_up: set[int] = set()
        self._kill = os.kill  # Tests replace it with mocks.

    def were_all_observed(self) -> bool:
        """Whether each process that has run since the last call had an observer."""
        unobserved = self._unobserved()
        for _ in range(_POLLS_FOR_A_START):
            # A Python that has only just been started has not had the time to answer.
            if not any(self._is_alive(pid) for pid in unobserved - self._given_up):
                break
            sleep(_POLL_SECONDS)
            unobserved = self._unobserved()
        self._given_up = unobserved
        for pid in unobserved:
            if not self._is_alive(pid):
                del self._unanswered[pid]
        return not unobserved

    def forget_the_ended(self) -> None:
        """From now on, only the processes that are still running can count as unobserved."""
        self.were_all_observed()

    def _unobserved(self) -> set[int]:
        for line in self._stream.read().decode().splitlines():
            event, pid = line.split()
            self._unanswered[int(pid)] += 1 if event == STARTED else -1
        return {pid for pid, number in self._unanswered.items() if number > 0}

    def _is_alive(self, pid: int) -> bool:
        try:
            self._kill(pid, 0)
        except OSError:
            return False
        return pid != _UNKNOWN_PID
