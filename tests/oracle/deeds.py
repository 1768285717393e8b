"""What becomes of one attempt, given what the test does and the situation in which it runs."""

from typing import NamedTuple

from tests.oracle import errors
from tests.oracle.truth.runs import Outcome
from tests.oracle.world import Deed

_PASS = Outcome.PASSED, ()
_SKIP = Outcome.SKIPPED, ("not supported",)
_CRASH = Outcome.CRASH, (errors.CRASH,)
_HANG = Outcome.TIMEOUT, (errors.TIMEOUT,)


class Situation(NamedTuple):
    attempts_so_far: int = 0
    follows_neighbour: bool = True
    is_crowded: bool = False
    is_on_accelerator: bool = False
    shares_file: bool = False
    is_warm: bool = False


def outcome_of(deed, error, situation):
    """The attempt's outcome, and the causes that it gives."""
    failure = Outcome.FAILED, errors.ERRORS[error]
    is_first, is_crowded = situation.attempts_so_far == 0, situation.is_crowded
    follows = situation.follows_neighbour
    # For each deed: when it shows, and how.
    shows, outcome = {
        Deed.PASSES: (False, None),
        Deed.FAILS: (True, failure),
        Deed.SKIPS: (True, _SKIP),
        Deed.CRASHES: (True, _CRASH),
        Deed.HANGS: (True, _HANG),
        Deed.FAILS_AS_EXPECTED: (True, (Outcome.EXPECTED_FAILURE, ("known to fail",))),
        Deed.SURPRISES: (True, (Outcome.UNEXPECTED_SUCCESS, ("Unexpected success",))),
        Deed.FLAKES: (is_first, failure),
        Deed.FLAKES_TWICE: (situation.attempts_so_far < 2, failure),
        Deed.FAILS_THEN_SKIPS: (True, failure if is_first else _SKIP),
        Deed.CRASHES_ONCE: (is_first, _CRASH),
        Deed.HANGS_ONCE: (is_first, _HANG),
        Deed.FAILS_AFTER_NEIGHBOUR: (follows, failure),
        Deed.CRASHES_AFTER_NEIGHBOUR: (follows, _CRASH),
        Deed.HANGS_AFTER_NEIGHBOUR: (follows, _HANG),
        Deed.NEEDS_NEIGHBOUR: (not follows, failure),
        Deed.NEEDS_MEMORY: (is_crowded, (Outcome.FAILED, (errors.OUT_OF_MEMORY,))),
        Deed.NEEDS_PORT: (is_crowded, (Outcome.FAILED, (errors.NO_PORT,))),
        Deed.SKIPS_FOR_MEMORY: (is_crowded, (Outcome.SKIPPED, (errors.TOO_LITTLE_MEMORY,))),
        Deed.IS_KILLED: (is_crowded, (Outcome.CRASH, (errors.KILLED,))),
        Deed.NEEDS_DEVICE: (
            is_crowded and situation.is_on_accelerator,
            (Outcome.FAILED, (errors.NO_WORKSPACE,)),
        ),
        Deed.COLLIDES: (situation.shares_file, failure),
        Deed.FAILS_WARM: (situation.is_warm, failure),
    }[deed]
    return outcome if shows else _PASS
