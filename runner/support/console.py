"""Printing. Test names and messages pass through here, so nothing in them can act as a command."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from runner.support.text import one_line, printable

# GitHub Actions obeys `::name::` at the start of a line, and `##[name]` anywhere in it.
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[|vso\[)", re.MULTILINE)


def say(text: str = "", stream: TextIO | None = None) -> None:
    """Print `text` as plain text, whatever the stream's encoding."""
    stream = stream or sys.stdout
    text = _WORKFLOW_COMMAND.sub(r"\1\2 ", printable(text))
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def note(text: str) -> None:
    """Print a remark on stderr, where it stays out of output that is piped."""
    say(f"note: {text}", sys.stderr)


def columns(
    rows: Iterable[Iterable[object]],
    headers: Sequence[str] = (),
    *,
    style: str = "simple",
    align: str = "left",
) -> str:
    """Rows as aligned columns. Cells stay text: `2.10` is not a number here."""
    from tabulate import tabulate

    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    if not cells:
        return ""
    layout = style if headers else "plain"
    return tabulate(cells, headers, tablefmt=layout, disable_numparse=True, stralign=align)
