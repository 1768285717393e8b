"""The figures about a table with which `check` ends."""

import datetime
import functools
from collections import Counter
from collections.abc import Sequence

from runner.judge.rule_matches import matched
from runner.model.runs import Run
from runner.support.console import columns
from runner.support.text import count
from runner.table.model import Table

_MOST_ROWS = 15
_AGES = ((30, "under a month"), (182, "1 to 6 months"), (365, "6 to 12 months"))
_MOST_WILDCARDS = 200


def wildcard_counts(runs: Sequence[Run], table: Table) -> str:
    """A table of the selectors that can cover several tests, with how many tests each covers."""
    matches = matched(runs, table)
    rows = []
    for rule in sorted(matches, key=lambda rule: len(matches[rule]), reverse=True):
        if rule.selector.has_wildcard or len(matches[rule]) > 1:
            tests = [test for test in matches[rule] if not test.is_file]
            rows.append((rule.place, f"{len(tests):,}", rule.selector))
    hidden = len(rows) - _MOST_WILDCARDS
    rest = f"\nand {hidden:,} more" if hidden > 0 else ""
    return columns(rows[:_MOST_WILDCARDS], ("line", "tests", "selector")) + rest


def overview(table: Table, today: datetime.date) -> str:
    """The table's selectors by expectation, by cause and by age."""
    lines = [rule.entry.fields for rule in table.rules]
    age = functools.cache(lambda added: _age(added, today))
    views = {
        "expectation": Counter(fields.expect.value for fields in lines),
        "cause": Counter(fields.reason for fields in lines),
        "age": Counter(age(fields.added) for fields in lines),
    }
    blocks = []
    for title, counts in views.items():
        rows = [(f"{number:,}", name[:100]) for name, number in counts.most_common(_MOST_ROWS)]
        if hidden := len(counts) - len(rows):
            rows.append(("", f"and {count(hidden, 'other')}"))
        blocks.append(columns(rows, ("lines", title)))
    return "\n\n".join(filter(None, blocks))


def _age(added: str, today: datetime.date) -> str:
    if not added:
        return "no 'added' date"
    days = (today - datetime.date.fromisoformat(added)).days
    return next((label for limit, label in _AGES if days < limit), "over a year")
