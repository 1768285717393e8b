"""The oracle with fixed seeds, and proof that it can see a false verdict."""

import ast
from pathlib import Path

import pytest

from runner.cli import main
from tests.oracle.search import search
from tests.oracle.stories import parse, replay, shortened
from tests.support import entries, write

HERE = Path(__file__).parent


@pytest.mark.parametrize("seed", range(5))
def test_no_story_breaks_an_invariant(seed):
    for story in search(seed):
        if story.violation:
            pytest.fail(shortened(story).account, pytrace=False)


def test_the_invariants_use_no_code_of_torchgate():
    for path in [HERE / "world.py", *(HERE / "truth").glob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            for name in names:
                is_ours = name.startswith(("runner", "tests"))
                assert not is_ours or name.startswith(("tests.oracle.truth", "tests.oracle.world"))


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
        (always_passes, "`run` passes with a test that fails"),
        (never_passes, "`run` exits with 1 although nothing is wrong"),
        (skips_too_much, "`add` hides a test that did not fail"),
    ],
)
def test_each_invariant_catches_a_faulty_torchgate(monkeypatch, torchgate, kind):
    monkeypatch.setattr("tests.oracle.workplace.main", torchgate)
    story = "suite(name='default'); run(); change_tests(); run(); add()"
    assert replay(*parse(story)).violation.kind == kind


def test_a_story_is_shortened_and_can_be_told_again(monkeypatch):
    monkeypatch.setattr("tests.oracle.workplace.main", always_passes)
    long = "suite(name='default'); run(); add(); change_tests(test=3); change_build(); run(jobs=2)"
    short = str(shortened(replay(*parse(long))))
    assert short == "suite(name='default')\nchange_tests()\nrun()"
    assert "WRONG: `run` passes with a test that fails" in replay(*parse(short)).account
