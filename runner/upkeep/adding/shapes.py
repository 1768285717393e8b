"""The candidates for an entry with `ops` or `dtypes`.

A *shape* is some areas with some cells, such that one entry can cover all of those cells in all of
those areas, and cover no result that fails in another way or passes.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple, TypeVar

from runner.model.dtypes import DTYPES
from runner.model.ids import TestId
from runner.model.operator_names import is_spellable
from runner.upkeep.adding.areas import (
    ANY,
    EVERY_OP,
    Area,
    Cell,
    FailureNumber,
    Survey,
    Width,
    cells_of,
)

T = TypeVar("T")
_MOST_GROUPS_OF_AREAS = 40
_MOST_DTYPE_LISTS = 4

_TestsByArea = Mapping[Area, Mapping[Cell, Set[TestId]]]
"""The tests that are to be covered, by area and then by cell."""


class Patch(NamedTuple):
    """One cell of one area, with the tests in it that are to be covered."""

    area: Area
    cell: Cell
    tests: Set[TestId]


Shape = list[Patch]


def shapes_for(
    tests: Iterable[TestId], survey: Survey, width: Width, failure: FailureNumber
) -> Iterator[Shape]:
    """Promising shapes for some tests with one failure, in areas of one width."""
    by_area = _by_area(tests, survey, width, failure)
    for areas in _groups_of_areas(by_area, failure):
        allows = functools.cache(functools.partial(_all_allow, areas, failure))
        for cells in _groups_of_cells(_cells_in(areas, by_area), allows):
            yield _shape(areas, cells, by_area)


def _by_area(
    tests: Iterable[TestId], survey: Survey, width: Width, failure: FailureNumber
) -> _TestsByArea:
    by_area: dict[Area, dict[Cell, set[TestId]]] = {}
    for test in sorted(tests):
        if area := survey.area_of(test, width):
            by_cell = by_area.setdefault(area, {})
            for cell in cells_of(test.op, test.dtype):
                if area.allows(cell, failure) and _can_be_written(cell):
                    by_cell.setdefault(cell, set()).add(test)
    return {area: by_cell for area, by_cell in by_area.items() if by_cell}


@functools.cache
def _can_be_written(cell: Cell) -> bool:
    is_op_known = cell.op in (ANY, EVERY_OP) or is_spellable(cell.op)
    return is_op_known and (cell.dtype == ANY or cell.dtype in DTYPES)


def _groups_of_areas(by_area: _TestsByArea, failure: FailureNumber) -> list[list[Area]]:
    """Each area alone, and the sets of areas across which the most cells have only this failure."""
    allowing_a_cell = (
        {area for area in by_area if area.allows(cell, failure)}
        for cell in _cells_in(by_area, by_area)
    )
    of_several = (areas for areas in allowing_a_cell if len(areas) > 1)
    groups = [[area] for area in by_area]
    for members in _most_common(of_several, _MOST_GROUPS_OF_AREAS):
        groups.append([area for area in by_area if area in members])
    return groups


def _groups_of_cells(cells: Sequence[Cell], allows: Callable[[Cell], bool]) -> Iterator[list[Cell]]:
    """The kinds of entry: `ops` alone, `dtypes` alone, both lists, and `dtypes` with `ops: *`."""
    yield [cell for cell in cells if cell.dtype == ANY and allows(cell)]
    yield [cell for cell in cells if cell.op == ANY and allows(cell)]
    specific = [cell for cell in cells if cell.op not in (ANY, EVERY_OP) and cell.dtype != ANY]
    yield from _operators_in_some_dtypes(specific, allows)
    yield [cell for cell in cells if cell.op == EVERY_OP and allows(cell)]


def _operators_in_some_dtypes(
    cells: Sequence[Cell], allows: Callable[[Cell], bool]
) -> Iterator[list[Cell]]:
    """For each common list of dtypes: the cells of the operators that allow the whole list."""
    dtypes = {cell.dtype for cell in cells}
    allowed_dtypes = {}
    for op in dict.fromkeys(cell.op for cell in cells):
        allowed_dtypes[op] = {dtype for dtype in dtypes if allows(Cell(op, dtype))}
    for chosen in _most_common(filter(None, allowed_dtypes.values()), _MOST_DTYPE_LISTS):
        yield [cell for cell in cells if cell.dtype in chosen and chosen <= allowed_dtypes[cell.op]]


def _cells_in(areas: Iterable[Area], by_area: _TestsByArea) -> list[Cell]:
    cells: dict[Cell, None] = {}
    for area in areas:
        cells |= dict.fromkeys(by_area[area])
    return list(cells)


def _all_allow(areas: Iterable[Area], failure: FailureNumber, cell: Cell) -> bool:
    return all(area.allows(cell, failure) for area in areas)


def _shape(areas: Sequence[Area], cells: Sequence[Cell], by_area: _TestsByArea) -> Shape:
    shape = []
    for area in areas:
        by_cell = by_area[area]
        shape += [Patch(area, cell, by_cell[cell]) for cell in cells if cell in by_cell]
    return shape


def _most_common(sets: Iterable[Set[T]], limit: int) -> list[frozenset[T]]:
    return [members for members, _ in Counter(map(frozenset, sets)).most_common(limit)]
