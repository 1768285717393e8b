"""A probe calls a test flaky only where the history would."""

import pytest

from runner.probing.states import State, state_of
from tests.support import attempts


@pytest.mark.parametrize(
    ("outcomes", "state"),
    [
        ("passed,passed", State.FIXED),
        ("passed,failed", State.FLAKY),
        ("failed,skipped", State.FAILING),
        ("passed,skipped", State.UNTRIED),
    ],
)
def test_a_skip_is_no_failure_and_no_pass(outcomes, state):
    assert state_of(attempts(outcomes)) is state
