"""A count: how many tests a file is known to run, by which a loss of tests is noticed."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

_Number = Annotated[int, Meta(ge=0)]


class Count(Struct, frozen=True, array_like=True, omit_defaults=True):
    ran: _Number
    """The tests that ran. Each variant of a test counts."""
    skipped: _Number = 0
    """The tests that the table skipped."""
    night: _Number = 0
    """The start of the night that it comes from, in seconds since the epoch.

    It is 0 for a count that was taken from `counts/`, or that a release before 0.4 made. Any line
    in today's `counts/` overrules such a count.
    """
    on_request: bool = False
    """Whether the whole suite lacks the file, so that only a run that asks for it owes it."""
    old_names: tuple[str, ...] = ()
    """The names that the file has had. `counts/` has it under one of them until the next `add`."""

    def newly_skipped_in(self, now: "Count") -> int:
        return max(0, now.skipped - self.skipped)

    def lost_in(self, now: "Count") -> int:
        """The fall in the tests that ran, less any rise in the tests that the table skips."""
        return max(0, self.ran - now.ran - self.newly_skipped_in(now))

    def grown_as(self, now: "Count") -> "Count":
        """This count, with the tests that the file has gained while the table skips others.

        The gain goes under `skipped`, so that those skips cannot excuse its loss.
        """
        gained = (now.ran + now.skipped) - (self.ran + self.skipped)
        return replace(self, skipped=self.skipped + max(0, gained))


Counts = Mapping[str, Count]
"""By test file."""


def highest(*sources: Counts) -> dict[str, Count]:
    """For each file, the highest of its counts. Of equal ones, the latest is kept."""
    merged: dict[str, Count] = {}
    for source in sources:
        for file, count in source.items():
            merged[file] = _higher(merged[file], count) if file in merged else count
    return merged


def new_names_in(counts: Counts) -> dict[str, str]:
    """For each name that a file has had: the name under which it is counted."""
    new_names: dict[str, str] = {}
    for file, count in counts.items():
        new_names |= dict.fromkeys(count.old_names, file)
    return new_names


def _higher(one: Count, other: Count) -> Count:
    lower, higher = sorted((one, other), key=_rank)
    if lower.old_names:
        higher = replace(higher, old_names=tuple(sorted({*lower.old_names, *higher.old_names})))
    if higher.on_request and lower.ran and not lower.on_request:
        # A file that the suite has dropped is lost, although it still runs when it is asked for.
        return replace(higher, on_request=False, night=lower.night)
    return higher


def _rank(count: Count) -> tuple[int, int, int]:
    return count.ran, count.skipped, count.night


def is_large_loss(lost: int, out_of: int) -> bool:
    """Upstream deletes a few tests every week. A file that loses more than that needs a look."""
    return 2 * lost > out_of or (10 * lost > out_of and lost > 5)
