"""The one classifier: whether a test's attempts show it passing, failing or flaky."""

from collections.abc import Iterable
from enum import Enum

from runner.model.records import Attempt, Outcome, that_ran


class Behaviour(str, Enum):
    """What a test does, whatever the table or PyTorch expects of it."""

    PASSING = "passing"
    FAILING = "failing"
    FLAKY = "flaky"
    NOT_RUN = "not run"


def has_passed(attempt: Attempt) -> bool:
    """Whether the test itself worked, whatever PyTorch or the table expected of it."""
    return attempt.outcome in (Outcome.PASSED, Outcome.UNEXPECTED_SUCCESS)


def classify(passes: Iterable[bool]) -> Behaviour:
    """The behaviour shown by some executions of a test, each given as whether it passed."""
    seen = set(passes)
    if len(seen) == 1:
        return Behaviour.PASSING if True in seen else Behaviour.FAILING
    return Behaviour.FLAKY if seen else Behaviour.NOT_RUN


def behaviour_of(attempts: Iterable[Attempt]) -> Behaviour:
    return classify(map(has_passed, telling_attempts(attempts)))


def telling_attempts(attempts: Iterable[Attempt]) -> list[Attempt]:
    """The attempts that say how a test behaves: no skips, and no warm one beside a cold one."""
    ran = that_ran(attempts)
    return [attempt for attempt in ran if not attempt.warm] or ran
