"""A server's imports: what they read and change, and whether the process can still be forked."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import importlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..scratch import is_in_own_folder
from .policy import READ_NATIVELY

_DEVICE_TYPES = ("cuda", "xpu", "mtia")


class Preload:
    """All that was imported ahead of time in this process, or in those that it was forked from."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        """The names of the variables that the imports have read."""
        self._before: dict[str, str] = {}
        """The environment before the imports."""
        self._written: dict[str, str] = {}
        """The variables that the imports have set."""
        self._is_torch_seeded = False

    def run(self, modules: list[str]) -> tuple[int, str]:
        """Import the modules in order. Returns how many were safe, and what is wrong with the
        next."""
        self._before = dict(os.environ)
        descriptors, seed = _descriptors(), _torch_seed()
        with self._watching_reads():
            for number, name in enumerate(modules):
                if name in sys.modules:
                    continue
                if problem := _import(name) or _hazard(descriptors):
                    return number, f"importing {name} {problem}"
        self._written |= dict(os.environ.items() - self._before.items())
        self._is_torch_seeded = seed is not None and seed != _torch_seed()
        _keep_temporary_folders()
        gc.freeze()  # Otherwise each fork would copy every page as it collects garbage.
        return len(modules), ""

    def stale_variable(self, variables: Mapping[str, str]) -> str:
        """The name of a variable that had another value when an import read it, if there is one.

        Each process has its own temporary folder and caches, and those do not count as different.
        """
        for name in sorted({*variables, *self._before}):
            if not (name in self._read or READ_NATIVELY.match(name)):
                continue
            if is_in_own_folder(variables, name) and is_in_own_folder(self._before, name):
                continue
            before_imports = self._before.get(name)
            after_imports = self._written.get(name, before_imports)
            if variables.get(name) not in (before_imports, after_imports):
                return name
        return ""

    def redo(self) -> None:
        """Repeat the side effects of the imports, in a fork that has taken on another
        environment."""
        for name, value in self._written.items():
            if os.environ.get(name) == self._before.get(name):
                os.environ[name] = value
        tempfile.tempdir = None
        if not self._is_torch_seeded and _torch_seed() is not None:
            sys.modules["torch"].default_generator.seed()
        if "numpy.random" in sys.modules:  # Python's own `random` seeds itself anew after a fork.
            sys.modules["numpy.random"].seed()

    @contextlib.contextmanager
    def _watching_reads(self) -> Iterator[None]:
        environ: Any = type(os.environ)
        original = environ.__getitem__

        def watched(mapping: object, name: str) -> object:
            # Copying the whole environment does not count as reading a variable.
            if sys._getframe(1).f_code.co_name not in ("__iter__", "copy"):
                self._read.add(os.fsdecode(name))
            return original(mapping, name)

        environ.__getitem__ = watched
        try:
            yield
        finally:
            environ.__getitem__ = original


PRELOAD = Preload()


def _import(name: str) -> str:
    try:
        importlib.import_module(name)
    except (Exception, SystemExit) as error:
        is_absent = isinstance(error, ModuleNotFoundError) and name.startswith(str(error.name))
        return "" if is_absent else f"fails ({type(error).__name__})"
    return ""


def _hazard(descriptors: set[str]) -> str:
    """What would make a fork of this process unsound, if anything.

    An open file is a hazard because a device's driver opens the device as it starts.
    """
    if has_threads():
        _rest_openblas()
        if has_threads():
            return "starts a thread"
    if opened := _descriptors() - descriptors:
        return f"keeps {min(opened)} open"
    torch = sys.modules.get("torch")
    private = getattr(getattr(torch, "_C", None), "_get_privateuse1_backend_name", str)()
    for kind in (*_DEVICE_TYPES, private):
        if getattr(getattr(torch, kind, None), "is_initialized", bool)():
            return f"starts the {kind} runtime"
    return ""


def has_threads() -> bool:
    return len(list(Path("/proc/self/task").iterdir())) > 1


def _descriptors() -> set[str]:
    return {str(path.resolve()) for path in Path("/proc/self/fd").iterdir() if path.is_symlink()}


def _rest_openblas() -> None:
    """Stop OpenBLAS's threads. It starts them as it is loaded, and again whenever it needs them."""
    for path in set(re.findall(r"/.*openblas.*", Path("/proc/self/maps").read_text())):
        with contextlib.suppress(OSError, AttributeError):
            ctypes.CDLL(path).blas_thread_shutdown_()


def _torch_seed() -> int | None:
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    return int(generator.initial_seed()) if generator else None


def _keep_temporary_folders() -> None:
    """Keep the temporary folders that were made at import. All forks share them, so no fork may
    delete them as it exits."""
    for thing in gc.get_objects():
        if type(thing) is tempfile.TemporaryDirectory:
            vars(thing)["_finalizer"].detach()
            atexit.unregister(thing.cleanup)
