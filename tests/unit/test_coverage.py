"""A run is held to what it owed: no more, and no less."""

import json
from pathlib import Path

import pytest

from runner.model.coverage import Coverage
from runner.model.ids import TestId
from runner.model.runs import RERUN, FileInfo, RunInfo, RunKind, Selection, Shard
from runner.model.selectors import Selector
from runner.store.plans import read_plan
from tests.support import CPU, GFX942, store_run

TEN = {f"a.py::TestA::test_{n}": "passed" for n in range(10)}
ONE = {"a.py::TestA::test_0": "passed"}
OF_A_RERUN = Selection(stated=(RERUN,), selectors=tuple(ONE))


def coverage(*shards, kind=RunKind.GATE, **fields):
    """Each shard lists a.py, and none lists gone.py."""
    parts = {shard: {"a.py": FileInfo(part=shard.index, parts=shard.count)} for shard in shards}
    return Coverage(
        RunInfo("id", kind, "default", CPU, shard, Selection(**fields), files=files)
        for shard, files in (parts or {None: {"a.py": FileInfo()}}).items()
    )


@pytest.mark.parametrize(
    ("runs", "is_whole", "owes_listed", "owes_gone", "has_class"),
    [
        (coverage(), True, True, True, True),
        (coverage(Shard(1, 2), Shard(2, 2)), True, True, True, True),
        (coverage(Shard(1, 2)), False, False, False, False),
        (coverage(keyword="conv"), False, False, False, False),
        (coverage(include=("a.py",)), False, True, False, True),
        (coverage(exclude=("b.py",)), False, True, True, True),
        (coverage(exclude=("gone.py",)), False, True, False, True),
        (coverage(narrowed=True), False, True, False, True),
        (coverage(stated=(RERUN,), selectors=("a.py",)), False, True, False, True),
        (coverage(stated=(RERUN,), selectors=tuple(ONE)), False, False, False, False),
        (coverage(selectors=("a.py::test_two_devices",)), True, True, True, False),
        (coverage(kind=RunKind.PROBE, selectors=("a.py::TestA",)), False, False, False, True),
        (coverage(kind=RunKind.REPRO, include=("a.py",)), False, False, False, False),
    ],
)
def test_each_way_to_narrow_a_run(runs, is_whole, owes_listed, owes_gone, has_class):
    assert runs.is_whole == is_whole
    assert runs.owes_file("a.py") == owes_listed
    assert runs.owes_file("gone.py") == owes_gone
    assert runs.owes(TestId("gone.py::test_a")) == owes_gone
    assert runs.has_all_of(Selector.of("a.py::TestA")) == has_class


def test_a_rerun_of_its_own_has_lost_nothing(cli):
    whole = store_run("whole", TEN, started=1)
    rerun = store_run("whole-rerun", ONE, selection=OF_A_RERUN, started=2)
    cli("history", "add", whole, rerun)
    assert json.loads(cli("history", "show", "--format", "json").out)["jumps"] == []
    reference = store_run("reference", TEN, GFX942)
    parity = json.loads(cli("parity", rerun, "--reference", reference, "--format", "json").out)
    assert {gap["cause"] for gap in parity["gaps"]} == {"not run"}


def test_a_short_suite_of_the_sample_does_not_owe_the_full_one(cli):
    full = store_run("full", TEN | {"b.py::test_b": "passed"}, sample=True)
    short = store_run("short", TEN, sample=True, selection=Selection(narrowed=True))
    assert cli("report", short, "--baseline", full).status == 0


@pytest.mark.parametrize("running", [0, 1])
def test_a_file_that_ran_hardly_any_test_is_planned_with_no_known_time(cli, running):
    skipped = {f"b.py::test_{n}": "skipped" if n >= running else "passed" for n in range(400)}
    files = {"a.py": FileInfo(total=10, seconds=50), "b.py": FileInfo(total=400, seconds=4)}
    done = cli(
        "plan", "default", "--shards", 1, "--run", store_run("r", TEN | skipped, files=files)
    )
    assert "1 file with no known time" in done.err
    [pieces] = read_plan(Path("plan.json")).suites["default"]
    assert {piece.file: piece.seconds for piece in pieces} == {"a.py": 50, "b.py": 50}
