"""The driver for PyTorch's `run_test.py`: its command line, and what it prints."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from runner.drivers.driver import Driver, Invocation
from runner.drivers.log import Log, ProcessExit, Section
from runner.model.ids import file_name

_LONGEST_LINE = 4096
_LONGEST_PLAN = 2**23
_PLAN = re.compile(rb"Name: tests to run \(est(.*?)Name: excluded", re.DOTALL)
_PLANNED_FILE = re.compile(rb"^ {4}([^\s,]+).* \d+/\d+\r?$", re.MULTILINE)
# A process that dies can leave half a line behind, so no pattern is tied to the start of a line.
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
class RunTestDriver(Driver):
    script: Path
    # Without this variable, run_test.py starts most files twice. It also runs them in a pool that
    # overwrites HIP_VISIBLE_DEVICES (all versions), and some under xdist (after 2.13).
    variables: ClassVar[Mapping[str, str]] = {"PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL": "1"}

    def arguments(self, invocation: Invocation) -> list[str]:
        """Every version from 2.4 on has all of these flags."""
        return [
            *(str(self.script), "--keep-going", *invocation.flags),
            *("-i", *(file.removesuffix(".py") for file in invocation.files)),
            *(("-k", invocation.keyword) if invocation.keyword else ()),
            *("--", f"--save-xml={invocation.launch.xml}", *invocation.pytest_flags),
        ]

    def dry_run_arguments(self, flags: Sequence[str]) -> list[str]:
        """The command that only lists the files. It names none, so it fits any command line."""
        return [str(self.script), "--dry-run", *flags]

    def log(self, path: Path, files: Sequence[str]) -> Log:
        return RunTestLog(path)


class RunTestLog(Log):
    """run_test.py's output is the only place where it says how each process ended."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._unread = b""
        """The end of the last chunk: half a line, or half of the list of files to run."""

    def scan(self, chunk: bytes, offset: int) -> None:
        """First wait for the list of files that run_test.py will run. Then follow its events."""
        text = self._unread + chunk
        text_offset = offset - len(self._unread)
        if self.planned is None:
            self.planned = planned_files(text)
            self.waiting = list(self.planned or ())
        if self.planned is None:
            self._unread = text[-_LONGEST_PLAN:]
            return
        end = text.rfind(b"\n") + 1
        for match in _EVENT.finditer(text, 0, end):
            self._apply(match, text_offset + match.start())
        self._unread = text[end:][-_LONGEST_LINE:]

    def _apply(self, match: re.Match[bytes], offset: int) -> None:
        """Take in one event. A test may print the same words, so an event counts only at a point
        where run_test.py could have printed it."""
        if match["running"] and (file := _file(match["running"])) in self.waiting:
            self.waiting.remove(file)
            self.end_section(offset)
            self.sections.setdefault(file, Section(offset)).end = None
            self.current = file
        elif match["done"] and not self.waiting:
            self.end_section(offset)
        elif self.current:
            _apply_to(self.sections[self.current], self.current, match, offset)


def planned_files(output: bytes) -> list[str] | None:
    """The files that run_test.py says it will run. None if it has not said so."""
    plan = _PLAN.search(output)
    return [_file(name) for name in _PLANNED_FILE.findall(plan[1])] if plan else None


def _apply_to(section: Section, file: str, match: re.Match[bytes], offset: int) -> None:
    """Take in an event that concerns the current file."""
    if match["executing"]:
        section.executed, section.last_command = True, offset
    section.reached_pytest |= bool(match["pytest"])
    section.lost_a_test |= bool(match["last_status"])
    if status := match["status"] or match["last_status"]:
        of_single_test = bool(match["last_status"] or match["retry"])
        section.exits.append(ProcessExit(offset, int(status), of_single_test))
    if match["failure"] is not None:  # The line is `test_nn 1/1 failed!`, perhaps with a reason.
        name = file.removesuffix(".py").encode()
        if match.string.endswith(name, 0, match.start()):
            section.failure = match["failure"].decode(errors="replace").strip()


def _file(name: bytes) -> str:
    return file_name(name.decode(errors="replace"))
