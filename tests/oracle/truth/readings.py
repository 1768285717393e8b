"""Invariants of the commands that give no verdict."""

from tests.oracle.errors import TOKEN
from tests.oracle.truth.runs import Violation
from tests.oracle.truth.timelines import marks_of, state_of
from tests.oracle.world import Fault, Key


def check_timeline(rows, key, family, history):
    """`history show` gives a test the state on which `add` and `prune` must act."""
    marks = marks_of(key, family, [run for run in history if not run.is_probe])
    true = state_of(marks), len(marks), len(marks) - marks.count("P")
    said = []
    for row in rows:
        if Key(row["id"], row["variant"]) == key:
            said.append((row["state"], row["runs"], row["failures"]))
    if true not in said:
        raise Violation(f"`history show` is wrong about a test that is {true[0]}", f"{key} {marks}")


def check_overview(overview, nights):
    """`history show` calls a test gone only if it ran on one night and not on another."""
    for jump in overview["jumps"]:
        ran = {key for run in nights for key in run.results if key.file == jump["file"]}
        lost = [key for key in ran if any(_has_lost(run, key) for run in nights)]
        if jump["gone"] > len(lost):
            detail = f"{jump['gone']} of {jump['file']}, where at most {len(lost)} are"
            raise Violation("`history show` says that tests are gone which are not", detail)


def _has_lost(run, key):
    is_left_out = key in run.world.cases and key not in run.cases
    return not (key.is_file or is_left_out or run.ran(key))


def check_parity(parity, run):
    for gap in parity["gaps"]:
        key = Key(gap["reference"], gap["variant"])
        exists = key in run.world.cases and run.world.file(key.file).fault is Fault.NONE
        if gap["cause"].startswith("not instantiated") and exists and not run.flaw:
            raise Violation("`parity` says that a test does not exist which does", key)


def check_no_leak(command, texts):
    """`texts` has what the command printed, or the files that it wrote, by name."""
    for name, text in texts.items():
        if TOKEN in text:
            raise Violation(f"`{command}` writes a secret", name)
