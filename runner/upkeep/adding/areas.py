"""Where an entry with `ops` or `dtypes` could apply, and how the results there have failed.

An *area* is what one item of `tests` covers: all tests, a file, or the cases of one test function.
A *cell* is an operator with a dtype. An entry may cover a cell of an area only if every result in
that cell has the failure that the entry expects.
"""

import bisect
import functools
import itertools
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from runner.model.ids import DTYPE_SEPARATOR, TestId
from runner.model.selectors import EVERY_TEST, Selector

ANY = ""
"""In a cell: any operator or none, or any dtype or none."""
EVERY_OP = "*"
"""In a cell: any operator. That leaves out the hand-written tests, which have only a dtype."""

FailureNumber = int
"""Stands for one way to fail. Results with the same number can share an entry."""
OTHER: FailureNumber = -1
"""For a result that no new entry may cover, such as a pass."""

SurveyedResult = tuple[TestId, FailureNumber]
"""A plain tuple, since there may be a million."""
_test_id = operator.itemgetter(0)
_LAST_CHARACTER = "\U0010ffff"


class Cell(NamedTuple):
    op: str
    dtype: str


class Width(Enum):
    """How much an item of `tests` covers, from the widest."""

    EVERYWHERE = auto()
    FILE = auto()
    FUNCTION = auto()
    """All cases of one test function."""


@functools.cache
def cells_of(op: str, dtype: str) -> list[Cell]:
    """The cells that hold a test with this operator and dtype."""
    dtypes = dtype.split(DTYPE_SEPARATOR) if dtype else []
    if not op:
        return [Cell(ANY, name) for name in dtypes]
    pairs = itertools.product((op, EVERY_OP, ANY), dtypes)
    return [Cell(op, ANY), *map(Cell._make, pairs)]


class Area:
    """What one item of `tests` covers, with the failure that the results in each cell share."""

    def __init__(self, selector: Selector, results: Iterable[SurveyedResult]) -> None:
        self.selector = selector
        # For each operator: the dtypes of its results, each with a failure that it has.
        by_op: dict[str, set[tuple[str, FailureNumber]]] = defaultdict(set)
        for test, failure in results:
            by_op[test.op].add((test.dtype, failure))
        without_op = by_op.pop("", set())
        with_op = set(itertools.chain.from_iterable(by_op.values()))
        by_op[EVERY_OP] = with_op
        by_op[ANY] = with_op | without_op
        self._failures = {op: _failure_by_dtype(frozenset(pairs)) for op, pairs in by_op.items()}

    def allows(self, cell: Cell, failure: FailureNumber) -> bool:
        """Whether every result in the cell has this failure. That is true of an empty cell."""
        op, dtype = cell
        return op not in self._failures or self._failures[op].get(dtype, failure) == failure


@functools.cache
def _failure_by_dtype(results: frozenset[tuple[str, FailureNumber]]) -> Mapping[str, FailureNumber]:
    """For each dtype, and for `ANY`: the failure that all its results have, or else `OTHER`."""
    failures: dict[str, FailureNumber] = {}
    for dtypes, failure in results:
        for dtype in (ANY, *dtypes.split(DTYPE_SEPARATOR)):
            if failures.setdefault(dtype, failure) != failure:
                failures[dtype] = OTHER
    return failures


class Survey:
    """All results under one condition that a new entry could cover."""

    def __init__(self, results: Iterable[SurveyedResult], *, is_whole: bool) -> None:
        """`is_whole` says whether an entry may do without `tests`."""
        self._results: Sequence[SurveyedResult] = sorted(results, key=_test_id)
        self._is_whole = is_whole
        self._area = functools.cache(self._area_with_prefix)

    def area_of(self, test: TestId, width: Width) -> Area | None:
        """The area of this width that holds a test, if an entry can name one."""
        if width is Width.EVERYWHERE:
            return self._area("") if self._is_whole else None
        if width is Width.FILE:
            return self._area(f"{test.file}::")
        file, cls, name = test.segments
        prefix = _function_prefix(name, test.op)
        return self._area(f"{file}::{cls}::{prefix}") if prefix and cls.isidentifier() else None

    def _area_with_prefix(self, prefix: str) -> Area:
        selector = Selector.of(f"{prefix}*") if prefix else EVERY_TEST
        start = bisect.bisect_left(self._results, prefix, key=_test_id)
        end = bisect.bisect_left(self._results, prefix + _LAST_CHARACTER, key=_test_id)
        return Area(selector, self._results[start:end])


def _function_prefix(name: str, op: str) -> str:
    """What the names of all cases of a test function start with, such as `test_out_`.

    A wrong guess here can only make the table longer, since every area is surveyed as it is.
    """
    position = name.rfind(f"_{op.replace('.', '_')}_") if op else -1
    if position <= 0:
        return ""
    prefix = name[: position + 1]
    if op.startswith("_"):
        prefix += "_"  # So the `test_ref__*` of `_refs.erf` does not also cover `test_ref_meta_*`.
    return prefix if re.fullmatch(r"\w+", prefix) else ""
