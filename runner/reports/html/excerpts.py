"""The parts of a long message, and of a log, that a page has room for."""

import itertools
import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.secrets.text import Secrets
from runner.support.text import count

_START, _BEFORE_THE_RAISE, _END = 1000, 2000, 3000
"""How many characters of a long message are kept at each of these places."""
_FIRST_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)+.*")
_POINTER = re.compile(r"(logs/[\w/-]+\.log):([1-9]\d{0,9})")
_LINES_IN_A_PAGE, _LONGEST_LINE = 60_000, 240
_LEAST_REACH, _GREATEST_REACH = 4, 150
"""How many lines of a log are quoted before the line that matters, and how many after it."""


@dataclass(frozen=True)
class LogExcerpt:
    """The lines around the one that an attempt points to."""

    link: str
    """The address of the whole log, relative to the page."""
    line: int
    first_line: int
    lines: list[str]


def abridged(message: str) -> str:
    """A message's start, the frame that raised, and its end. Each cut is marked.

    In a chain of exceptions, the frame that raised is the last one of the first traceback. A
    crash's stack has that frame on top, so there the start is kept for longer.
    """
    if len(message) <= _START + _BEFORE_THE_RAISE + _END:
        return message
    traceback = _FIRST_TRACEBACK.search(message)
    raised = traceback.end() if traceback else _START + _BEFORE_THE_RAISE
    spans = [(0, _START), (raised - _BEFORE_THE_RAISE, raised), (len(message) - _END, len(message))]
    pieces, position = [], 0
    for start, end in sorted((max(start, 0), end) for start, end in spans):
        if start > position:
            start = message.find("\n", start, end - 1) + 1 or start
            pieces.append(f"\n[{count(start - position, 'character')} cut here]\n")
        start = max(start, position)
        if end < len(message) and (line_end := message.rfind("\n", start + 1, end + 1)) > 0:
            end = line_end
        pieces.append(message[start:end])
        position = max(position, end)
    return "".join(pieces)


@dataclass(frozen=True)
class LogReader:
    """Reads what a page quotes from the logs."""

    page: Path
    secrets: Secrets
    quotes: int
    """How many places the page quotes. The fewer there are, the more lines each one gets."""

    def excerpts(self, folder: Path, pointers: Iterable[str]) -> dict[str, LogExcerpt]:
        """An excerpt for each pointer, such as `logs/007.log:812`, whose log is in `folder`.

        A run folder comes from elsewhere, so neither a pointer nor a link may lead out of it.
        """
        by_log: dict[str, set[int]] = {}
        for match in filter(None, map(_POINTER.fullmatch, pointers)):
            by_log.setdefault(match[1], set()).add(int(match[2]))
        return {
            f"{name}:{excerpt.line}": excerpt
            for name, numbers in by_log.items()
            if (log := folder / name).is_file() and log.resolve().is_relative_to(folder.resolve())
            for excerpt in self._around(log, numbers)
        }

    def _around(self, log: Path, numbers: set[int]) -> Iterator[LogExcerpt]:
        reach = min(max(_LINES_IN_A_PAGE // (2 * self.quotes), _LEAST_REACH), _GREATEST_REACH)
        windows = {number: range(max(number - reach, 1), number + reach + 1) for number in numbers}
        lines = self._lines(log, set(itertools.chain.from_iterable(windows.values())))
        link = _link(log.absolute(), self.page.absolute())
        for number, window in windows.items():
            yield LogExcerpt(link, number, window.start, [lines[n] for n in window if n in lines])

    def _lines(self, log: Path, numbers: set[int]) -> dict[int, str]:
        """These lines of a log, counted from 1, in one pass over a file that may be huge."""
        with log.open("rb") as stream:
            numbered = itertools.islice(enumerate(stream, 1), max(numbers))
            found = {number: line for number, line in numbered if number in numbers}
        masked = (self.secrets.masked(line.decode(errors="replace")) for line in found.values())
        return {n: line[:_LONGEST_LINE].rstrip() for n, line in zip(found, masked, strict=True)}


def _link(log: Path, page: Path) -> str:
    if log.drive != page.drive:
        return log.as_uri()
    return urllib.parse.quote(Path(os.path.relpath(log, page.parent)).as_posix())
