"""With a history, a report's commands act on what it says of a test, and on no other test."""

import re
from pathlib import Path

import pytest

from runner.support import shell
from tests.support import GFX942, entries, store_run, write
from tests.unit.test_add_and_prune import rules

TEST, OK = "a.py::test_conv", {"a.py::ok": "passed"}
GFX950, NEWER = GFX942.updated({"arch": "gfx950"}), GFX942.updated({"torch": "2.13.0"})
OUTCOMES = {"P": "passed", "F": "failed:boom,failed:boom", "R": "failed:boom,passed"}
DAY = 86_400


@pytest.fixture
def play(cli):
    """Plays a night for each mark, and returns the report of the last."""
    folders = []

    def play(marks, facts=GFX942, others=OK):
        for mark in marks:
            folders.append(f"nights/{len(folders)}")
            results = {TEST: OUTCOMES[mark], **others}
            store_run(folders[-1], results, facts, started=len(folders) * DAY)
            cli("history", "add", folders[-1])
        return cli("report", folders[-1], "--history", "history.db").out

    return play


def paste(cli, label, report, *more):
    [command] = re.findall(rf"{label}.*? torchgate (.*)", report)
    return cli(*shell.split(command), *more)


@pytest.mark.parametrize(
    ("marks", "expect"), [("PPF", "fail"), ("FPF", "flaky"), ("RPF", "flaky"), ("FFF", "fail")]
)
def test_accept_lists_a_test_as_what_the_report_calls_it(cli, play, marks, expect):
    paste(cli, "accept:", play(marks))
    assert rules() == [f"{expect} {TEST} when platform is rocm"]


def test_add_lists_no_failure_that_only_the_history_has(cli, play):
    play("F", others={"a.py::other": "failed:bad night"})
    paste(cli, "accept:", play("F", others={"a.py::other": "passed"}))
    assert rules() == [f"fail {TEST} when platform is rocm"]


def test_a_new_entry_leaves_out_a_machine_that_only_the_history_knows(cli, play):
    play("P", GFX950)
    paste(cli, "accept:", play("F"))
    assert rules() == [f"fail {TEST} when platform is rocm and arch is gfx942"]


def test_the_xpass_of_a_flake_makes_its_line_flaky_with_the_same_error(cli, play):
    paste(cli, "accept:", play("F"))
    paste(cli, "list it as flaky", play("PFP"))
    assert rules() == [f"flaky {TEST} when platform is rocm"]
    assert "error: boom" in Path("skiplists/rocm-failures.yaml").read_text()


def test_trusting_one_pass_of_one_test_removes_no_other_line(cli, play):
    lines = [f"expect: fail, tests: {TEST}", f"expect: flaky, tests: {TEST}3d"]
    write("skiplists/t.yaml", entries(*lines))
    report = play("FFP", others={f"{TEST}3d": "passed"})
    assert "1 pass and 2 failures in 3 runs" in report
    paste(cli, "see the edit:", report, "--write")
    assert [rule.split()[:2] for rule in rules()] == [["flaky", f"{TEST}3d"]]


def test_the_suggested_prune_settles_an_xpass_although_another_machine_was_fixed_first(cli, play):
    write("skiplists/t.yaml", entries(f"expect: fail, tests: {TEST}"))
    play("FPPP", GFX950)
    paste(cli, "see the edit:", play("FP"), "--write")
    assert rules() == []


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_release_in_the_history_keeps_a_line_until_its_counts_are_deleted(cli, play, is_dropped):
    paste(cli, "accept:", play("F"))
    play("F", NEWER)
    cli("add", "nights/1", "--write")
    if is_dropped:
        [counts] = Path("skiplists/counts").glob("*torch2.12.txt")
        counts.unlink()
    play("PPP", NEWER)
    cli("prune", "--history", "history.db", "--write")
    assert len(rules()) == (0 if is_dropped else 1)


def test_no_command_names_a_history_that_does_not_exist_yet(cli):
    store_run("night", {TEST: "failed:boom"}, GFX942)
    report = cli("report", "night", "--history", "history.db").out
    assert "torchgate add night --write" in report


@pytest.mark.parametrize(("marks", "names_builds"), [("PF", True), ("FPF", False), ("PR", False)])
def test_no_build_gets_the_credit_for_a_flake_that_has_stopped(cli, play, marks, names_builds):
    play(marks)
    play("P", NEWER)
    assert ("fixed between" in cli("history", "show").out) == names_builds
