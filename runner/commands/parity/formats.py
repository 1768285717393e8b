"""A parity comparison as a table, Markdown, JSON or CSV."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from runner.commands.parity.comparison import Parity
from runner.reports import markdown
from runner.reports.spreadsheet import csv_text
from runner.support.console import columns
from runner.support.text import some

VERSION = 1
_MOST_ROWS = 40


def _as_json(parity: Parity) -> Iterator[str]:
    yield json.dumps(
        {"version": VERSION, "percentage": parity.percentage, **asdict(parity)}, indent=1
    )


def _as_table(parity: Parity) -> Iterator[str]:
    yield parity.headline
    if rows := parity.causes():
        totals = Counter(gap.cause.value for gap in parity.gaps)
        yield "\n" + columns(((c, f"{n:,}") for c, n in totals.most_common()), ("cause", "tests"))
        largest = sorted(rows, key=lambda row: -int(row[1].replace(",", "")))[:_MOST_ROWS]
        yield "\n" + columns((row for row in rows if row in largest), ("cause", "tests", "detail"))
        yield "\n--format csv lists every test."
    if parity.files_to_generalise:
        yield f"\nFiles with no test for this device: {some(parity.files_to_generalise, 100)}"


def _as_markdown(parity: Parity) -> Iterator[str]:
    yield from (f"## {parity.headline}", "")
    rows = ((cause, number, markdown.code(detail)) for cause, number, detail in parity.causes())
    yield from markdown.table(("Cause", "Tests", "Detail"), rows)
    if parity.files_to_generalise:
        yield from ("", "### Files with no test for this device", "")
        yield from (f"- {markdown.code(file)}" for file in parity.files_to_generalise)


def _as_csv(parity: Parity) -> Iterator[str]:
    rows = (
        (gap.reference, gap.here, gap.suite, gap.variant, gap.cause.value, gap.detail)
        for gap in parity.gaps
    )
    yield csv_text(("reference", "here", "suite", "variant", "cause", "detail"), rows)


FORMATS = {"table": _as_table, "markdown": _as_markdown, "json": _as_json, "csv": _as_csv}
