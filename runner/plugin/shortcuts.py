"""Which shortcuts a launch offers, and the note that a process leaves when it takes one.

Any process may leave a note: a test's own, a rank, or a compile worker. The shortcut then marks
each attempt of the current file that ends later in this launch. A warm start needs no note, since
the journal tells of it. `runner.drivers.shortcuts` reads the notes.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from time import time

from ..model.shortcuts import Shortcut
from .appending import append

NOTES = "shortcuts.txt"
_OFFERED = "TORCHGATE_SHORTCUTS"
_LOGS = "TORCHGATE_LOGS"
# Tests change their environment, and some clear it.
_offered, _logs = os.environ.get(_OFFERED, "").split(), os.environ.get(_LOGS, "")
_taken: set[Shortcut] = set()


def launch_variables(offered: Iterable[Shortcut], logs: Path) -> dict[str, str]:
    """`logs` is the folder of the launch's journals."""
    names = sorted(shortcut.value for shortcut in offered)
    return {_OFFERED: " ".join(names), _LOGS: str(logs)}


def is_offered(shortcut: Shortcut) -> bool:
    return shortcut.value in _offered


def take(shortcut: Shortcut) -> None:
    """Call this before the shortcut can have any effect. If it raises OSError, do without."""
    if shortcut in _taken:
        return
    log_size = Path(_logs).with_suffix(".log").stat().st_size
    with Path(_logs, NOTES).open("ab", buffering=0) as notes:
        append(notes, f"{shortcut.value} {log_size} {time()}\n".encode())
    _taken.add(shortcut)
