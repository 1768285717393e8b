"""One character for what a test did on one night, whatever the table expected."""

import itertools
from collections.abc import Sequence

from runner.model.behaviour import Behaviour, behaviour_of, telling_attempts
from runner.model.records import Attempt, Outcome, that_count

PASSED = "P"
UNEXPECTED_SUCCESS = "U"
FAILED = "F"
EXPECTED_FAILURE = "X"
CRASHED = "C"
HUNG = "T"
RECOVERED = "R"
SKIPPED = "S"
NO_RESULT = "."
VANISHED = "V"
"""The test has no result, and the run was incomplete because its baseline had one."""

# These two are never stored. They follow from a run's options, and from the nights before it.
NOT_OWED = "-"
LOST = "L"

GOOD = PASSED + UNEXPECTED_SUCCESS
UNEXPECTED_FAILURES = FAILED + CRASHED + HUNG
BAD = UNEXPECTED_FAILURES + EXPECTED_FAILURE
RAN = GOOD + BAD + RECOVERED
WORST_FIRST = BAD + RECOVERED + LOST + GOOD + SKIPPED + VANISHED + NO_RESULT + NOT_OWED

MEANINGS = {
    PASSED: "passed",
    UNEXPECTED_SUCCESS: "passed, though PyTorch expects it to fail",
    FAILED: "failed",
    EXPECTED_FAILURE: "failed, as PyTorch expects",
    CRASHED: "crashed",
    HUNG: "hung",
    RECOVERED: "failed and passed",
    SKIPPED: "skipped",
    VANISHED: "vanished",
    NO_RESULT: "no result",
    LOST: "did not run, and failed when it last did",
    NOT_OWED: "not part of that night",
}
_BY_OUTCOME = {
    Outcome.PASSED: PASSED,
    Outcome.UNEXPECTED_SUCCESS: UNEXPECTED_SUCCESS,
    Outcome.FAILED: FAILED,
    Outcome.ERROR: FAILED,
    Outcome.EXPECTED_FAILURE: EXPECTED_FAILURE,
    Outcome.CRASH: CRASHED,
    Outcome.TIMEOUT: HUNG,
}


def mark_of(attempts: Sequence[Attempt]) -> str:
    match behaviour_of(attempts):
        case Behaviour.NOT_RUN:
            return SKIPPED if that_count(attempts) else NO_RESULT
        case Behaviour.FLAKY:
            return RECOVERED
        case Behaviour.PASSING | Behaviour.FAILING:
            return _BY_OUTCOME[telling_attempts(attempts)[-1].outcome]


def count_marks(marks: str, wanted: str) -> int:
    return sum(marks.count(mark) for mark in wanted)


def last_position(marks: str, wanted: str) -> int:
    """-1 if there is none."""
    return max(marks.rfind(mark) for mark in wanted)


def overlaid(rows: Sequence[str]) -> str:
    """For each position, the worst mark that any of the rows has there."""
    if len(rows) == 1:
        return rows[0]
    columns = itertools.zip_longest(*rows, fillvalue=NO_RESULT)
    return "".join(min(column, key=WORST_FIRST.index) for column in columns)
