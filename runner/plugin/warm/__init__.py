"""`--warm`: test processes and ranks are forked from an interpreter that has imported torch.

Whoever wants such a process starts Python as always. Before that has imported anything, it hands
its arguments, environment and streams to a server (`relay`). The server (`server`) has done the
imports (`preload`), and forks a process that takes all of that over (`request`). The first process
stays, to pass on signals and the exit status. `policy` says who may start so.

The standard library's forkserver cannot serve here: it starts no script, and skips exit handlers.
"""

from __future__ import annotations

from pathlib import Path

FOLDER = "warm"
"""The launch is warm if its folder has a subfolder of this name."""
NOTES = "notes"
SERVER_NAME, RELAY_NAME = "torchgate-warm", "torchgate-relay"
"""What `ps` shows for the processes that run no test."""


def note(folder: Path, text: str) -> None:
    """Leave a note for the report, which shows each text once."""
    with (folder / NOTES).open("a", encoding="utf-8", errors="replace") as stream:
        stream.write(f"{text}\n")
