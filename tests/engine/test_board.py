"""However the processes that share a file take turns, each test has one owner."""

import itertools
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from runner.plugin.board import Board


def take_turns(path, collections, turns):
    """For each process: the tests that it won, each with whether the order was split by then."""
    boards = [iter(Board(path, tests, joins=n > 0)) for n, tests in enumerate(collections)]
    won, live = [[] for _ in boards], set(range(len(boards)))
    for turn in itertools.chain([0], turns, itertools.cycle(range(len(boards)))):
        if not live:
            break
        if turn in live:
            if claimed := next(boards[turn], None):
                won[turn].append((collections[turn][claimed[0]], claimed[1]))
            else:
                live.remove(turn)
    return won


@given(st.integers(1, 40), st.lists(st.integers(0, 2), max_size=60), st.randoms())
def test_each_test_has_one_owner(size, turns, random):
    tests = [f"test_{number}" for number in range(size)]
    # The third process collects some tests under other names, and all in another order.
    odd = [test if random.random() < 0.8 else f"{test}_pid" for test in random.sample(tests, size)]
    with tempfile.TemporaryDirectory() as folder:
        won = take_turns(Path(folder, "nn/test_a.py"), [tests, tests, odd], turns)
    assert sorted(test for own in won for test, _ in own) == sorted(tests)
    in_order = [test for own in won for test, is_split in own if not is_split]
    assert in_order == tests[: len(in_order)] == [test for test, _ in won[0][: len(in_order)]]


def test_neighbours_stay_together(tmp_path):
    tests = list(map(str, range(1000)))
    for own in take_turns(tmp_path / "test_a.py", [tests] * 3, []):
        jumps = sum(int(b) != int(a) + 1 for (a, _), (b, _) in itertools.pairwise(own))
        assert len(own) > 330
        assert jumps < 10


def test_a_new_first_process_starts_from_an_empty_board(tmp_path):
    for _ in range(2):
        assert take_turns(tmp_path / "test_a.py", [["a", "b"]], []) == [
            [("a", False), ("b", False)]
        ]
