"""Selectors: how the table and the options name tests, and which tests each one names."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from .ids import TestId

MODULE = "<module>"
"""In the place of a class: only a test that stands in no class."""


class Expect(str, Enum):
    """What the table expects of a test. Of two equally precise entries, the earlier kind wins."""

    SKIP = "skip"
    FLAKY = "flaky"
    FAIL = "fail"
    PASS = "pass"


_FILTER = re.compile(r" \((?=ops: |dtypes: )(?:ops: ([^;()]+))?(?:; )?(?:dtypes: ([^;()]+))?\)$")


def glob(pattern: str, text: str) -> bool:
    """Match with `*` as the only wildcard. It never backtracks, so no pattern is slow."""
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True


def any_glob(patterns: Sequence[str], text: str) -> bool:
    """Whether a text that is not empty matches one of the patterns."""
    return bool(text) and (text in patterns or any(glob(p, text) for p in patterns if "*" in p))


class OpFilter(NamedTuple):
    """Only the tests with one of these operators, and one of these dtypes. Empty allows all."""

    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.ops or self.dtypes)

    def __str__(self) -> str:
        lists = (("ops", self.ops), ("dtypes", self.dtypes))
        return "; ".join(f"{key}: {', '.join(names)}" for key, names in lists if names)

    def admits(self, test: TestId) -> bool:
        return self.admits_op(test.op) and self.admits_dtypes(test.dtypes)

    def admits_op(self, op: str) -> bool:
        return not self.ops or any_glob(self.ops, op)

    def admits_dtypes(self, dtypes: Sequence[str]) -> bool:
        """For a test with a pair of dtypes, either is enough."""
        return not self.dtypes or any(any_glob(self.dtypes, dtype) for dtype in dtypes)

    def includes(self, other: OpFilter) -> bool:
        """Whether this filter certainly admits every test that the other admits."""
        return _includes(self.ops, other.ops) and _includes(self.dtypes, other.dtypes)


def _includes(wider: Sequence[str], narrower: Sequence[str]) -> bool:
    """For two lists of patterns, of which an empty one stands for everything."""
    if not wider:
        return True
    return bool(narrower) and all(any_glob(wider, name) for name in narrower)


class Selector(NamedTuple):
    """`FILE`, `FILE::NAME` (a class, or a test in any class) or `FILE::CLASS::NAME`.

    As text, any operators and dtypes follow in brackets: `test_ops.py::* (ops: erf, sin)`. So a
    selector that is stored, or sent to the plugin, keeps its whole meaning.
    """

    file: str
    cls: str = ""
    name: str = ""
    only: OpFilter = OpFilter()

    @classmethod
    def of(cls, text: str) -> Selector:
        brackets = _FILTER.search(text) if text.endswith(")") else None
        if brackets is None:
            return Selector(*TestId(text).segments)
        ops, dtypes = (tuple(names.split(", ")) if names else () for names in brackets.groups())
        return Selector(*TestId(text[: brackets.start()]).segments, OpFilter(ops, dtypes))

    def __str__(self) -> str:
        return f"{self.node_id} ({self.only})" if self.only else self.node_id

    @property
    def segments(self) -> tuple[str, str, str]:
        return self.file, self.cls, self.name

    @property
    def node_id(self) -> str:
        """The selector as an entry's `tests` has it."""
        return "::".join(filter(None, self.segments))

    def limited_to(self, only: OpFilter) -> Selector:
        """With operators or dtypes, a file stands for its tests, since it has neither itself."""
        return Selector(self.file, self.cls, self.name or ("*" if only else ""), only)

    @property
    def has_wildcard(self) -> bool:
        return "*" in self.file or "*" in self.cls or "*" in self.name

    def depth(self, cls: str, name: str) -> int | None:
        """How precisely the selector names a test of its file. None if it does not match.

        The depth is 2 if it names the test, 1 if it names the test's class, and 0 for `FILE::*`.
        """
        if self.cls:
            is_in_class = glob(self.cls, cls) if cls else self.cls == MODULE
            if not is_in_class:
                return None
        if self.name == "*":
            return 1 if self.cls not in ("", "*") else 0
        if glob(self.name, name):
            return 2
        # `test_x` also names `test_x[1]`. But `[#2]` is no parameter: that is another test.
        stem, _, parameters = name.partition("[")
        has_parameters = parameters[:1] not in ("", "#")
        if has_parameters and "[" not in self.name and glob(self.name, stem):
            return 2
        names_the_class = cls and not self.cls and glob(self.name, cls)
        return 1 if names_the_class else None


EVERY_TEST = Selector("*", "", "*")
"""What an entry with operators or dtypes covers if it has no `tests`."""
