"""The oracle with fixed seeds, and proof that it can see a false verdict."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from runner.cli import main
from tests.oracle.plots import tell
from tests.oracle.stories import parse, replay, shortened
from tests.support import entries, write

HERE = Path(__file__).parent
THE_TRUTH = ("tests.oracle.truth", "tests.oracle.world", "tests.oracle.errors")


def slow(seed):
    return pytest.param(seed, marks=pytest.mark.slow)


# Sixteen seeds in a row tell each plot once.
@pytest.mark.parametrize("seed", [*range(16), *(slow(seed) for seed in range(16, 48))])
def test_no_story_breaks_an_invariant(seed):
    story = tell(seed)
    if story.violation:
        pytest.fail(shortened(story).account, pytrace=False)


def test_the_invariants_use_no_code_of_torchgate():
    for path in [HERE / "world.py", HERE / "errors.py", *(HERE / "truth").glob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in names:
                is_ours = name.startswith(("runner", "tests"))
                assert not is_ours or name.startswith(THE_TRUTH)


def always_passes(words):
    main(words)
    return 0


def never_passes(words):
    return main(words) or 1


def skips_too_much(words):
    if words[0] == "add":
        write("skiplists/more.yaml", entries("tests: test_fft.py"))
    return main(words)


@pytest.mark.parametrize(
    ("torchgate", "kind"),
    [
        (always_passes, "`run` exits with 0 with a red result"),
        (never_passes, "`run` exits with 1 with nothing wrong"),
        (skips_too_much, "`add` hides a test that did not fail"),
    ],
)
def test_each_invariant_catches_a_faulty_torchgate(monkeypatch, torchgate, kind):
    monkeypatch.setattr("tests.oracle.workplace.main", torchgate)
    story = "team(); run(); change_tests(); run(); add()"
    assert replay(*parse(story)).violation.kind == kind


def test_a_story_is_shortened_and_can_be_told_again(monkeypatch):
    monkeypatch.setattr("tests.oracle.workplace.main", always_passes)
    long = "team(); run(); add(); change_tests(test=3); change_build(); run(jobs=2)"
    short = str(shortened(replay(*parse(long))))
    assert short == "team()\nchange_tests()\nrun()"
    assert "WRONG: `run` exits with 0 with a red result" in replay(*parse(short)).account


def test_a_signal_ends_the_search_even_during_a_run(tmp_path):
    program = (
        "import os, signal; from tests.oracle import __main__, simulator;"
        "start = simulator.Simulator.before_a_test;"
        "simulator.Simulator.before_a_test = "
        "lambda self: os.kill(os.getpid(), signal.SIGTERM) or start(self);"
        "__main__.main()"
    )
    command = [sys.executable, "-c", program, "--seed", "0", "--minutes", "60", "--out", tmp_path]
    done = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True, timeout=120)
    assert done.stdout.startswith("Seeds 0 to 0:")
