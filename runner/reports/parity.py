"""A parity comparison as a table, Markdown, JSON or CSV."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from runner.compare.parity import GapCount, Parity
from runner.reports import markdown
from runner.reports.spreadsheet import csv_text
from runner.support.console import columns
from runner.support.text import some

VERSION = 1
_MOST_ROWS = 40


def _as_json(parity: Parity) -> Iterator[str]:
    document = {"version": VERSION, "percentage": parity.percentage, **asdict(parity)}
    yield json.dumps(document, indent=1)


def _as_table(parity: Parity) -> Iterator[str]:
    yield parity.headline
    if counts := parity.counts():
        by_cause = Counter(gap.cause.value for gap in parity.gaps)
        totals = [(cause, f"{tests:,}") for cause, tests in by_cause.most_common()]
        yield "\n" + columns(totals, ("cause", "tests"))
        largest = sorted(counts, key=lambda count: -count.tests)[:_MOST_ROWS]
        rows = [_row(count, count.detail) for count in counts if count in largest]
        yield "\n" + columns(rows, ("cause", "tests", "detail"))
        yield "\n--format csv lists every test."
    if parity.files_to_generalise:
        yield f"\nFiles with no test for this device: {some(parity.files_to_generalise, 100)}"


def _as_markdown(parity: Parity) -> Iterator[str]:
    yield from (f"## {parity.headline}", "")
    rows = [_row(count, markdown.code(count.detail)) for count in parity.counts()]
    yield from markdown.table(("Cause", "Tests", "Detail"), rows)
    if parity.files_to_generalise:
        yield from ("", "### Files with no test for this device", "")
        yield from (f"- {markdown.code(file)}" for file in parity.files_to_generalise)


def _row(count: GapCount, detail: str) -> tuple[str, str, str]:
    return count.cause.value, f"{count.tests:,}", detail


def _as_csv(parity: Parity) -> Iterator[str]:
    rows = (
        (gap.reference, gap.here, gap.suite, gap.variant, gap.cause.value, gap.detail)
        for gap in parity.gaps
    )
    yield csv_text(("reference", "here", "suite", "variant", "cause", "detail"), rows)


FORMATS = {"table": _as_table, "markdown": _as_markdown, "json": _as_json, "csv": _as_csv}
