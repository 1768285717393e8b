"""The fewest lines that cover some failing tests by operator and dtype, and cover no other test.

An entry is a box: some items of `tests`, times some operators, times some dtypes. Finding the best
set of boxes is a set cover problem, so this takes the usual shortcut. It lists promising boxes,
and takes the one that saves the most lines until none saves any.
"""

import functools
import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TypeVar

from runner.model.dtypes import DTYPES
from runner.model.ids import TestId
from runner.model.operator_names import is_spellable, op_filter
from runner.model.selectors import EVERY_TEST, Selector
from runner.upkeep.adding.areas import ANY, EVERY_OP, Area, Cell, Survey, Width, cells_of

T = TypeVar("T")
_LINES_OF_AN_ENTRY = 5  # reason, expect, error, when and added
_NAMES_ON_A_LINE = 7
_MOST_GROUPS, _MOST_DTYPE_LISTS = 40, 4

_Tests = Mapping[Area, Mapping[Cell, Set[TestId]]]
"""The tests that are to be covered, by area and then by cell."""


@dataclass(frozen=True)
class Box:
    """The lines of one entry, and the failing tests that the entry covers."""

    selectors: Sequence[Selector]
    tests: Set[TestId]

    @property
    def lines(self) -> float:
        only = self.selectors[0].only
        is_everywhere = self.selectors[0].segments == EVERY_TEST.segments
        lists = (max(1, len(names) / _NAMES_ON_A_LINE) for names in only if names)
        return _LINES_OF_AN_ENTRY + sum(lists) + (0 if is_everywhere else 1 + len(self.selectors))

    def saving(self, remaining: int) -> float:
        """The lines that this box saves, compared with a line for each test.

        A box that covers all `remaining` tests also saves the head of the entry that names them.
        """
        if len(self.tests) < 2:  # One test says nothing about its operator.
            return 0
        head = _LINES_OF_AN_ENTRY + 1 if len(self.tests) == remaining else 0
        tie_break = sum(map(len, self.selectors[0].only)) / 1000
        return len(self.tests) + head - self.lines - tie_break


def boxes_for(tests: Set[TestId], survey: Survey, failure: int) -> Iterator[Box]:
    """Boxes in which every result has this failure. Tests outside them are listed by name."""
    remaining, shapes = set(tests), list[_Shape]()
    for width in Width:
        shapes += _shapes(_by_area(remaining, survey, width, failure), failure)
        # A wide box that covers most tests is taken at once, which spares a survey of every test
        # function. A smaller one has to compete with the narrower boxes.
        least = 0 if width is Width.FUNCTION else len(remaining) / 2
        yield from _take_the_best(shapes, remaining, least)


def _take_the_best(
    shapes: Sequence["_Shape"], remaining: set[TestId], least: float
) -> Iterator[Box]:
    """Each box that saves more than `least` lines. Its tests are removed from `remaining`."""
    # A shape saves less as others take its tests, so only the best one needs to be looked at again.
    queue = [(-float("inf"), number) for number in range(len(shapes))]
    while queue and len(remaining) > 1:
        _, number = heapq.heappop(queue)
        box = shapes[number].box(remaining)
        saving = box.saving(len(remaining)) if box else 0
        if not box or saving <= least:
            continue
        if queue and (-saving, number) > queue[0]:
            heapq.heappush(queue, (-saving, number))
        else:
            remaining -= box.tests
            yield box


@dataclass(frozen=True)
class _Shape:
    """The cells that one entry may cover in some areas, without covering anything else."""

    cells: Sequence[tuple[Area, Cell, Set[TestId]]]

    def box(self, remaining: Set[TestId]) -> Box | None:
        """The part of the shape that is still needed."""
        live = [cell for cell in self.cells if not remaining.isdisjoint(cell[2])]
        if not live:
            return None
        ops, dtypes = ({cell[axis] for _, cell, _ in live} - {ANY} for axis in (0, 1))
        only = op_filter(ops, dtypes)
        selectors = sorted(area.selector.limited_to(only) for area in {area for area, *_ in live})
        return Box(selectors, set().union(*(tests for *_, tests in live)) & remaining)


def _by_area(tests: Iterable[TestId], survey: Survey, width: Width, failure: int) -> _Tests:
    by_area: dict[Area, dict[Cell, set[TestId]]] = {}
    for test in sorted(tests):
        if area := survey.area_of(test, width):
            in_area = by_area.setdefault(area, {})
            for cell in cells_of(test.op, test.dtype):
                if area.allows(cell, failure) and _can_be_written(*cell):
                    in_area.setdefault(cell, set()).add(test)
    return {area: cells for area, cells in by_area.items() if cells}


@functools.cache
def _can_be_written(op: str, dtype: str) -> bool:
    return (op in (ANY, EVERY_OP) or is_spellable(op)) and (dtype == ANY or dtype in DTYPES)


def _shapes(tests: _Tests, failure: int) -> Iterator[_Shape]:
    """For each group of areas: whole operators, whole dtypes, and operators in some dtypes."""
    for areas in _groups_of_areas(tests, failure):
        cells = list(dict.fromkeys(cell for area in areas for cell in tests[area]))
        allows = functools.cache(functools.partial(_all_allow, areas, failure))
        yield _shape(tests, areas, [cell for cell in cells if cell[1] == ANY and allows(cell)])
        yield _shape(tests, areas, [cell for cell in cells if cell[0] == ANY and allows(cell)])
        named = [cell for cell in cells if ANY not in cell and cell[0] != EVERY_OP]
        for pairs in _operators_in_some_dtypes(named, allows):
            yield _shape(tests, areas, pairs)
        yield _shape(tests, areas, [cell for cell in cells if cell[0] == EVERY_OP and allows(cell)])


def _operators_in_some_dtypes(
    pairs: Sequence[Cell], allows: Callable[[Cell], bool]
) -> Iterator[list[Cell]]:
    """For each common list of dtypes: the pairs of the operators that allow the whole list."""
    ops, dtypes = (list(dict.fromkeys(pair[axis] for pair in pairs)) for axis in (0, 1))
    allowed = {op: {dtype for dtype in dtypes if allows((op, dtype))} for op in ops}
    for chosen in _most_common(filter(None, allowed.values()), _MOST_DTYPE_LISTS):
        yield [(op, dtype) for op, dtype in pairs if dtype in chosen and chosen <= allowed[op]]


def _all_allow(areas: Iterable[Area], failure: int, cell: Cell) -> bool:
    return all(area.allows(cell, failure) for area in areas)


def _groups_of_areas(tests: _Tests, failure: int) -> list[Sequence[Area]]:
    """Each area alone, and the sets of areas across which several cells have only this failure."""
    cells = dict.fromkeys(cell for in_area in tests.values() for cell in in_area)
    allowing = ({area for area in tests if area.allows(cell, failure)} for cell in cells)
    groups = _most_common((areas for areas in allowing if len(areas) > 1), _MOST_GROUPS)
    return [*([area] for area in tests), *([a for a in tests if a in group] for group in groups)]


def _shape(tests: _Tests, areas: Sequence[Area], cells: Sequence[Cell]) -> _Shape:
    return _Shape([(a, cell, tests[a][cell]) for a in areas for cell in cells if cell in tests[a]])


def _most_common(sets: Iterable[Set[T]], limit: int) -> list[frozenset[T]]:
    return [members for members, _ in Counter(map(frozenset, sets)).most_common(limit)]
