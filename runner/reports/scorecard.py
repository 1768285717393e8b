"""A scorecard as a table, Markdown, JSON or CSV."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, astuple

from runner.operators.scorecard import Cause, Score, Scorecard
from runner.reports import markdown
from runner.reports.spreadsheet import csv_text
from runner.support.console import columns
from runner.support.text import count, one_line, some, without_folders

_MOST_OPERATORS, _MOST_CAUSES, _MOST_CAUSES_IN_MARKDOWN = 30, 10, 50
_NO_TEST, _ALL_SKIPPED = "-", "skip"
_LEGEND = (
    f"A cell is passed/ran. '{_ALL_SKIPPED}': all of its tests were skipped. '{_NO_TEST}': it has "
    "no test."
)
_DTYPE_HEADERS = ("dtype", "rate", "passed", "ran", "skipped", "operators with no test")
_CAUSE_HEADERS = ("tests", "operators", "dtypes", "cause")
_Quote = Callable[[str], str]


def kernel_list(kernels: Sequence[str], format_name: str) -> str:
    if format_name == "json":
        return json.dumps(kernels, indent=1)
    if format_name == "csv":
        return csv_text(("kernel",), [(kernel,) for kernel in kernels])
    if format_name == "markdown":
        return "\n".join(f"- {markdown.code(kernel)}" for kernel in kernels)
    return "\n".join(map(one_line, kernels))


def _as_json(card: Scorecard) -> Iterator[str]:
    rows = []
    for (op, dtype), score in card.cells.items():
        rows.append({"op": op, "dtype": dtype, **asdict(score)})
    yield json.dumps(rows, indent=1)


def _as_csv(card: Scorecard) -> Iterator[str]:
    rows = ((*pair, *astuple(score), score.ran) for pair, score in card.cells.items())
    yield csv_text(("op", "dtype", "passed", "failed", "skipped", "ran"), rows)


def _as_table(card: Scorecard) -> Iterator[str]:
    yield from _summary(card)
    if not card.cells:
        return
    yield "\n" + columns(_dtype_rows(card, str), _DTYPE_HEADERS)
    # The tests that have only a dtype come last, however many of them fail.
    worst = sorted(card.by_op, key=lambda op: (not op, -card.by_op[op].failed))[:_MOST_OPERATORS]
    yield "\n" + columns(_operator_rows(card, worst, str), _operator_headers(card, str))
    yield _LEGEND
    if len(worst) < len(card.by_op):
        yield f"These {len(worst)} operators fail the most tests; --format markdown lists all."
    if card.causes:
        yield "\nThe fixes that would win the most tests:\n"
        yield columns(_cause_rows(card.causes[:_MOST_CAUSES], str), _CAUSE_HEADERS)


def _as_markdown(card: Scorecard) -> Iterator[str]:
    yield from ("## Support by operator and dtype", "", " ".join(_summary(card)))
    if not card.cells:
        return
    yield from ("", *markdown.table(_DTYPE_HEADERS, _dtype_rows(card, markdown.code)))
    if card.causes:
        rows = _cause_rows(card.causes[:_MOST_CAUSES_IN_MARKDOWN], markdown.code)
        yield from ("", "### The fixes that would win the most tests", "")
        yield from markdown.table(_CAUSE_HEADERS, rows)
    yield from ("", "### Operators", "", _LEGEND, "")
    yield from markdown.table(
        _operator_headers(card, markdown.code), _operator_rows(card, card.by_op, markdown.code)
    )


def _summary(card: Scorecard) -> Iterator[str]:
    if not card.cells:
        yield "No test is known to have an operator or a dtype."
        return
    total = card.total
    yield (
        f"{total.passed:,} of the {count(total.ran, 'test')} that ran passed ({_rate(total)}), "
        f"and {total.skipped:,} more were skipped."
    )
    tried = [score for op, score in card.by_op.items() if op and score.ran]
    whole = sum(not score.failed for score in tried)
    yield f"{whole:,} of the {count(len(tried), 'operator')} that ran passed every test."
    if card.others:
        yield f"Not counted: {count(card.others, 'test')} with neither an operator nor a dtype."


def _rate(score: Score) -> str:
    """Rounded down, so that 100% means that nothing failed."""
    return f"{1000 * score.passed // score.ran / 10:g}%" if score.ran else "n/a"


def _dtype_rows(card: Scorecard, quote: _Quote) -> Iterator[Sequence[str]]:
    for dtype, score in card.by_dtype.items():
        untested = sum((op, dtype) not in card.cells for op in card.by_op if op)
        numbers = (score.passed, score.ran, score.skipped, untested)
        yield (_named(dtype, "dtype", quote), _rate(score), *(f"{n:,}" for n in numbers))


def _operator_headers(card: Scorecard, quote: _Quote) -> Sequence[str]:
    return ("operator", "all", "skipped", *(_named(d, "dtype", quote) for d in card.by_dtype))


def _operator_rows(card: Scorecard, ops: Iterable[str], quote: _Quote) -> Iterator[Sequence[str]]:
    for op in ops:
        score = card.by_op[op]
        cells = (_cell(card.cells.get((op, dtype))) for dtype in card.by_dtype)
        yield (_named(op, "operator", quote), _cell(score), f"{score.skipped:,}", *cells)


def _cell(score: Score | None) -> str:
    if score is None:
        return _NO_TEST
    return f"{score.passed}/{score.ran}" if score.ran else _ALL_SKIPPED


def _cause_rows(causes: Iterable[Cause], quote: _Quote) -> Iterator[Sequence[str]]:
    for cause in causes:
        ops = some([quote(op) for op in cause.ops], limit=1)
        dtypes = some([quote(dtype) for dtype in cause.dtypes], limit=1)
        yield f"{cause.tests:,}", ops, dtypes, quote(one_line(without_folders(cause.text), 120))


def _named(name: str, kind: str, quote: _Quote) -> str:
    return quote(name) if name else f"(no {kind})"


FORMATS = {"table": _as_table, "markdown": _as_markdown, "json": _as_json, "csv": _as_csv}
