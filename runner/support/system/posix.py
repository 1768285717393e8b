"""Linux and macOS."""

import contextlib
import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

import psutil

from runner.support.system import keeper
from runner.support.system.tree import (
    ERRORS,
    Command,
    ProcessTree,
    birth,
    is_running,
    makes_no_headway,
)

assert sys.platform != "win32"

_START_KEEPER = (
    f"import sys; sys.path[0] = {str(Path(__file__).parents[3])!r}; "
    f"from {keeper.__name__} import keep; keep()"
)
_WAITING = (psutil.STATUS_SLEEPING, psutil.STATUS_IDLE, psutil.STATUS_STOPPED)
_SECONDS_FOR_A_STACK = 3


def start_tree(command: Command, output: IO[bytes]) -> ProcessTree:
    return _KeptTree(command, output)


class _KeptTree:
    """The descendants of a keeper."""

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
        self._root = psutil.Process(self._keeper.pid)
        # With a timeout, `Popen.wait` would wake up 20 times a second for each worker.
        self._waiter = threading.Thread(target=self._keeper.wait, daemon=True)
        self._waiter.start()

    def wait(self, seconds: float) -> int | None:
        self._waiter.join(seconds)
        if (status := self._keeper.returncode) is None:
            return None
        return keeper.SIGNAL_BASE - status if keeper.SIGNAL_BASE < status < 255 else status

    def members(self) -> list[psutil.Process]:
        return self._under_the_keeper(recursive=True)

    def orphans(self) -> list[psutil.Process]:
        return self._under_the_keeper(recursive=False)[1:]

    def end(self) -> None:
        with contextlib.suppress(OSError):
            self._lifeline.close()
        self._keeper.wait()

    def _under_the_keeper(self, *, recursive: bool) -> list[psutil.Process]:
        try:
            return sorted(self._root.children(recursive), key=birth)
        except ERRORS:
            return []


def print_stack(suspended: psutil.Process, log: Path) -> None:
    """Abort a Python process. Its faulthandler prints to its standard error, which is `log`."""
    with contextlib.suppress(*ERRORS):
        if sys.platform == "linux":
            suspended.rlimit(psutil.RLIMIT_CORE, (0, 0))
        suspended.send_signal(signal.SIGABRT)
        suspended.resume()
    give_up = time.monotonic() + _SECONDS_FOR_A_STACK
    while is_running(suspended) and time.monotonic() < give_up:
        time.sleep(0.02)


def is_idle(pid: int) -> bool:
    """Whether a process is only waiting. One that lacks a core, reads the disk or has ended is
    not."""
    if sys.platform != "linux":  # macOS calls a process running even while it sleeps.
        return makes_no_headway(pid, lambda process: sum(process.cpu_times()[:2]))
    try:
        for _ in range(10):
            time.sleep(0.02)
            if psutil.Process(pid).status() not in _WAITING:
                return False
    except ERRORS:
        return False
    return True
