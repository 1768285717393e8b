"""`add`, `prune` and a report's advice take a test's state from the history's timeline."""

import json

import pytest

from runner.model.runs import RunKind, Shard
from tests.support import entries, store_run, write
from tests.unit.test_add_and_prune import rules

TEST = "a.py::test_a"
ATTEMPTS = {"P": "passed", "F": "failed:boom", "R": "failed:boom,passed"}


def state_after(cli, marks):
    """Store a night for each mark, and return what the history calls the test."""
    for day, mark in enumerate(marks, 1):
        store_run(f"runs/{day:02}", {TEST: ATTEMPTS[mark], "a.py::ok": "passed"}, started=day * 1e5)
    cli("history", "add", "runs")
    [timeline] = json.loads(cli("history", "show", TEST, "--format", "json").out)
    return timeline["state"]


@pytest.mark.parametrize(
    ("marks", "state", "listed"),
    [
        ("PPFPP", "passing", []),
        ("PPPFP", "passing", []),
        ("PPPPF", "failing", ["fail"]),
        ("FPFPPP", "flaky", ["flaky"]),
        ("RPR", "flaky", ["flaky"]),
        ("PRP", "flaky", []),  # One flake is too little for an entry.
        ("FPF" + "P" * 10, "passing", []),
    ],
)
def test_add_lists_a_test_by_its_state(cli, marks, state, listed):
    assert state_after(cli, marks) == state
    done = cli("add", "runs", "--write")
    assert [line.split()[0] for line in rules()] == listed
    assert ("1 test is fixed since an earlier night" in done.out) == (state == "passing")


@pytest.mark.parametrize(
    ("marks", "state", "is_removed"),
    [
        ("FFPPP", "passing", True),
        ("FFFPP", "passing", False),
        ("FPFPPP", "flaky", False),
        ("FPF" + "P" * 10, "passing", True),
    ],
)
def test_prune_takes_a_few_passes_of_a_flake_for_no_fix(cli, marks, state, is_removed):
    write("skiplists/t.yaml", entries(f"expect: fail, tests: {TEST}"))
    assert state_after(cli, marks) == state
    done = cli("prune", "--history", "history.db", "--write")
    assert (rules() == []) is is_removed
    assert ("flaky, 3 since it failed, needs 30" in done.out) == (state == "flaky")


def test_a_flake_under_a_fail_entry_is_relisted_by_add_as_the_report_advises(cli):
    write("skiplists/t.yaml", entries(f"expect: fail, when: {{platform: cpu}}, tests: {TEST}"))
    assert state_after(cli, "FPFPPP") == "flaky"
    assert "list it as flaky" in cli("report", "runs/06", "--history", "history.db").out
    cli("add", "runs", "--write")
    assert rules() == [f"flaky {TEST} when platform is cpu"]


def test_a_probe_between_two_failing_nights_makes_no_flake(cli):
    write("skiplists/t.yaml", entries(f"expect: fail, tests: {TEST}"))
    assert state_after(cli, "FFPPP") == "passing"
    store_run("runs/probe", {TEST: "passed"}, kind=RunKind.PROBE, started=1.5e5)
    cli("prune", "runs", "--write")
    assert rules() == []


def test_a_shard_keeps_its_own_time_although_an_earlier_night_lacks_it(cli):
    shards = [(1, "passed"), (1, "passed"), (2, "passed"), (2, "failed:boom")]
    for day, (index, outcome) in enumerate(shards, 1):
        results = {TEST if index == 2 else "b.py::ok": outcome}
        store_run(f"runs/{day}", results, shard=Shard(index, 2), started=day * 1e5)
    cli("add", "runs", "--write")
    assert rules() == [f"fail {TEST} when platform is cpu"]
