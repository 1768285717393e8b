"""A launch's log, divided into a section for each test file."""

import bisect
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.support.files import read_at_most

_CHUNK = 2**23
_EXCERPT = 2**16
_LAST_LINES = 15
_STACK_BANNERS = (b"Fatal Python error", b"Windows fatal exception", b"Traceback (most recent call")


@dataclass(frozen=True)
class ProcessExit:
    offset: int
    status: int
    of_single_test: bool = False
    """Whether a `--subprocess` parent reported the exit, for the process of one test."""


@dataclass
class Section:
    """The part of the log that belongs to one test file."""

    start: int
    end: int | None = None
    executed: bool = False
    """Whether the file got a process of its own. `doctests`, for one, runs inside run_test.py."""
    last_command: int = 0
    """Where the log announces the file's latest process. There is one for each backend."""
    reached_pytest: bool = False
    exits: list[ProcessExit] = field(default_factory=list)
    """The exits with a status other than 0."""
    lost_a_test: bool = False
    """Whether a `--subprocess` parent has given up on a test, which makes the whole file fail."""
    failure: str | None = None
    """If the file failed as a whole: the reason that the log gives, which may be empty."""
    ended_with_launch: bool = False
    """Whether the launch's command exited while it was on this file."""


class _Mark(NamedTuple):
    """A point in the log from which lines can be counted on, without reading all before it."""

    offset: int
    lines_before: int


class Log:
    """Reads a log as it grows. A driver's subclass finds the sections in it."""

    is_one_process = False
    """Whether the command runs the tests itself, and so ends with them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.planned: list[str] | None = None
        """The files that the program said it would run."""
        self.waiting: list[str] = []
        """The files that it has yet to start. A file that it cuts up is listed once for each
        piece."""
        self.sections: dict[str, Section] = {}
        self.current: str | None = None
        self.size = 0
        self._marks = [_Mark(offset=0, lines_before=0)]

    @property
    def is_done(self) -> bool:
        return bool(self.sections) and not (self.current or self.waiting)

    def advance(self) -> None:
        with self.path.open("rb") as stream:
            stream.seek(self.size)
            while chunk := read_at_most(stream, _CHUNK):
                self.scan(chunk, self.size)
                self.size += len(chunk)
                lines = self._marks[-1].lines_before + chunk.count(b"\n")
                self._marks.append(_Mark(self.size, lines))

    def scan(self, chunk: bytes, offset: int) -> None:
        """Take in the next bytes, which start at `offset`."""

    def close(self, status: int) -> None:
        """End the current section, since the command has exited with `status`."""
        if self.current:
            self.sections[self.current].ended_with_launch = True
        self.end_section(self.size)

    def end_section(self, offset: int) -> None:
        if self.current:
            self.sections[self.current].end = offset
        self.current = None

    def line_at(self, offset: int) -> int:
        """The number of the line that an offset lies in, counted from 1."""
        mark = self._marks[bisect.bisect_right(self._marks, offset, key=lambda m: m.offset) - 1]
        return mark.lines_before + self._read(mark.offset, offset).count(b"\n") + 1

    def last_words(self, start: int, end: int) -> tuple[str, int]:
        """The last Python stack between two offsets, or else the last lines; with their offset."""
        start = max(start, end - _EXCERPT)
        text = self._read(start, end)
        position = max(text.rfind(banner) for banner in _STACK_BANNERS)
        if position < 0:
            last_lines = text.splitlines(keepends=True)[-_LAST_LINES:]
            position = len(text) - sum(map(len, last_lines))
        return self.text(start + position, end), start + position

    def text(self, start: int, end: int) -> str:
        text = self._read(start, min(end, start + _EXCERPT)).decode(errors="replace")
        return re.sub(r"\nExtension modules: .*", "", text.replace("\r\n", "\n")).strip()

    def _read(self, start: int, end: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(start)
            return stream.read(max(0, end - start))
