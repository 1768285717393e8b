"""The lines that a page quotes from the logs."""

import bisect
import itertools
import os
import re
import urllib.parse
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from runner.model.ids import TestId
from runner.secrets.text import Secrets

_POINTER = re.compile(r"(logs/[\w/-]+\.log):([1-9]\d{0,9})")
# pytest reports each failure under a heading, after the file's last test.
_HEADING = re.compile(rb"_+ (?:ERROR at \w+ of )?(?P<name>.*[^_ ].*?) _+\s*")
_BANNER = re.compile(rb"=+ .+ =+\s*|-+ generated xml file.*\s*")
_LINES_IN_A_PAGE, _LONGEST_LINE = 60_000, 240
_LEAST_REACH, _GREATEST_REACH = 4, 150
"""How many lines of a log are quoted before the line that matters, and how many after it."""


class Quote(NamedTuple):
    """An attempt's place in a log, such as `logs/007.log:812`."""

    pointer: str
    failed_test: TestId | None
    """The test, if it failed in a way that pytest reports."""


@dataclass(frozen=True)
class LogExcerpt:
    link: str
    """The address of the whole log, relative to the page."""
    line: int
    """The line that matters."""
    first_line: int
    lines: list[str]
    section: "LogExcerpt | None" = None
    """The end of pytest's own section on the failure, which has the test's captured output."""


class _Window(NamedTuple):
    """The numbers of the lines that are shown for one quote."""

    line: int
    around: range
    section: range
    """The end of pytest's section on the failure. Empty if it has none."""


@dataclass(frozen=True)
class LogReader:
    page: Path
    secrets: Secrets
    quotes: int
    """How many places the page quotes. The fewer there are, the more lines each one gets."""

    def excerpts(self, folder: Path, quotes: Iterable[Quote]) -> dict[Quote, LogExcerpt]:
        """An excerpt for each quote whose log is in `folder`.

        A run folder comes from elsewhere, so neither a pointer nor a link may lead out of it.
        """
        by_log: dict[str, dict[Quote, int]] = {}
        for quote in quotes:
            if match := _POINTER.fullmatch(quote.pointer):
                by_log.setdefault(match[1], {})[quote] = int(match[2])
        excerpts = {}
        for name, line_numbers in by_log.items():
            log = folder / name
            if log.is_file() and log.resolve().is_relative_to(folder.resolve()):
                excerpts.update(self._from_log(log, line_numbers))
        return excerpts

    def _from_log(self, log: Path, line_numbers: dict[Quote, int]) -> dict[Quote, LogExcerpt]:
        """First find all lines that are wanted, so that one pass over the log reads them."""
        sections = _FailureSections(log)
        windows = {}
        wanted: set[int] = set()
        for quote, line in line_numbers.items():
            section = sections.after(line, quote.failed_test) if quote.failed_test else range(0)
            windows[quote] = window = self._window(line, section)
            wanted.update(window.around, window.section)
        lines = self._lines(log, wanted)
        link = _link(log.absolute(), self.page.absolute())

        def excerpt(line: int, numbers: range, section: LogExcerpt | None = None) -> LogExcerpt:
            texts = [lines[number] for number in numbers if number in lines]
            return LogExcerpt(link, line, numbers.start, texts, section)

        excerpts = {}
        for quote, window in windows.items():
            of_section = excerpt(window.section[0], window.section) if window.section else None
            excerpts[quote] = excerpt(window.line, window.around, of_section)
        return excerpts

    def _window(self, line: int, section: range) -> _Window:
        """A failure's section takes half of the quote's share of lines."""
        reach = self._reach // 2 if section else self._reach
        around = range(max(line - reach, 1), line + reach + 1)
        section_lines = max(self._reach, 2 * _LEAST_REACH)
        return _Window(line, around, section[-section_lines:])

    @property
    def _reach(self) -> int:
        return min(max(_LINES_IN_A_PAGE // (2 * self.quotes), _LEAST_REACH), _GREATEST_REACH)

    def _lines(self, log: Path, numbers: set[int]) -> dict[int, str]:
        """These lines of a log, counted from 1, in one pass over a file that may be huge."""
        lines = {}
        with log.open("rb") as stream:
            for number, line in itertools.islice(enumerate(stream, 1), max(numbers)):
                if number in numbers:
                    text = self.secrets.masked(line.decode(errors="replace"))
                    lines[number] = text[:_LONGEST_LINE].rstrip()
        return lines


class _FailureSections:
    """Where in a log pytest reports each failure."""

    def __init__(self, log: Path) -> None:
        self._starts: dict[str, list[int]] = {}
        self._ends: list[int] = []
        number = 0
        with log.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                if not line.startswith((b"_", b"=", b"-")):
                    continue
                if heading := _HEADING.fullmatch(line[:2000]):
                    name = heading["name"].decode(errors="replace")
                    self._starts.setdefault(name, []).append(number)
                if heading or _BANNER.fullmatch(line[:2000]):
                    self._ends.append(number)
        self._ends.append(number + 1)

    def after(self, line: int, test: TestId) -> range:
        """The lines of the test's first section after `line`. Empty if there is none."""
        name = ".".join(filter(None, (test.cls.replace("::", "."), test.name)))
        for start in self._starts.get(name, ()):
            if start > line:
                return range(start, self._ends[bisect.bisect(self._ends, start)])
        return range(0)


def _link(log: Path, page: Path) -> str:
    if log.drive != page.drive:
        return log.as_uri()
    return urllib.parse.quote(Path(os.path.relpath(log, page.parent)).as_posix())
