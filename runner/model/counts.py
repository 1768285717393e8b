"""A count: how many tests a file is known to run, by which a loss of tests is noticed."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

# Upstream deletes a few tests every week. A file that loses more than this needs a look.
TOLERATED_PERCENT = 10


class Count(Struct, frozen=True, array_like=True, omit_defaults=True):
    tests: Annotated[int, Meta(ge=0)]
    """The tests that ran, or that the table skipped. Each variant of a test counts."""
    on_request: bool = False
    """Whether the whole suite lacks the file, so that only a run that asks for it owes it."""


def is_beyond_tolerance(lost: int, known: int) -> bool:
    return 100 * lost > TOLERATED_PERCENT * known


def highest(*sources: Mapping[str, Count]) -> dict[str, Count]:
    """For each file, the highest of its counts."""
    counts: dict[str, Count] = {}
    for source in sources:
        for file, count in source.items():
            if count.tests >= counts.get(file, count).tests:
                counts[file] = count
    return counts
