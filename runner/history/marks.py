"""One character for what a test did in one run, whatever the table expected."""

from collections.abc import Sequence

from runner.model.behaviour import Behaviour, behaviour_of, telling_attempts
from runner.model.records import Attempt, Outcome, that_count

NO_RESULT, PASSED, SKIPPED, RECOVERED = ".", "P", "S", "R"
VANISHED = "V"
"""The test has no result, and the run was incomplete because its baseline had one."""
NOT_OWED = "-"
"""The night says nothing of the test. This is never stored: it follows from the run's options."""
_BY_OUTCOME = {
    Outcome.PASSED: PASSED,
    Outcome.UNEXPECTED_SUCCESS: "U",
    Outcome.FAILED: "F",
    Outcome.ERROR: "F",
    Outcome.EXPECTED_FAILURE: "X",
    Outcome.CRASH: "C",
    Outcome.TIMEOUT: "T",
}
GOOD, BAD = "PU", "FXCT"
RAN = GOOD + BAD + RECOVERED
MEANINGS = {
    PASSED: "passed",
    "U": "passed, though PyTorch expects it to fail",
    "F": "failed",
    "X": "failed, as PyTorch expects",
    "C": "crashed",
    "T": "hung",
    RECOVERED: "failed and passed",
    SKIPPED: "skipped",
    VANISHED: "vanished",
    NO_RESULT: "no result",
    NOT_OWED: "not part of that night",
}


def mark_of(attempts: Sequence[Attempt]) -> str:
    match behaviour_of(attempts):
        case Behaviour.NOT_RUN:
            return SKIPPED if that_count(attempts) else NO_RESULT
        case Behaviour.FLAKY:
            return RECOVERED
        case Behaviour.PASSING | Behaviour.FAILING:
            return _BY_OUTCOME[telling_attempts(attempts)[-1].outcome]


def overlaid(parts: Sequence[str]) -> str:
    """The marks of a file whose tests were shared out among several shards.

    Only the file's own result has a mark in each part, and a failure in any part counts.
    """
    if len(parts) == 1:
        return parts[0]
    columns = zip(*(part.ljust(max(map(len, parts)), NO_RESULT) for part in parts), strict=True)
    order = BAD + RECOVERED + GOOD + SKIPPED + VANISHED + NO_RESULT
    return "".join(min(column, key=order.index) for column in columns)
