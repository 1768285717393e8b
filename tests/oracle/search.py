"""Letting Hypothesis tell stories, and collecting those that break an invariant."""

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.oracle.rules import Oracle

_NIGHTS = 8
# After its first ten stories, Hypothesis mostly tells slight variations of earlier ones.
_STORIES = 10


def search(number):
    """Tell a few stories with the seed `number`, and return them.

    A violation ends its story and not the search, so that one fault does not hide the others.
    """
    stories = []
    limits = settings(
        max_examples=_STORIES,
        stateful_step_count=_NIGHTS,
        phases=[Phase.generate],
        derandomize=False,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: Oracle(stories)), settings=limits)
    return stories
