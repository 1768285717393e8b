"""Sharing the files of `--include` between several suites, for `run` and `plan`."""

from collections.abc import Sequence

from runner.pytorch.suite_files import SuiteTrees, share_of
from runner.pytorch.suites import Suite
from runner.support.console import note


def included_in(suite: Suite, include: Sequence[str], trees: SuiteTrees) -> Sequence[str] | None:
    """What `--include` means for one suite. None if all of its files go to the other suites."""
    if is_left_out(suite, include, trees):
        note(f"{suite.own_name} is left out, because the files of --include are in other suites")
        return None
    return share_of(suite, include, trees) or include


def is_left_out(suite: Suite, include: Sequence[str], trees: SuiteTrees) -> bool:
    if not include or share_of(suite, include, trees):
        return False
    return any(share_of(other, include, trees) for other, _ in trees)
