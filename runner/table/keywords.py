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
    rows = _rows_for(expectations, files)
    terms = list(dict.fromkeys(row.term for row in rows if row.term))
    length = len(keyword) + sum(len(f"(not {term}) and ") for term in terms)
    if length > MAX_CHARACTERS:  # One term then stands for all skips.
        terms = [ALL_SKIPS]
        rows = [row._replace(term=ALL_SKIPS) if row.term else row for row in rows]
    wanted = [f"({keyword})"] if keyword else []
    return Deselection(all_of(wanted + [f"not {term}" for term in terms]), rows)


def _rows_for(expectations: Expectations, files: Sequence[str]) -> list[TableRow]:
    """The rules about these files, each with the backends under which it applies."""
    named_backends = expectations.table.named("backend")
    all_backends = ["", OTHER_BACKEND, *named_backends] if named_backends else [""]
    backends_of: dict[Rule, list[str]] = {}
    for backend in all_backends:
        index = expectations.for_backend(backend).index
        rules: list[Rule] = []
        for file in files:
            rules += index.in_file(file)
        for rule in dict.fromkeys(rules):
            backends_of.setdefault(rule, []).append(backend)

    rows = []
    for rule, backends in backends_of.items():
        only_under = None if backends == all_backends else backends
        for selector in rule.selectors_for(expectations.facts):
            term = _term(selector) if rule.expect is Expect.SKIP else ""
            rows.append(TableRow(str(selector), rule.expect.value, term, only_under))
    return rows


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
