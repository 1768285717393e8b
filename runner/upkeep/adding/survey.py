"""Where an entry with `ops` or `dtypes` could apply, and how the results there have failed."""

import bisect
import functools
import itertools
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True, eq=False)
class Area:
    """What one item of `tests` covers."""

    selector: Selector
    failures: Mapping[Cell, int]
    """For each cell that has results: the failure that all of them have, or else `OTHER`."""

    @classmethod
    def of(cls, selector: Selector, results: Iterable[Surveyed]) -> "Area":
        failures: dict[Cell, int] = {}
        for op, dtype, failure in {(test.op, test.dtype, failure) for test, failure in results}:
            for cell in cells_of(op, dtype):
                if failures.setdefault(cell, failure) != failure:
                    failures[cell] = OTHER
        return cls(selector, failures)

    def allows(self, cell: Cell, failure: int) -> bool:
        return self.failures.get(cell, failure) == failure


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
        return Area.of(selector, self._results[first:last])


def _start_of(name: str, op: str) -> str:
    """What the names of all cases of a test function start with, such as `test_out_`.

    A wrong guess here can only make the table longer, since every area is surveyed as it is.
    """
    position = name.rfind(f"_{op.replace('.', '_')}_") if op else -1
    # With the underscore of `_refs.erf`, `test_ref__*` does not also cover `test_ref_meta_*`.
    start = name[: position + 1 + op.startswith("_")]
    return start if position > 0 and re.fullmatch(r"\w+", start) else ""
