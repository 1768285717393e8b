"""Shortcuts: what only saves time, and must never decide a result.

One rule holds for all of them. An unexpected result with a shortcut gets a retry without any. If
that goes well, one more attempt with the shortcut tells whether it is to blame, or the test is a
flake. A failure that only the shortcut causes is reported, and not held against the test.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum


class Shortcut(str, Enum):
    """Each value is also the name of the field that marks an `Attempt`."""

    WARM = "warm"
    COMPILE_STORE = "compile_store"
    RECORDER = "recorder"


_NAMES = {
    Shortcut.WARM: "a warm start",
    Shortcut.COMPILE_STORE: "the compile store",
    Shortcut.RECORDER: "the recorder of kernels",
}


def named(shortcuts: Iterable[Shortcut]) -> str:
    """Such as `a warm start and the compile store`."""
    return " and ".join(_NAMES[shortcut] for shortcut in shortcuts)
