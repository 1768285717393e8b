"""Giving an observer to a test process, and to each Python that descends from it."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from ...model.shortcuts import Shortcut
from .. import scratch, shortcuts
from ..after_import import AfterImport
from . import OBSERVED_TORCH, OBSERVER, children
from .call_table import create_table

_FOLDER = "TORCHGATE_KERNELS"
"""The variable that names the folder which a test process shares with its descendants."""


class Observation:
    """What this process knows of its observer. A warm fork inherits it, and then starts again."""

    def __init__(self) -> None:
        self.is_started = False
        self.tests_folder = self._folder = Path()
        self._library = self._torch = ""
        self._observer: Any = None
        self._has_failed = False

    @property
    def call_table(self) -> Path:
        return self._folder / "calls"

    @property
    def children_list(self) -> Path:
        return self._folder / "children"

    def start(self) -> None:
        """Call this before the process runs its program."""
        if not shortcuts.is_offered(Shortcut.RECORDER):
            return
        if scratch.is_test_process():
            self._create_folder()
        elif _FOLDER in os.environ:
            self._folder = Path(os.environ[_FOLDER])
        else:
            return
        if not self.is_started:
            self._library, self._torch = os.environ[OBSERVER], os.environ[OBSERVED_TORCH]
            children.watch_starts(self._write)
            sys.meta_path.insert(0, AfterImport({"torch._C": lambda _: self._observe()}))
            self._write(children.OBSERVED, os.getpid())
            self.is_started = True
        if "torch._C" in sys.modules:
            self._observe()

    def is_observing(self) -> bool:
        """Whether every call of this thread is seen. Until torch is imported, there is none."""
        if self._has_failed:
            return False
        return self._observer is None or bool(self._observer.is_observing())

    def _create_folder(self) -> None:
        shortcuts.take(Shortcut.RECORDER)
        self.tests_folder = Path.cwd()
        servers_table = self.call_table
        self._folder = scratch.launch_folder() / f"kernels-{os.urandom(8).hex()}"
        self._folder.mkdir()
        if self.is_started:  # A warm fork: what the server's imports called counts as its own.
            shutil.copyfile(servers_table, self.call_table)
        else:
            create_table(self.call_table)
        self.children_list.touch()
        os.environ[_FOLDER] = str(self._folder)

    def _observe(self) -> None:
        # Under any other torch than its own, the observer could crash.
        torch = Path(sys.modules["torch"].__file__ or "").parent
        is_own_torch = torch.resolve() == Path(self._torch).resolve()
        self._observer = load_observer(self._library, self.call_table) if is_own_torch else None
        if self._observer is None:
            self._has_failed = True
            self._write(children.STARTED, os.getpid())  # This takes back the `observed`.

    def _write(self, event: str, pid: int) -> None:
        children.write_line(self.children_list, event, pid)


def load_observer(library: str, call_table: Path) -> Any:
    """The observer, at work on the table. None if it cannot be loaded."""
    import ctypes

    try:
        observer = ctypes.CDLL(library)
    except OSError:
        return None
    observer.observe.restype = observer.is_observing.restype = ctypes.c_bool
    return observer if observer.observe(os.fsencode(call_table)) else None


OBSERVATION = Observation()
