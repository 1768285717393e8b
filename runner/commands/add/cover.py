"""The fewest lines that cover some failing tests by operator and dtype, and cover no other test.

An entry is a box: some items of `tests`, times some operators, times some dtypes. Finding the best
set of boxes is a set cover problem, so this takes the usual shortcut. It lists promising boxes,
and takes the one that saves the most lines until none saves any.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TypeVar

from runner.commands.add.survey import ANY, Area, Survey, cells_of
from runner.model.dtypes import DTYPES
from runner.model.ids import TestId
from runner.model.selectors import EVERY_TEST, Selector
from runner.table.operators import is_spellable, op_filter

T = TypeVar("T")
_LINES_OF_AN_ENTRY = 5  # reason, expect, error, when and added
_NAMES_ON_A_LINE = 7
_MOST_SHAPES, _MOST_DTYPE_LISTS = 40, 4

_Tests = Mapping[Area, Mapping[tuple[str, str], Set[TestId]]]
"""The tests that are to be covered, by area and then by cell."""


@dataclass(frozen=True)
class Box:
    """The lines of one entry, and the tests that it is there for."""

    selectors: Sequence[Selector]
    tests: Set[TestId]

    @property
    def lines(self) -> float:
        only = self.selectors[0].only
        is_everywhere = self.selectors[0].parts == EVERY_TEST.parts
        lists = (max(1, len(names) / _NAMES_ON_A_LINE) for names in only if names)
        return _LINES_OF_AN_ENTRY + sum(lists) + (0 if is_everywhere else 1 + len(self.selectors))

    def saving(self, remaining: int) -> float:
        """Against a line for each test. Listing none by name also saves that entry's head."""
        if len(self.tests) < 2:  # one test says nothing about its operator
            return 0
        head = _LINES_OF_AN_ENTRY + 1 if len(self.tests) == remaining else 0
        tie_break = sum(map(len, self.selectors[0].only)) / 1000
        return len(self.tests) + head - self.lines - tie_break


def boxes_for(tests: Set[TestId], survey: Survey, failure: int) -> Iterator[Box]:
    """Boxes in which every result has this failure. The tests that none covers go by name."""
    shapes = [shape for level in _levels(tests, survey) for shape in _shapes(level, failure)]
    remaining = set(tests)
    # A shape saves less as others take its tests, so only the best one needs to be looked at again.
    queue = [(-float("inf"), number) for number in range(len(shapes))]
    while queue and len(remaining) > 1:
        _, number = heapq.heappop(queue)
        box = shapes[number].box(remaining)
        saving = box.saving(len(remaining)) if box else 0
        if not box or saving <= 0:
            continue
        if queue and (-saving, number) > queue[0]:
            heapq.heappush(queue, (-saving, number))
        else:
            remaining -= box.tests
            yield box


@dataclass(frozen=True)
class _Shape:
    """The cells that one entry may cover in some areas, without covering anything else."""

    cells: Sequence[tuple[Area, tuple[str, str], Set[TestId]]]

    def box(self, remaining: Set[TestId]) -> Box | None:
        """The part of the shape that is still needed."""
        live = [cell for cell in self.cells if not remaining.isdisjoint(cell[2])]
        if not live:
            return None
        ops, dtypes = ({cell[axis] for _, cell, _ in live} - {ANY} for axis in (0, 1))
        only = op_filter(ops, dtypes)
        selectors = sorted(area.selector.limited_to(only) for area in {area for area, *_ in live})
        return Box(selectors, set().union(*(tests for *_, tests in live)) & remaining)


def _levels(tests: Iterable[TestId], survey: Survey) -> Iterable[_Tests]:
    """The tests as each kind of area holds them: everywhere, by file, and by test function."""
    levels: dict[int, dict[Area, dict[tuple[str, str], set[TestId]]]] = {}
    for test in sorted(tests):
        cells = [cell for cell in cells_of(test.op, test.dtype) if _can_be_written(*cell)]
        for level, area in survey.areas_of(test) if cells else ():
            in_area = levels.setdefault(level, {}).setdefault(area, {})
            for cell in cells:
                in_area.setdefault(cell, set()).add(test)
    return levels.values()


def _can_be_written(op: str, dtype: str) -> bool:
    return (op == ANY or is_spellable(op)) and (dtype == ANY or dtype in DTYPES)


def _shapes(tests: _Tests, failure: int) -> Iterator[_Shape]:
    for areas in _groups_of_areas(tests, failure):
        cells = list(dict.fromkeys(cell for area in areas for cell in tests[area]))
        clean = [cell for cell in cells if all(area.allows(cell, failure) for area in areas)]
        yield _shape(tests, areas, [(op, dtype) for op, dtype in clean if dtype == ANY])
        yield _shape(tests, areas, [(op, dtype) for op, dtype in clean if op == ANY])
        dtypes_by_op: dict[str, set[str]] = {}
        for op, dtype in clean:
            if ANY not in (op, dtype):
                dtypes_by_op.setdefault(op, set()).add(dtype)
        for dtypes in _most_common(dtypes_by_op.values(), _MOST_DTYPE_LISTS):
            # Where an operator has no test of one of these dtypes, the entry hides nothing.
            rows = ([(op, dtype) for dtype in dtypes] for op in dtypes_by_op)
            allowed = (
                row for row in rows if all(a.allows(cell, failure) for cell in row for a in areas)
            )
            yield _shape(tests, areas, [cell for row in allowed for cell in row])


def _groups_of_areas(tests: _Tests, failure: int) -> Iterable[Sequence[Area]]:
    """Each area alone, and the areas in which one operator, or one dtype, fails throughout."""
    clean_in: dict[str, set[Area]] = {}
    for area, cells in tests.items():
        for cell in cells:
            if area.allows(cell, failure):
                clean_in.setdefault(cell[0] or cell[1], set()).add(area)
    several = [areas for areas in clean_in.values() if len(areas) > 1]
    groups = _most_common(several, _MOST_SHAPES) + ([frozenset(tests)] if len(tests) > 1 else [])
    in_order = ([area for area in tests if area in group] for group in dict.fromkeys(groups))
    return [*([area] for area in tests), *in_order]


def _shape(tests: _Tests, areas: Sequence[Area], cells: Sequence[tuple[str, str]]) -> _Shape:
    return _Shape([(a, cell, tests[a][cell]) for a in areas for cell in cells if cell in tests[a]])


def _most_common(sets: Iterable[Set[T]], limit: int) -> list[frozenset[T]]:
    return [found for found, _ in Counter(map(frozenset, sets)).most_common(limit)]
