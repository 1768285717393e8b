"""Getting the stacks of a hung launch's processes into its log."""

from collections.abc import Iterable
from pathlib import Path

import psutil

from runner.plugin import warm
from runner.support import processes
from runner.support.system import native

_MOST_STACKS = 9


def print_stacks(suspended: Iterable[psutil.Process], suspect: int | None, log: Path) -> None:
    """Take the processes one by one, so that no two stacks mix. The pid `suspect` goes first."""
    hung = sorted(filter(_has_a_stack, suspended), key=lambda process: process.pid != suspect)
    for process in hung[:_MOST_STACKS]:
        native.print_stack(process, log)


def _has_a_stack(process: psutil.Process) -> bool:
    """Whether the process is a Python that runs tests, and so has a stack worth printing."""
    try:
        is_of_warm_start = process.name() in (warm.SERVER_NAME, warm.RELAY_NAME)
        return "python" in process.exe().lower() and not is_of_warm_start
    except processes.ERRORS:
        return False
