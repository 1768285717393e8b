"""`--warm`: test processes and ranks are forked from an interpreter that has imported torch.

Whoever wants such a process starts Python as always. Before that has imported anything, it hands
its arguments, environment and streams to a server (`relay`). The server (`server`) has done the
imports (`preload`), and forks a process that takes all of that over (`request`). The first process
stays, to pass on signals and the exit status. `policy` says who may start so.

The standard library's forkserver cannot serve here: it starts no script, and skips exit handlers.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

FOLDER = "warm"
"""In a launch's scratch folder. If it exists, the launch is warm."""
NOTES = "notes"
SERVER_NAME, RELAY_NAME = "torchgate-warm", "torchgate-relay"
"""What `ps` shows for the processes that run no test."""


def start(scratch: Path) -> None:
    """Called at the start of every Python process. It returns only if that is to run cold."""
    folder = scratch.with_name(FOLDER)
    if not folder.is_dir():
        return
    if sys.platform == "linux" and hasattr(sys, "orig_argv"):
        from .policy import templates_for_this_process
        from .relay import hand_over

        for template in templates_for_this_process(scratch):
            hand_over(folder, template)
    else:
        note(folder, "--warm needs Linux and Python 3.10, so every process started cold")


def is_warm() -> bool:
    """Whether this process was forked from a server."""
    return f"{__name__}.server" in sys.modules


def after_collection(scratch: Path, variant: str) -> str:
    """In a warm test process: prepare for its ranks. Returns why it must start again, cold."""
    from .policy import announce_ranks
    from .preload import PRELOAD

    announce_ranks(scratch, variant)
    name = PRELOAD.stale_variable(os.environ, scratch.parent)
    return name and f"it sets {name}, which torch reads at import"


def note(folder: Path, text: str) -> None:
    """For the report, which has each text once."""
    with (folder / NOTES).open("a", encoding="utf-8", errors="replace") as stream:
        stream.write(f"{text}\n")
