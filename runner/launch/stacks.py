"""Making the processes of a hung launch print their stacks into its log."""

import contextlib
import time
from collections.abc import Iterable

import psutil

from runner.plugin import warm
from runner.support import processes, system

_MOST_STACKS = 9
_SECONDS_FOR_A_STACK = 3


def print_stacks(suspended: Iterable[psutil.Process], suspect: int | None) -> None:
    """Abort the processes one by one, so that no two stacks mix. The pid `suspect` goes first."""
    hung = sorted(filter(_has_a_stack, suspended), key=lambda process: process.pid != suspect)
    for process in hung[:_MOST_STACKS]:
        _collect_stack(process)


def _has_a_stack(process: psutil.Process) -> bool:
    """Whether the process is a Python that runs tests, and so has a stack worth printing."""
    try:
        is_of_warm_start = process.name() in (warm.SERVER_NAME, warm.RELAY_NAME)
        return "python" in process.exe().lower() and not is_of_warm_start
    except processes.ERRORS:
        return False


def _collect_stack(process: psutil.Process) -> None:
    with contextlib.suppress(*processes.ERRORS):
        system.abort_with_stack(process)
        process.resume()
        give_up = time.monotonic() + _SECONDS_FOR_A_STACK
        while processes.is_running(process) and time.monotonic() < give_up:
            time.sleep(0.02)
