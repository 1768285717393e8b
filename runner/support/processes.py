"""Child processes that never outlive torchgate, even when it is killed.

Each command runs under a keeper: this module, started as a program. The keeper ends the
command's whole tree when the command exits or when its own standard input closes, which the
operating system sees to however torchgate ends.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from runner.support import system
from runner.support.stop import SIGNALS

# What psutil raises for a process that is gone or out of reach. On Windows and macOS it can be an
# OSError too.
ERRORS = (psutil.Error, OSError)
_TAG = "TORCHGATE_PROCESS_TREE"
_START_KEEPER = (
    f"import sys; sys.path[0] = {str(Path(__file__).parents[2])!r}; "
    "from runner.support.processes import keep; keep()"
)
_SIGNAL_BASE = 128
_WAITING = (psutil.STATUS_SLEEPING, psutil.STATUS_IDLE, psutil.STATUS_STOPPED)


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    cwd: Path
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Finished:
    status: int | None
    """None if the command ran out of time."""
    output: str

    @property
    def last_line(self) -> str:
        if self.status is None:
            return "no answer in time"
        return self.output.strip().rpartition("\n")[2].strip() or f"exit status {self.status}"


class Child:
    """A running command, and everything that it starts."""

    def __init__(self, command: Command, output: IO[bytes]) -> None:
        self._keeper = subprocess.Popen(
            [sys.executable, "-c", _START_KEEPER],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        assert self._keeper.stdin
        self._lifeline = self._keeper.stdin
        request = [list(command.arguments), str(command.cwd), dict(command.environment)]
        self._lifeline.write(json.dumps(request).encode() + b"\n")
        self._lifeline.flush()

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def wait(self, seconds: float) -> int | None:
        """The exit status (minus the signal that ended it), or None if it is still running."""
        try:
            status = self._keeper.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        return _SIGNAL_BASE - status if _SIGNAL_BASE < status < 255 else status

    def tree(self) -> list[psutil.Process]:
        """The command's own process, then all that it started and that still runs."""
        try:
            tree = sorted(psutil.Process(self._keeper.pid).children(recursive=True), key=_age)
        except ERRORS:
            return []
        return tree[1:] if len(tree) > 1 and _is_launcher_of(tree[0], tree[1]) else tree

    def children(self) -> set[psutil.Process]:
        """The processes that the command's own process has started directly."""
        with contextlib.suppress(*ERRORS):
            return {child for own in self.tree()[:1] for child in own.children()}
        return set()

    def end_orphans(self, older_than: int | None, spared_name: str) -> None:
        """Kill the processes that have outlived their parent, except those named `spared_name`.

        If `older_than` is a pid, the orphans that are younger than that process are spared too.
        """
        with contextlib.suppress(*ERRORS):
            orphans = sorted(psutil.Process(self._keeper.pid).children(), key=_age)[1:]
            limit = _age(psutil.Process(older_than)) if older_than else (float("inf"), 0)
            for orphan in orphans:
                if _age(orphan) < limit and orphan.name() != spared_name:
                    kill([orphan, *orphan.children(recursive=True)])

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self._lifeline.close()
        self._keeper.wait()


def capture(command: Command, timeout: float) -> Finished:
    """Run a command to its end, or until `timeout`, and return what it printed."""
    with tempfile.TemporaryFile() as output:
        with Child(command, output) as child:
            status = child.wait(timeout)
        output.seek(0)
        return Finished(status, output.read().decode(errors="replace"))


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(*ERRORS):
            process.kill()


def is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except ERRORS:
        return False


def is_idle(pid: int) -> bool:
    """Whether a process is only waiting. One that lacks a core, reads the disk or has ended is
    not."""
    try:
        for _ in range(10):
            time.sleep(0.02)
            if psutil.Process(pid).status() not in _WAITING:
                return False
    except ERRORS:
        return False
    return True


def keep() -> None:
    """The keeper's main function."""
    system.adopt_orphans()
    system.forbid_core_files()
    # A signal to the whole CI job must not end the keeper before the keeper has ended the tests.
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)
    arguments, cwd, environment = json.loads(sys.stdin.buffer.readline())
    tag = os.urandom(16).hex()
    try:
        child = subprocess.Popen(
            arguments,
            cwd=cwd,
            env={**environment, _TAG: tag},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        sys.exit(f"cannot start {arguments[0]}: {error.strerror}")

    def end_with_torchgate() -> None:
        os.read(sys.stdin.fileno(), 1)
        _end_tree(tag)
        os._exit(1)

    threading.Thread(target=end_with_torchgate, daemon=True).start()
    status = system.wait_reaping(child)
    _end_tree(tag)
    os._exit(exit_code(status))


def exit_code(status: int) -> int:
    """A child's status as `os._exit` takes it. The status of a crash on Windows must be signed."""
    return _SIGNAL_BASE - status if status < 0 else ctypes.c_int32(status).value


def _end_tree(tag: str) -> None:
    """Kill until nothing is left, or give up on a process that is stuck in a driver."""
    give_up = time.monotonic() + 10
    while (left := _members(tag)) and time.monotonic() < give_up:
        kill(left)
        time.sleep(0.01)
    system.reap_the_dead()


def _members(tag: str) -> list[psutil.Process]:
    """The keeper's descendants. Where orphans are not adopted, the tag in their environment shows
    them."""
    found = set(psutil.Process().children(recursive=True))
    for process in psutil.process_iter():
        with contextlib.suppress(*ERRORS):
            if process.environ().get(_TAG) == tag:
                found.add(process)
    # Parents go first, or they would report the deaths of their children.
    return sorted(filter(is_running, found), key=_age)


def _is_launcher_of(parent: psutil.Process, child: psutil.Process) -> bool:
    """In a virtual environment on Windows, `python.exe` only starts the real one and waits."""
    try:
        arguments = child.cmdline()[1:]
        is_passed_on = bool(arguments) and parent.cmdline()[-len(arguments) :] == arguments
        return is_passed_on and parent.exe() != child.exe()
    except ERRORS:
        return False


def _age(process: psutil.Process) -> tuple[float, int]:
    try:
        return process.create_time(), process.pid
    except ERRORS:
        return float("inf"), process.pid
