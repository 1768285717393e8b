"""Where an entry with `ops` or `dtypes` could apply, and how the results there have failed."""

import bisect
import functools
import itertools
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto

from runner.model.ids import DTYPE_SEPARATOR, TestId
from runner.model.selectors import EVERY_TEST, Selector

Cell = tuple[str, str]
"""An operator and a dtype."""
ANY = ""
"""In a cell: any operator or none, or any dtype or none."""
EVERY_OP = "*"
"""In a cell: any operator. That leaves out the hand-written tests, which have only a dtype."""
OTHER = -1
"""In the place of a failure's number: a result that no new entry may cover."""

Surveyed = tuple[TestId, int]
"""A result, with the number of its failure."""
_ID = operator.itemgetter(0)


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
    ops = (op, EVERY_OP, ANY) if op else (ANY,)
    return [*([(op, ANY)] if op else []), *itertools.product(ops, dtypes)]


class Area:
    """What one item of `tests` covers."""

    def __init__(self, selector: Selector, results: Iterable[Surveyed]) -> None:
        self.selector = selector
        # Of each operator: the dtypes of its results, each with a failure that it has.
        by_op: dict[str, set[tuple[str, int]]] = defaultdict(set)
        for test, failure in results:
            by_op[test.op].add((test.dtype, failure))
        without_op = by_op.pop("", set())
        with_op = set[tuple[str, int]]().union(*by_op.values())
        by_op |= {EVERY_OP: with_op, ANY: with_op | without_op}
        self._failures = {op: _by_dtype(frozenset(pairs)) for op, pairs in by_op.items()}

    def allows(self, cell: Cell, failure: int) -> bool:
        """Whether every result in the cell has this failure."""
        op, dtype = cell
        return op not in self._failures or self._failures[op].get(dtype, failure) == failure


@functools.cache
def _by_dtype(results: frozenset[tuple[str, int]]) -> Mapping[str, int]:
    """For each dtype, and for `ANY`: the failure that all its results have, or else `OTHER`."""
    failures: dict[str, int] = {}
    for dtypes, failure in results:
        for dtype in (ANY, *dtypes.split(DTYPE_SEPARATOR)):
            if failures.setdefault(dtype, failure) != failure:
                failures[dtype] = OTHER
    return failures


class Survey:
    """All results under one condition that a new entry could cover."""

    def __init__(self, results: Iterable[Surveyed], *, is_whole: bool) -> None:
        """`is_whole` says whether an entry may do without `tests`."""
        self._results: Sequence[Surveyed] = sorted(results, key=_ID)
        self._is_whole = is_whole
        self._area = functools.cache(self._area_from)

    def area_of(self, test: TestId, width: Width) -> Area | None:
        """The area of this width that holds a test, if an entry can name one."""
        if width is Width.EVERYWHERE:
            return self._area("") if self._is_whole else None
        if width is Width.FILE:
            return self._area(f"{test.file}::")
        file, cls, name = test.segments
        start = _start_of(name, test.op)
        return self._area(f"{file}::{cls}::{start}") if start and cls.isidentifier() else None

    def _area_from(self, start: str) -> Area:
        """The area of the ids with this start."""
        selector = Selector.of(f"{start}*") if start else EVERY_TEST
        first = bisect.bisect_left(self._results, start, key=_ID)
        last = bisect.bisect_left(self._results, f"{start}\U0010ffff", key=_ID)
        return Area(selector, self._results[first:last])


def _start_of(name: str, op: str) -> str:
    """What the names of all cases of a test function start with, such as `test_out_`.

    A wrong guess here can only make the table longer, since every area is surveyed as it is.
    """
    position = name.rfind(f"_{op.replace('.', '_')}_") if op else -1
    # With the underscore of `_refs.erf`, `test_ref__*` does not also cover `test_ref_meta_*`.
    start = name[: position + 1 + op.startswith("_")]
    return start if position > 0 and re.fullmatch(r"\w+", start) else ""
