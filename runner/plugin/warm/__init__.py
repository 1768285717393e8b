"""`--warm`: test processes and ranks are forked from an interpreter that has imported torch.

Such a process is started as usual, with `python`. Then:

1. `policy` says whether the process may start warm, and which imports it wants.
2. Before the process has imported anything, `relay` sends its arguments, environment and streams
   to a server. The first process to ask starts that server.
3. The `server` has done the imports (`preload`), and forks. The fork takes over all that was sent
   (`request`), and runs the program.
4. The original process stays as a relay, which passes on signals and the exit status.

A test can tell a warm process from a cold one in these ways. Its parent knows it by the relay's id,
and the relay cannot pass on SIGSTOP. Its stack has three more frames at the bottom. It has the same
address layout as its siblings, and `gc.get_objects()` does not list what was imported ahead.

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
