"""The loop of a process that may share its file: it runs the tests that it wins on the board."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

import pytest

from .board import Board, is_open_to_joiners
from .config import PluginConfig
from .identity import case_of


def must_wait(config: PluginConfig, file: str) -> bool:
    """Whether this process is to join the file, and may take no test yet.

    If the file turns out to be short, torchgate ends the process while it waits.
    """
    orders = config.files[file]
    return orders.joins and not is_open_to_joiners(Path(config.boards), orders.board)


def turns(
    config: PluginConfig, file: str, items: list[pytest.Item], ids: Mapping[pytest.Item, str]
) -> Iterator[tuple[pytest.Item, bool]]:
    """Claim one test at a time. Yields the test, and whether it runs outside the file's own
    order."""
    # A name may stand for other parameters in another process, and is then another test.
    tests = [f"{ids[item]} {case_of(item)}" for item in items]
    board = Board(Path(config.boards, file), tests, joins=config.files[file].joins)
    return ((items[index], is_split) for index, is_split in board)


def run_turns(
    session: pytest.Session, upcoming: Iterator[tuple[pytest.Item, bool]], split: set[pytest.Item]
) -> None:
    """Run the claimed tests as pytest's own loop would. Each that is out of order joins `split`.

    pytest must know the next test in order to tear down a class, so one test is claimed ahead.
    """
    turn = next(upcoming, None)
    while turn:
        (item, is_split), turn = turn, next(upcoming, None)
        if is_split:
            split.add(item)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=turn[0] if turn else None)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)
