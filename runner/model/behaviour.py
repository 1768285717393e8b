"""Whether a test's attempts show it passing, failing or flaky."""

from collections.abc import Iterable
from enum import Enum

from runner.model.records import Attempt, Outcome, that_count, that_ran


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
    if not seen:
        return Behaviour.NOT_RUN
    if len(seen) > 1:
        return Behaviour.FLAKY
    return Behaviour.PASSING if True in seen else Behaviour.FAILING


def behaviour_of(attempts: Iterable[Attempt]) -> Behaviour:
    return classify(map(has_passed, telling_attempts(attempts)))


def telling_attempts(attempts: Iterable[Attempt]) -> list[Attempt]:
    """The attempts that say how a test behaves: no skips, and no shortcut if any had none."""
    ran = that_ran(attempts)
    return [attempt for attempt in ran if not attempt.took_a_shortcut] or ran


def differs_only_by_shortcut(attempts: Iterable[Attempt]) -> bool:
    """Of attempts that differ: whether the first took a shortcut, and all without one agree."""
    counting = that_count(attempts)
    without = {attempt.outcome for attempt in counting if not attempt.took_a_shortcut}
    return len(without) == 1 and counting[0].took_a_shortcut
