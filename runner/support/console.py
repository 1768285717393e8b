"""Printing.

Test names and messages pass through here, where they are made unable to act as terminal or CI
commands.
"""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import TextIO

from runner.support.text import one_line, printable

# GitHub Actions obeys `::name::` at the start of a line, and `##[name]` anywhere in it.
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[|vso\[)", re.MULTILINE)
_CI_WITH_COLOUR = ("GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE")


class Style(Enum):
    """Each value is the parameter of an ANSI escape sequence."""

    PLAIN = ""
    HEADING = "1"
    FAINT = "2"
    GOOD = "1;32"
    BAD = "1;31"
    WARNING = "1;33"
    COMMAND = "36"
    ADDED = "32"
    REMOVED = "31"


class Styled(str):
    """Text with a style, which is kept apart from it so that a test's output cannot set one."""

    style: Style

    def __new__(cls, text: str, style: Style) -> "Styled":
        styled = super().__new__(cls, text)
        styled.style = style
        return styled


def say(text: str | Iterable[str] = "", stream: TextIO | None = None) -> None:
    """Print a text, or each of several on a line of its own, whatever the stream's encoding."""
    stream = stream or sys.stdout
    encoding, has_colour = stream.encoding or "utf-8", _has_colour(stream)
    lines = []
    for line in [text] if isinstance(text, str) else text:
        plain = _WORKFLOW_COMMAND.sub(r"\1\2 ", printable(line))
        code = line.style.value if has_colour and isinstance(line, Styled) else ""
        lines.append(f"\x1b[{code}m{plain}\x1b[0m" if code else plain)
    whole = "\n".join(lines).encode(encoding, "backslashreplace").decode(encoding)
    print(whole, file=stream, flush=True)


def _has_colour(stream: TextIO) -> bool:
    variables = os.environ
    if variables.get("NO_COLOR"):
        return False
    if force := variables.get("FORCE_COLOR"):
        return force != "0"
    is_terminal = stream.isatty() and variables.get("TERM") != "dumb"
    return is_terminal or any(map(variables.get, _CI_WITH_COLOUR))


def note(text: str) -> None:
    """Print a remark on stderr, where it stays out of output that is piped."""
    say(Styled(f"note: {text}", Style.FAINT), sys.stderr)


def columns(
    rows: Iterable[Iterable[object]],
    headers: Sequence[str] = (),
    *,
    align: str = "left",
) -> str:
    """Rows as aligned columns. Cells stay text: `2.10` is not a number here."""
    from tabulate import tabulate

    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    if not cells:
        return ""
    layout = "simple" if headers else "plain"
    return tabulate(cells, headers, tablefmt=layout, disable_numparse=True, stralign=align)
