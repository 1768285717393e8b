"""Writing the journal: a line for each step of a test process, so that a crash loses nothing.

`runner.store.journal` reads it, and defines the events.
"""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any

import pytest

MAX_MESSAGE_CHARACTERS = 32_000_000


class JournalWriter:
    def __init__(self, folder: Path, log: str) -> None:
        self._pid = os.getpid()
        self._log = Path(log)
        self._stream = (folder / f"{time.time_ns()}-{self._pid}.jsonl").open("ab")
        # Tests replace these functions with mocks, and do not always restore them.
        self._dumps, self._time, self._getpid = json.dumps, time.time, os.getpid

    @property
    def is_in_forked_child(self) -> bool:
        """Whether this process is a child that a test has forked, and that ran on into pytest."""
        return self._getpid() != self._pid

    def write(self, event: str, **fields: Any) -> None:
        if not self.is_in_forked_child:
            line = self._dumps({"event": event, "time": self._time(), **fields})
            self._stream.write(line.encode() + b"\n")
            self._stream.flush()

    def log_size(self) -> int:
        return self._log.stat().st_size


def incident_of_report(report: pytest.TestReport | pytest.CollectReport) -> dict[str, str]:
    """A report that did not pass, in the terms in which JUnit holds it."""
    scope = getattr(report, "torchgate_scope", "")
    if report.skipped and hasattr(report, "wasxfail") and not scope:
        return incident("xfail", report.wasxfail)
    if report.skipped and not scope:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        return incident("skipped", reason.removeprefix("Skipped: "))
    trace = str(report.longrepr)
    crash = getattr(report.longrepr, "reprcrash", None)
    kind = "failure" if report.when == "call" else "error"
    where = {"scope": scope, "when": report.when or ""}
    return {**incident(kind, crash.message if crash else trace, trace), **where}


def incident(kind: str, message: str, trace: str = "") -> dict[str, str]:
    return {"kind": kind, "message": _storable(message), "trace": _storable(trace)}


def _storable(text: str) -> str:
    """Secrets stay in the text. torchgate masks them as it copies the journal to the run folder."""
    return text[:MAX_MESSAGE_CHARACTERS].encode(errors="backslashreplace").decode()
