"""Reading what `run_test.py` prints: the only place where it says how each process ended."""

import bisect
import re
from dataclasses import dataclass, field
from pathlib import Path

from runner.pytorch.names import file_name

_CHUNK = 2**23
_LONGEST_LINE = 4096
_EXCERPT = 2**16
_PLAN = re.compile(rb"Name: tests to run \(est(.*?)Name: excluded", re.DOTALL)
_PLANNED_FILE = re.compile(rb"^ {4}([^\s,]+).* \d+/\d+\r?$", re.MULTILINE)
# A process that dies leaves half a line behind, so none of these is tied to the start of one.
_EVENT = re.compile(
    rb"Running (?P<running>[^\s,]+) \d+/\d+ \.\.\. \["
    rb"|Running test batch (?P<done>')"
    rb"|Executing (?P<executing>\[)"
    rb"|Test results will be stored (?P<pytest>in )"
    rb"|Got exit code (?P<status>-?\d+)(?P<retry>, retrying)?"
    rb"|Test exited with non-zero exitcode (?P<last_status>-?\d+)"
    rb"| \d+/\d+ failed!(?P<failure>[^\r\n]*)"
)


@dataclass(frozen=True)
class ProcessExit:
    offset: int
    status: int
    of_single_test: bool
    """Reported by a `--subprocess` parent, and not by run_test.py."""


@dataclass
class Section:
    """The part of the log that belongs to one test file."""

    start: int
    end: int | None = None
    executed: bool = False
    """False for the few names that run_test.py handles without pytest."""
    reached_pytest: bool = False
    exits: list[ProcessExit] = field(default_factory=list)
    lost_a_test: bool = False
    """A `--subprocess` parent has given up on a test, and so will fail."""
    failure: str | None = None
    ended_with_runner: bool = False


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.planned: list[str] | None = None
        """The files that run_test.py said it would run."""
        self.sections: dict[str, Section] = {}
        self.current: str | None = None
        self.done = False
        self.size = 0
        self._waiting: list[str] = []
        self._partial = b""
        self._lines_before = [(0, 0)]

    @property
    def is_on_last_file(self) -> bool:
        return self.current is not None and not self._waiting

    def advance(self) -> None:
        with self.path.open("rb") as stream:
            stream.seek(self.size)
            while chunk := stream.read(_CHUNK):
                base, text = self.size - len(self._partial), self._partial + chunk
                self.size += len(chunk)
                lines = self._lines_before[-1][1] + chunk.count(b"\n")
                self._lines_before.append((self.size, lines))
                if self.planned is None and not self._read_plan(text):
                    self._partial = text[-_CHUNK:]
                    continue
                end = text.rfind(b"\n") + 1
                for match in _EVENT.finditer(text, 0, end):
                    self._apply(match, base + match.start())
                self._partial = text[end:][-_LONGEST_LINE:]

    def close(self) -> None:
        """End the current section, since run_test.py is gone."""
        if self.current:
            self.sections[self.current].ended_with_runner = True
        self._close(self.size)

    def line_at(self, offset: int) -> int:
        index = bisect.bisect_right(self._lines_before, (offset, offset)) - 1
        start, lines = self._lines_before[index]
        return lines + self._read(start, offset).count(b"\n") + 1

    def last_words(self, start: int, end: int) -> tuple[str, int]:
        """The last Python stack between two offsets, else the last lines; and where that starts."""
        start = max(start, end - _EXCERPT)
        text = self._read(start, end)
        found = max(text.rfind(b"Fatal Python error"), text.rfind(b"Traceback (most recent call"))
        if found < 0:
            found = len(text) - len(b"".join(text.splitlines(keepends=True)[-15:]))
        return self.text(start + found, end), start + found

    def text(self, start: int, end: int) -> str:
        text = self._read(start, min(end, start + _EXCERPT)).decode(errors="replace")
        return re.sub(r"\nExtension modules: .*", "", text).strip()

    def _read(self, start: int, end: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(start)
            return stream.read(max(0, end - start))

    def _read_plan(self, text: bytes) -> bool:
        if plan := _PLAN.search(text):
            self._waiting = [_file(name) for name in _PLANNED_FILE.findall(plan[1])]
            self.planned = list(self._waiting)
        return plan is not None

    def _apply(self, match: "re.Match[bytes]", offset: int) -> None:
        if match["running"] and (file := _file(match["running"])) in self._waiting:
            self._waiting.remove(file)
            self._close(offset)
            self.sections.setdefault(file, Section(offset)).end = None
            self.current = file
        elif match["done"] and not self._waiting:
            self._close(offset)
            self.done = True
        elif self.current:
            self._apply_to(self.sections[self.current], match, offset)

    def _apply_to(self, section: Section, match: "re.Match[bytes]", offset: int) -> None:
        section.executed |= bool(match["executing"])
        section.reached_pytest |= bool(match["pytest"])
        section.lost_a_test |= bool(match["last_status"])
        if status := match["status"] or match["last_status"]:
            section.exits.append(
                ProcessExit(offset, int(status), not match["status"] or bool(match["retry"]))
            )
        elif match["failure"] is not None:
            name = (self.current or "").removesuffix(".py").encode()
            if match.string.endswith(name, 0, match.start()):
                section.failure = match["failure"].decode(errors="replace").strip()

    def _close(self, offset: int) -> None:
        if self.current:
            self.sections[self.current].end = offset
        self.current = None


def _file(name: bytes) -> str:
    return file_name(name.decode(errors="replace"))
