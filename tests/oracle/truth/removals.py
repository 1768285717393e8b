"""What `prune` must remove, and what it must leave."""

from tests.oracle.truth.runs import Outcome, Violation
from tests.oracle.truth.timelines import has_gone_wrong, passes_in_a_row
from tests.oracle.world import Key

_PASSES, _PASSES_OF_A_FLAKE = 3, 30


def check_removal(edit, min_passes, skip_to_fail):
    for place in edit.places:
        if place.now.hides and not place.then.hides:
            raise Violation("`prune` lists a test", place)
        if not (place.then.hides and place.nights):
            continue
        needed = min_passes or (_PASSES_OF_A_FLAKE if place.then.expect == "flaky" else _PASSES)
        is_fixed = _is_fixed(edit, place, needed)
        if is_fixed and place.now.hides and _is_owed(edit, place):
            raise Violation("`prune` keeps a test that is fixed", place)
        if not is_fixed and not place.now.hides and not _is_left_to_pytorch(edit, place):
            raise Violation(f"`prune` unlists a test that is {place.state}, and not fixed", place)
        if place.then.expect == "skip" and place.now.expect == "fail":
            _check_skip_to_fail(place, skip_to_fail)


def _is_fixed(edit, place, needed):
    """A probe runs a test apart from its neighbours, so it never overrules a gate."""
    gates = [run for run in place.nights if not run.is_probe]
    fails_in_a_gate = gates and any(attempt.has_failed for attempt in gates[-1].ran(place.key))
    if fails_in_a_gate and place.then.expect != "skip":
        return False
    has_enough = passes_in_a_row(place.key, place.family, place.nights) >= needed
    return has_enough and place.state == "passing"


def _is_owed(edit, place):
    """A skip may be all that keeps a test from harming its file, and a file is skipped whole."""
    file = Key(place.key.file)
    if place.then.expect == "skip" and edit.listing(edit.before, place.family, file).hides:
        return False
    if place.then.expect == "skip" and any(has_gone_wrong(file, run) for run in place.nights):
        return False
    return place.nights[-1] is edit.latest[place.family]


def _is_left_to_pytorch(edit, place):
    latest = edit.latest[place.family]
    if not place.key.is_file and place.key not in latest.world.cases:
        return True
    outcomes = {attempt.outcome for attempt in latest.results.get(place.key, ())}
    return bool(outcomes) and outcomes <= {Outcome.SKIPPED, Outcome.EXPECTED_FAILURE}


def _check_skip_to_fail(place, is_asked_for):
    attempts = place.nights[-1].ran(place.key)
    if not is_asked_for or any(attempt.outcome is not Outcome.FAILED for attempt in attempts):
        raise Violation("`prune` turns a skip into `fail` without a clean failure", place)
