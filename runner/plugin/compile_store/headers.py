"""Inductor's precompiled headers. Each is built once in a run, when a compile first needs it.

Inductor asks for a header before it asks for any kernel. But the header takes longer to build than
several kernels, and is of no use if they are all in the store. So the request is only written
down. That also keeps these files, of some hundred MB each, out of the store.
"""

from __future__ import annotations

import dataclasses
import importlib
import json
from collections.abc import Callable
from pathlib import Path
from time import time_ns

from .command import CompileCommand, listed_headers
from .items import write_whole


class PrecompiledHeader:
    def __init__(self, header: str) -> None:
        self._header = header
        self._request, self._listing = Path(f"{header}.request"), Path(f"{header}.listing")
        self._started = Path(f"{header}.started")

    def postpone(self, command: CompileCommand) -> None:
        """Inductor may ask for one header with several sets of flags, and builds the first."""
        if not self._request.exists():
            write_whole(self._request, json.dumps(dataclasses.asdict(command)).encode())

    @property
    def command(self) -> CompileCommand:
        return CompileCommand(**json.loads(self._request.read_bytes()))

    def build(self, run: Callable[[CompileCommand], None]) -> None:
        """Only a whole header gets its name, since the compiler may be killed. The system releases
        the lock of a process that dies."""
        command = self.command
        output, draft = Path(command.output), Path(f"{self._header}.draft")
        filelock = importlib.import_module("filelock")  # torch depends on it.
        with filelock.FileLock(f"{self._header}.lock"):
            if not output.exists():
                self._started.write_text(str(time_ns()), "ascii")
                run(command.writing(draft).listing_headers(self._listing))
                draft.replace(output)

    @property
    def started(self) -> int:
        """When its build began."""
        return int(self._started.read_text("ascii"))

    @property
    def headers(self) -> list[str]:
        """The files that went into it. A compile that starts from it does not list them again."""
        return listed_headers(self._listing)
