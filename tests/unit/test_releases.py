"""One table for several releases of torch: plans, merges, and the lines that can go."""

import json

from runner.model.runs import Selection, Shard
from runner.store.plans import read_plan
from tests.support import CPU, Folder, entries, store_run, write

TEST = "a.py::test_a"
OLD, NEW = CPU, CPU.updated({"torch": "2.13.0"})


def plan(cli, *releases):
    store_run("timed", {TEST: "passed"})
    families = [word for release in releases for word in ("--family", f"torch={release}")]
    return cli("plan", "default", "--run", "timed", "--shards", 1, *families)


def test_the_matrix_and_the_merge_have_every_release_of_the_plan(cli, tmp_path):
    rows = json.loads(plan(cli, "2.12", "2.13").out)["include"]
    assert [(row["name"], row["torch"]) for row in rows] == [
        ("default-1of1-torch2.12", "2.12"),
        ("default-1of1-torch2.13", "2.13"),
    ]
    planned = {"selection": Selection(plan=read_plan(tmp_path / "plan.json").id)}
    store_run("got/old", {TEST: "passed"}, OLD, **planned)
    assert "expects runs where torch is 2.13" in cli("report", "got", "--plan", "plan.json").out
    store_run("got/new", {TEST: "failed"}, NEW, **planned)
    assert cli("report", "got", "--plan", "plan.json").last_line == "FAIL: 1 regression"
    assert Folder("test-results").report["findings"][0]["families"] == ["torch 2.13"]


def test_a_shard_of_one_release_never_completes_another(cli):
    for index, facts in enumerate((OLD, NEW), 1):
        store_run(f"got/{index}", {f"{index}.py::t": "passed"}, facts, shard=Shard(index, 2))
    done = cli("report", "got")
    assert done.status == 3
    assert "is absent (torch 2.12)" in done.out


def test_dropping_a_release_shows_which_lines_can_go(cli):
    store_run("got/old", {TEST: "failed", "a.py::test_b": "passed"}, OLD)
    store_run("got/new", {TEST: "passed", "a.py::test_b": "failed"}, NEW)
    cli("add", "got", "--write")
    old_entry = "1 entry (skiplists/cpu-failures.yaml:3)"
    assert "Notes" not in cli("report", "got").out
    assert "needs" not in cli("report", "got/old").out
    assert "delete" not in plan(cli, "2.12", "2.13").err
    assert f"only torch 2.12 needs {old_entry}" in cli("report", "got/new").out
    notes = plan(cli, "2.13").err
    assert f"no release in this plan needs {old_entry}" in notes
    assert "torch2.12.txt too, as this plan lacks that release" in notes


def test_an_entry_for_no_tested_release_is_named(cli):
    write("skiplists/t.yaml", entries(f"when: {{torch: '<2.12'}}, tests: {TEST}"))
    store_run("got/old", {TEST: "passed"}, OLD), store_run("got/new", {TEST: "passed"}, NEW)
    assert "would apply, but not to torch 2.12.0, 2.13.0" in cli("report", "got").out
