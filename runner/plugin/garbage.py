"""Collecting garbage less often while a process starts.

Importing torch and collecting the tests makes about a million objects that stay. At Python's usual
pace, looking them over for garbage takes a fifth of that time. The tests themselves run at the
usual pace.
"""

from __future__ import annotations

import gc

_USUAL = gc.get_threshold()[0]
_WHILE_STARTING = 100_000


def collect_seldom() -> None:
    gc.set_threshold(_WHILE_STARTING)


def collect_as_usual() -> None:
    """Undo `collect_seldom`, unless the test file has chosen a pace of its own."""
    if gc.get_threshold()[0] == _WHILE_STARTING:
        gc.set_threshold(_USUAL)
