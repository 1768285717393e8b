import difflib
import random

import pytest

from runner.table.diff import unified_diff


@pytest.mark.parametrize("seed", range(30))
def test_the_diff_of_a_long_file_is_the_one_that_difflib_gives(seed):
    chance = random.Random(seed)
    before = ["entries:", *(f"line {number}" for number in range(600)), ""]
    after = list(before)
    for edit in range(chance.randrange(1, 12)):
        start = chance.randrange(1, len(after))
        end = min(start + chance.choice([0, 1, 1, 5, 250]), len(after) - 1)
        after[start:end] = [f"new {edit} {number}" for number in range(chance.choice([0, 1, 150]))]
    after.insert(-1, "the last edit")
    expected = difflib.unified_diff(before, after, "t.yaml", "t.yaml", lineterm="")
    assert list(unified_diff(before, after, "t.yaml")) == list(expected)
