"""What has changed between an earlier run and this one."""

from enum import Enum

from msgspec import Struct

from runner.model.build_names import BuildName
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.records import Record


class Change(str, Enum):
    """How a finding relates to the earlier run. Reports list findings in this order."""

    BROKE = "broke"
    """The test ran before, and did not have this finding."""
    NEW_TEST = "new test"
    """The earlier run had no such test."""
    UNSKIPPED = "unskipped"
    """The test was there before, but PyTorch or the table skipped it or expected it to fail."""
    RENAMED = "renamed"
    """The test did the same before, under another name."""
    CONTINUING = "continuing"
    """The test did the same before."""


def urgency(change: Change | None) -> int:
    """The place of a change in a report. A finding that nothing explains follows what broke."""
    broke, *others = Change
    return [broke, None, *others].index(change)


class Rename(Struct, frozen=True, gc=False):
    """A test or a whole file whose old id is gone, and whose new id was not there before."""

    old: TestId
    new: TestId


class Label(Struct, frozen=True, gc=False, array_like=True):
    """The change of one result. It holds only for as long as the result has this status."""

    id: TestId
    variant: str
    status: str
    change: Change


class Earlier(Struct, frozen=True, omit_defaults=True):
    """What a run keeps of an earlier run that it was compared with, which may soon be gone."""

    facts: Facts
    started: float = 0.0
    labels: tuple[Label, ...] = ()
    renames: tuple[Rename, ...] = ()
    records: tuple[Record, ...] = ()
    """For a run of another release: its failures, and its records of the later findings."""
    is_carried_on: bool = False
    """Whether this comparison is kept only as evidence for `add`, and another gives the labels."""
    run: int = 0
    """In a stored report: the number of the run that this comparison belongs to."""
    build: BuildName = BuildName()
