"""The `-k` expression that `run_test.py` gets.

pytest's `-k` matches substrings, ignoring case, so a test's name would also hit its neighbours.
Each skip becomes a term that no test's own names hold, and the plugin gives that term as a keyword
to exactly the tests for which the skip wins.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runner.model.ids import TestId
from runner.model.selectors import Expect, Selector
from runner.plugin.config import OTHER_BACKEND, TableRow
from runner.table.model import Expectations, Rule

# With the file names and the other arguments, this stays under cmd.exe's 8,191 characters.
MAX_CHARACTERS = 4000
ALL_SKIPS = "/torchgate::skip/"

_UNSAFE = re.compile(r"[^A-Za-z0-9_:.\[\]/-]")
_FLAT_TERMS = 16


@dataclass(frozen=True)
class Deselection:
    expression: str
    table: list[TableRow]


def deselection(expectations: Expectations, files: Sequence[str], keyword: str) -> Deselection:
    """The `-k` for one call, and the rules that the plugin needs to make it exact."""
    backends = ["", OTHER_BACKEND, *expectations.table.named("backend")]
    if len(backends) == 2:
        backends = [""]
    applies: dict[Rule, list[str]] = {}
    for backend in backends:
        index = expectations.for_backend(backend).index
        for rule in dict.fromkeys(rule for file in files for rule in index.in_file(file)):
            applies.setdefault(rule, []).append(backend)
    table = [
        TableRow(
            str(selector),
            rule.expect.value,
            _term(selector) if rule.expect is Expect.SKIP else "",
            None if under == backends else under,
        )
        for rule, under in applies.items()
        for selector in rule.selectors_for(expectations.facts)
    ]
    terms = list(dict.fromkeys(row.term for row in table if row.term))
    if sum(len(f"(not {term}) and ") for term in terms) + len(keyword) > MAX_CHARACTERS:
        terms = [ALL_SKIPS]
        table = [row._replace(term=ALL_SKIPS) if row.term else row for row in table]
    wanted = [f"({keyword})"] if keyword else []
    return Deselection(all_of(wanted + [f"not {term}" for term in terms]), table)


def names_of(test: TestId) -> str:
    """What `-k` looks at, as one text in lower case."""
    file, cls, name = test.segments
    return "\n".join([*file.split("/"), cls, name]).lower()


def all_of(terms: Sequence[str]) -> str:
    """`a and b and ...`, nested evenly: pytest overflows its stack near 1,000 terms in a row."""
    if len(terms) <= _FLAT_TERMS:
        return " and ".join(terms)
    half = len(terms) // 2
    return f"({all_of(terms[:half])}) and ({all_of(terms[half:])})"


def _term(selector: Selector) -> str:
    text = str(selector) if selector.name else f"{selector.file}::*"
    return f"/{_UNSAFE.sub('+', text)}/"
