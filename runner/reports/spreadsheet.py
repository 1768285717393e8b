"""CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence

from runner.support.text import one_line


def csv_text(headers: Sequence[str], rows: Iterable[Iterable[str | int]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(headers)
    writer.writerows(map(_cell, row) for row in rows)
    return stream.getvalue().removesuffix("\n")


def _cell(value: str | int) -> str | int:
    """A spreadsheet takes a cell that starts with = + - or @ for a formula."""
    if isinstance(value, int):
        return value
    text = one_line(value, 1000)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
