"""Child processes that never outlive torchgate, even when it is killed."""

import contextlib
import tempfile
from dataclasses import dataclass
from typing import IO

import psutil

from runner.support.system import native
from runner.support.system.tree import ERRORS, Command, birth, kill

__all__ = ["ERRORS", "Child", "Command", "Finished", "capture"]


@dataclass(frozen=True)
class Finished:
    status: int | None
    """None if the command ran out of time."""
    output: str

    @property
    def last_line(self) -> str:
        if self.status is None:
            return "no answer in time"
        return self.output.strip().rpartition("\n")[2].strip() or f"exit status {self.status}"


class Child:
    """A running command, and everything that it starts."""

    def __init__(self, command: Command, output: IO[bytes]) -> None:
        self._tree = native.start_tree(command, output)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def wait(self, seconds: float) -> int | None:
        """The exit status (minus the signal that ended it), or None if it is still running."""
        return self._tree.wait(seconds)

    def tree(self) -> list[psutil.Process]:
        """The command's own process, then all that it started and that still runs."""
        return self._tree.members()

    def children(self) -> set[psutil.Process]:
        """The processes that the command's own process has started directly."""
        try:
            return set(self.tree()[0].children())
        except (IndexError, *ERRORS):
            return set()

    def end_orphans(self, older_than: int | None, spared_name: str) -> None:
        """Kill the processes that have outlived their parent, except those named `spared_name`.

        If `older_than` is a pid, the orphans that are younger than that process are spared too.
        """
        with contextlib.suppress(*ERRORS):
            limit = birth(psutil.Process(older_than)) if older_than else (float("inf"), 0)
            for orphan in self._tree.orphans():
                if birth(orphan) < limit and orphan.name() != spared_name:
                    kill([orphan, *orphan.children(recursive=True)])

    def end(self) -> None:
        self._tree.end()


def capture(command: Command, timeout: float) -> Finished:
    """Run a command to its end, or until `timeout`, and return what it printed."""
    with tempfile.TemporaryFile() as output:
        with Child(command, output) as child:
            status = child.wait(timeout)
        output.seek(0)
        text = output.read().decode(errors="replace")
    return Finished(status, text.replace("\r\n", "\n"))
