"""Real processes at one board. tests/engine has the rules, with one claim at a time."""

import json
import subprocess
import sys

from runner.plugin.board import Board
from tests.support import environment, write

TESTS = 1000
CLAIMANT = f"""
    import json, pathlib, sys
    from runner.plugin.board import Board

    board = Board(pathlib.Path("test_a.py"), list(map(str, range({TESTS}))), joins=True)
    print("ready", flush=True)
    sys.stdin.readline()
    print(json.dumps([index for index, _ in board]))
"""


def test_processes_that_claim_at_once_give_each_test_one_owner(tmp_path):
    Board(tmp_path / "test_a.py", list(map(str, range(TESTS))), joins=False)
    words = [sys.executable, write(tmp_path / "claimant.py", CLAIMANT)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    claimants = []
    for _ in range(3):
        claimants.append(subprocess.Popen(words, cwd=tmp_path, env=environment(), **pipes))
    for claimant in claimants:
        claimant.stdout.readline()
    for claimant in claimants:
        claimant.stdin.close()
    won = []
    for claimant in claimants:
        with claimant:
            won += json.load(claimant.stdout)
    assert sorted(won) == list(range(TESTS))
