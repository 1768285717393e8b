"""A suite with `part_of`: its definition, and its stored runs beside those of its parent."""

import json
from pathlib import Path

import pytest

from runner.model.runs import Selection, Shard, SuitePart
from runner.pytorch.suites_yaml import load_suites
from tests.support import Folder, entries, store_run, write

PR = SuitePart("pr", files=("a*.py",))
SUITES = "version: 1\nsuites:\n  pr: {part_of: default, files: 'a*', shards: 2}\n"


def passing(file, tests=10):
    return {f"{file}::test_{number}": "passed" for number in range(tests)}


def nightly(results=None, name="out/default", **fields):
    everything = passing("a.py") | passing("a_more.py") | passing("b.py")
    return store_run(name, everything | (results or {}), **{"started": 1, **fields})


def pull_request(results=None, name="out/pr", **fields):
    own = passing("a.py") | passing("a_more.py") | (results or {})
    return store_run(name, own, **{"started": 2, "part": PR, **fields})


def test_a_part_runs_as_its_parent_does(tmp_path):
    text = """
        version: 1
        suites:
          pr: {part_of: inductor, files: test_ops, select: a or b, ops: erf, dtypes: half}
          inductor: {env: {OURS: 1}, runner: gpu, shards: 4}
    """
    write(tmp_path / "suites.yaml", text)
    suite = load_suites(tmp_path).gate("pr")
    assert suite.name == "inductor"
    assert suite.env == {"OURS": "1"}
    assert suite.runner == "gpu"
    assert suite.shards == 1
    assert suite.phase_for("test_ops.py").flags == ("--inductor",)
    assert suite.phase_for("test_torch.py") is None
    assert "_refs.erf" in suite.part.ops
    assert suite.part.dtypes == ("float16",)


@pytest.mark.parametrize(
    ("suites", "error"),
    [
        ("pr: {part_of: defualt, files: a}", "unknown suite 'defualt'; did you mean 'default'?"),
        ("pr: {part_of: pr, files: a}", "'pr' is a part itself"),
        ("pr: {part_of: x, files: a}, x: {part_of: default, files: a}", "'x' is a part itself"),
        ("pr: {part_of: x, files: a}, x: {part_of: pr, files: a}", "'pr' is a part itself"),
        ("pr: {part_of: [default, slow], files: a}", "part_of must be one piece of text"),
        ("pr: {part_of: default, files: a, flags: --dynamo}", "does, and has no 'flags'"),
        ("pr: {part_of: default, files: a, root: here}", "does, and has no 'root'"),
        ("pr: {part_of: default, selcet: a}", "did you mean 'select'?"),
        ("pr: {part_of: default}", "this part would be all of its parent"),
        ("pr: {part_of: default, files: []}", "'files' is empty"),
        ("pr: {part_of: default, select: 'a) or (b'}", "the expression is unbalanced"),
        ("pr: {part_of: default, dtypes: flaot16}", "did you mean 'float16'?"),
        ("smoke: {part_of: default, files: a}", "the built-in suite 'smoke' cannot be a part"),
        ("../up: {part_of: default, files: a}", "a suite cannot be named '../up'"),
        ("pr: {files: a, select: b}", "'select' needs 'part_of'"),
    ],
)
def test_a_wrong_part_is_an_error_with_its_line(cli, suites, error):
    write("skiplists/suites.yaml", f"version: 1\nsuites: {{{suites}}}\n")
    done = cli("run", "pr")
    assert done.status == 2
    assert "skiplists/suites.yaml:2: " in done.err
    assert error in done.err


def test_the_table_and_the_other_commands_point_to_the_parent(cli):
    write("skiplists/suites.yaml", SUITES)
    assert "name default instead" in cli("probe", "pr").err
    write("skiplists/t.yaml", entries("when: {suite: pr}, tests: a.py"))
    assert "'pr' is a part, to which the entries for default apply" in cli("check").text
    assert "--fact: 'pr' is a part" in cli("explain", "a.py", "--fact", "suite=pr").err


def test_a_part_owes_its_own_files_and_no_others(cli):
    cli("add", nightly(), "--write")
    assert cli("report", pull_request()).last_line == "PASS: 20 passed (narrowed: the part pr)"
    done = cli("report", store_run("shrunk", passing("a.py"), part=PR, started=2))
    assert done.last_line == "INCOMPLETE: 1 problem (narrowed: the part pr)"
    assert "a_more.py ran 10 tests before and runs 0 now" in done.out


@pytest.mark.parametrize("choice", [{"keyword": "test_0"}, {"dtypes": ("float16",)}])
def test_a_part_with_some_tests_of_a_file_neither_loses_nor_lowers(cli, choice):
    cli("add", nightly(), "--write")
    [counts] = Path("skiplists/counts").iterdir()
    before = counts.read_text()
    store_run("some", passing("a.py", 1), part=SuitePart("pr", **choice), started=2)
    assert "ran 10 tests" not in cli("report", "some", "--baseline", "out").out
    cli("add", "some", "--losses", "--write")
    assert counts.read_text() == before


@pytest.mark.parametrize("past", [["--baseline", "out/default"], ["--history", "history.db"]])
@pytest.mark.parametrize(("failing", "status"), [("a.py::test_0", 0), ("a.py::test_1", 1)])
def test_the_nightly_is_the_baseline_of_its_part(cli, past, failing, status):
    cli("history", "add", nightly({"a.py::test_0": "failed:boom"}))
    pull_request({failing: "failed:boom"})
    assert cli("report", "out/pr", *past, "--new-only").status == status


def test_a_part_is_not_the_earlier_night_of_its_parent(cli):
    nightly({"b.py::test_0": "failed:boom"}), pull_request()
    tonight = nightly({"b.py::test_0": "failed:boom"}, "tonight", started=3)
    assert cli("report", tonight, "--baseline", "out", "--new-only").status == 0


def test_a_parent_and_its_part_are_merged_side_by_side(cli):
    nightly(), pull_request()
    assert cli("report", "out").last_line == "PASS: 50 passed (narrowed: the part pr)"
    assert 'classname="pr.' in Path("test-results/junit.xml").read_text()
    assert "PASS: 50 passed" in cli("report", "test-results", "out/pr", "--out", "again").out


def test_a_part_stands_in_for_no_shard_of_its_parent(cli):
    nightly(shard=Shard(1, 2)), pull_request(shard=Shard(2, 2))
    assert cli("report", "out").status == 3
    absent = [problem.partition(" on ")[0] for problem in Folder("test-results").report["problems"]]
    assert absent == ["shard 2/2 of default", "shard 1/2 of pr"]


def test_shards_of_a_part_must_agree_in_its_definition(cli):
    pull_request(name="out/1", shard=Shard(1, 2))
    pull_request(name="out/2", shard=Shard(2, 2), part=SuitePart("pr", keyword="test"))
    assert "out/2 has another part's definition" in cli("report", "out").out


def test_the_history_leaves_a_part_out(cli):
    nightly(), pull_request()
    done = cli("history", "add", "out")
    assert done.last_line == "Added 1 run to history.db."
    assert "pr is left out, because it is a part" in done.err


def test_a_second_push_is_not_forgiven_by_the_first(cli):
    red = {"a.py::test_0": "failed:boom"}
    assert cli("history", "add", nightly(), pull_request(red)).status == 0
    second = pull_request(red, "second", started=3)
    assert cli("report", second, "--history", "history.db", "--new-only").status == 1


def test_the_nightly_does_not_owe_the_new_tests_of_a_pull_request(cli):
    cli("history", "add", nightly(), pull_request(passing("a.py", 30)))
    tonight = nightly(name="tonight", started=3)
    assert cli("report", tonight, "--history", "history.db").status == 0


def test_an_entry_from_a_part_serves_its_parent_and_is_pruned_by_either(cli):
    red = {"a.py::test_0": "failed:boom,failed:boom"}
    cli("add", pull_request(red), "--write")
    assert cli("report", nightly(red)).status == 0
    cli("add", "out", "--write")
    [table] = Path("skiplists").glob("*.yaml")
    assert table.read_text().count("a.py::test_0") == 1
    fixed = [pull_request(name=f"later{day}", started=day) for day in (3, 4, 5)]
    cli("prune", "out", *fixed, "--write")
    assert "a.py::test_0" not in table.read_text()


def test_a_plan_for_a_part_takes_its_files_and_times_from_the_parent(cli):
    write("skiplists/suites.yaml", SUITES)
    matrix = json.loads(cli("plan", "pr", "--run", nightly()).out)
    assert [row["name"] for row in matrix["include"]] == ["pr-1of2", "pr-2of2"]
    shards = json.loads(Path("plan.json").read_text())["suites"]["pr"]
    assert sorted(shard[0]["file"] for shard in shards) == ["a.py", "a_more.py"]
    assert "the plan's suite 'pr' is absent" in cli("report", "out", "--plan", "plan.json").out


def test_a_plan_for_a_part_goes_by_the_history_of_its_parent(cli):
    write("skiplists/suites.yaml", SUITES)
    cli("history", "add", nightly())
    cli("plan", "pr", "--shards", 1, "--history", "history.db")
    [shard] = json.loads(Path("plan.json").read_text())["suites"]["pr"]
    assert sorted(piece["file"] for piece in shard) == ["a.py", "a_more.py"]


def test_a_part_that_selects_nothing_is_incomplete_beside_other_suites(cli):
    nightly()
    store_run("out/pr", {"a.py": "empty"}, part=SuitePart("pr", keyword="misspelt"))
    done = cli("report", "out")
    assert done.status == 3
    assert "no test passed or failed in pr" in done.out


def test_a_part_without_a_caller_of_the_kernel_names_both(cli):
    store_run("out/pr", {"a.py": "empty"}, part=PR, selection=Selection(kernels=("erf",)))
    assert "check the part pr, --kernel, the table and the devices" in cli("report", "out").out


def test_a_k_needs_no_match_in_a_part_if_another_suite_has_one(cli):
    search = Selection(keyword="test")
    nightly(selection=search)
    store_run("out/pr", {"a.py": "empty"}, part=PR, selection=search)
    assert cli("report", "out").status == 0
