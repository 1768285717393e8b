"""What has changed between an earlier run and this one."""

from enum import Enum


class Change(str, Enum):
    """How a finding relates to the earlier run. Reports list findings in this order."""

    BROKE = "broke"
    """The test ran before, and did not have this finding."""
    NEW_TEST = "new test"
    """The earlier run had no such test."""
    UNSKIPPED = "unskipped"
    """The test was there before, and PyTorch or the table skipped it."""
    RENAMED = "renamed"
    """The test did the same before, under another name."""
    CONTINUING = "continuing"
    """The test did the same before."""
