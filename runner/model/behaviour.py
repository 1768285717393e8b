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
    """The attempts that say how a test behaves: no skips, and none that a shortcut may explain."""
    ran = that_ran(attempts)
    if _is_unsteady_with_shortcuts(ran):
        return ran
    return [attempt for attempt in ran if not attempt.took_a_shortcut] or ran


def differs_only_by_shortcut(attempts: Iterable[Attempt]) -> bool:
    """Of attempts that differ: whether those with a shortcut agree, and so do those without."""
    counting = that_count(attempts)
    without = {attempt.outcome for attempt in counting if not attempt.took_a_shortcut}
    if len(without) != 1 or not counting[0].took_a_shortcut:
        return False
    return not _is_unsteady_with_shortcuts(that_ran(counting))


def _is_unsteady_with_shortcuts(ran: Iterable[Attempt]) -> bool:
    return len({has_passed(attempt) for attempt in ran if attempt.took_a_shortcut}) > 1
