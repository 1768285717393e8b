"""Invariants of the commands that give no verdict: what a run did not owe is not lost."""

from tests.oracle.truth.runs import Violation
from tests.oracle.world import Deed, Fault, Key


def check_overview(overview, nights):
    """`history show` calls a test gone only if it ran on one night and could not on another."""
    for jump in overview["jumps"]:
        ran = {key for run in nights for key in run.diary.deeds if key.file == jump["file"]}
        lost = [key for key in ran if not all(_could_run(key, run) for run in nights)]
        if jump["gone"] > len(lost):
            detail = f"{jump['gone']} of {jump['file']}, where at most {len(lost)} are"
            raise Violation("`history show` says that tests are gone which are not", detail)


def check_parity(parity, run):
    held = run.world.cases()
    for gap in parity["gaps"]:
        key = Key(gap["reference"], gap["variant"])
        exists = key in held and run.world.file(key.file).fault is Fault.NONE
        if gap["cause"].startswith("not instantiated") and exists and not run.is_unfinished:
            raise Violation("`parity` says that a test does not exist which does", key)


def check_no_leak(command, secret, texts):
    """`texts` has what the command printed and each file that it wrote, by name."""
    for name, text in texts.items():
        if secret.encode() in text:
            raise Violation(f"`{command}` writes a secret", name)


def _could_run(key, run):
    test, file = run.world.cases().get(key), run.world.file(key.file)
    if test is None or run.is_unfinished or file.fault is not Fault.NONE:
        return False
    is_skipped = any(table.skips(run.world, key, test) for table in run.tables)
    return not is_skipped and test.deed_under(key.variant) is not Deed.SKIPS
