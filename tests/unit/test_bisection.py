import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.reproduction.bisection import MOST_CULPRITS, Answer, find_culprits

TESTS = [f"a.py::test_{n}" for n in range(500)]


@given(st.sets(st.sampled_from(TESTS), min_size=1, max_size=MOST_CULPRITS))
def test_each_culprit_takes_about_log_n_runs(culprits):
    runs = []
    found = find_culprits(TESTS, lambda tests: runs.append(tests) or culprits <= set(tests))
    assert found.answer is Answer.FOUND
    assert found.culprits == sorted(culprits, key=TESTS.index)
    assert len(runs) <= len(culprits) * (math.ceil(math.log2(len(TESTS))) + 1) + 4


@pytest.mark.parametrize(
    ("results", "answer"),
    [
        ([True], Answer.FAILS_ALONE),
        ([False], Answer.NEVER_FAILS),
        ([False, True], Answer.UNRELIABLE),
        ([False, False, True], Answer.UNRELIABLE),
        ([False, False, True, *[False] * 1000], Answer.UNRELIABLE),
    ],
)
def test_chance_gets_no_culprit(results, answer):
    results = itertools.cycle(results)
    found = find_culprits(TESTS, lambda tests: next(results))
    assert found.answer == answer
    assert found.culprits == ()


def test_a_failure_that_takes_many_tests_is_not_searched_to_the_end():
    found = find_culprits(TESTS, lambda tests: len(tests) >= 100)
    assert found.answer == Answer.TOO_MANY
    assert len(found.culprits) == 100
