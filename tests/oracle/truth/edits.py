"""The third invariant, which holds for every command that edits the table.

3. No edit hides a test that did not fail, or makes a run fail that it was given as evidence.
"""

from tests.oracle.truth.runs import Violation
from tests.oracle.truth.statuses import is_green, is_red, possible_statuses
from tests.oracle.world import Deed, Key

_HIDING = ("skip", "fail", "flaky")


def check_edit(command, runs, before, after):
    for run in runs:
        _check_nothing_is_hidden(command, run, runs, before, after)
    for run in _latest_of_each_release(runs):
        then, now = possible_statuses(run, before), possible_statuses(run, after)
        for key, statuses in now.items():
            # A test whose skip was removed has no result in a run that deselected it.
            if is_green(then[key]) and is_red(statuses) and statuses != {"missing"}:
                raise Violation(f"`{command}` makes a run fail that it was given", key)


def check_accepted(run, table):
    """After `add`, the same run has no regression left."""
    for key, statuses in possible_statuses(run, table).items():
        if statuses == {"regression"} and not run.is_unfinished:
            raise Violation("`add` leaves a regression unlisted", key)


def _check_nothing_is_hidden(command, run, runs, before, after):
    """Every test of the run's world counts, whether or not the run was asked for it."""
    peers = [other for other in runs if other.world.build.release == run.world.build.release]
    for key, test in run.world.cases().items():
        then, now = (table.listing(run.world, key, test) for table in (before, after))
        if now.expect not in _HIDING or then.expect in _HIDING:
            continue
        if key not in peers[-1].world.cases():
            continue  # the release no longer has this test
        # Where the test has not run on this release, another release's failure counts.
        did = {deed for peer in peers for deed in peer.diary.deeds.get(key, ())}
        witnesses = peers if did - {Deed.SKIPS} else runs
        has_failed = any(
            other.diary.went_wrong(key) or other.diary.went_wrong(Key(key.file))
            for other in witnesses
        )
        if test.deed_under(key.variant) is Deed.SKIPS and now.expect != "skip":
            continue  # an entry by operator may cover what PyTorch skips, which hides no result
        if not (has_failed or _was_listed_under_another_name(test, key, runs, before)):
            raise Violation(f"`{command}` hides a test that did not fail", key)


def _was_listed_under_another_name(test, key, runs, table):
    """A run stores the renames that it has seen since the runs that it was compared with."""
    return any(
        other.number == test.number and table.listing(run.world, other_key, other).expect
        for given in runs
        for run in (given, *given.earlier)
        for other_key, other in run.world.cases().items()
        if other_key.id != key.id and other_key.variant == key.variant
    )


def _latest_of_each_release(runs):
    """An older night may well fail under a table that follows what has changed since."""
    return {run.world.build.release: run for run in runs}.values()
