"""The fewest lines that cover some failing tests by operator and dtype, and cover no other test.

An entry is a *box*: some items of `tests`, times some operators, times some dtypes. Finding the
best set of boxes is a set cover problem, so this uses the usual greedy method. Of the candidates
from `shapes`, it takes the one that saves the most lines, until none saves any.
"""

import heapq
import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from runner.model.ids import TestId
from runner.model.operator_names import op_filter
from runner.model.selectors import EVERY_TEST, Selector
from runner.upkeep.adding.areas import ANY, FailureNumber, Survey, Width
from runner.upkeep.adding.shapes import Shape, shapes_for

_LINES_OF_AN_ENTRY = 5  # reason, expect, error, when and added
_NAMES_ON_A_LINE = 7
_MANY_LINES = 50


@dataclass(frozen=True)
class Box:
    """The lines of one entry, and the failing tests that the entry covers."""

    selectors: Sequence[Selector]
    tests: Set[TestId]

    @property
    def lines(self) -> float:
        """About how many lines of YAML the entry takes."""
        first = self.selectors[0]
        lists = [names for names in (first.only.ops, first.only.dtypes) if names]
        of_lists = sum(max(1, len(names) / _NAMES_ON_A_LINE) for names in lists)
        of_tests = 0 if first.segments == EVERY_TEST.segments else 1 + len(self.selectors)
        return _LINES_OF_AN_ENTRY + of_lists + of_tests

    def saving(self, remaining: int) -> float:
        """The lines that this box saves, compared with a line for each test.

        A box that covers all `remaining` tests also saves the head of the entry that names them.
        """
        if len(self.tests) < 2:  # One test says nothing about its operator.
            return 0
        head = _LINES_OF_AN_ENTRY + 1 if len(self.tests) == remaining else 0
        only = self.selectors[0].only
        tie_break = (len(only.ops) + len(only.dtypes)) / 1000  # in favour of fewer names
        return len(self.tests) + head - self.lines - tie_break


def boxes_for(
    tests: Set[TestId], others: Set[TestId], survey: Survey, failure: FailureNumber
) -> Iterator[Box]:
    """Boxes in which every result has this failure. Tests outside them are listed by name, and so
    are the `others`, which have the same failure but cannot be in a box."""
    remaining = {*tests, *others}
    shapes: list[Shape] = []
    for width in Width:
        shapes += shapes_for(remaining - others, survey, width, failure)
        # A wide box that covers most of many tests is taken at once, which spares a survey of every
        # test function. A smaller one has to compete with the narrower boxes.
        least_saving = 0 if width is Width.FUNCTION else max(len(remaining) / 2, _MANY_LINES)
        yield from _take_the_best(shapes, remaining, least_saving)


def _take_the_best(
    shapes: Sequence[Shape], remaining: set[TestId], least_saving: float
) -> Iterator[Box]:
    """Each box that saves enough lines, the best first. Its tests are removed from `remaining`.

    A shape saves less as others take its tests, and never more. So the queue is ordered by what
    each shape last saved, and only the shape at its head needs to be worked out again.
    """
    queue = [(-math.inf, number) for number in range(len(shapes))]
    while queue and len(remaining) > 1:
        _, number = heapq.heappop(queue)
        box = _box_of(shapes[number], remaining)
        if box is None:
            continue
        saving = box.saving(len(remaining))
        if saving <= least_saving:
            continue
        rank = (-saving, number)
        if queue and rank > queue[0]:  # Another shape may save more now.
            heapq.heappush(queue, rank)
        else:
            remaining -= box.tests
            yield box


def _box_of(shape: Shape, remaining: Set[TestId]) -> Box | None:
    """The entry for the part of a shape that still has tests to cover."""
    needed = [patch for patch in shape if not remaining.isdisjoint(patch.tests)]
    if not needed:
        return None
    ops = {patch.cell.op for patch in needed} - {ANY}
    dtypes = {patch.cell.dtype for patch in needed} - {ANY}
    only = op_filter(ops, dtypes)
    areas = {patch.area for patch in needed}
    tests: set[TestId] = set()
    for patch in needed:
        tests.update(patch.tests)
    return Box(sorted(area.selector.limited_to(only) for area in areas), tests & remaining)
