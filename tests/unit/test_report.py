"""`report` over run folders: merging, baselines, and text that stays text."""

import json
import shutil

import pytest
from junitparser import JUnitXml

from runner.model.problems import Problem, ProblemKind
from runner.model.records import Attempt, Outcome
from runner.model.runs import FileInfo, RunKind, Selection, Shard
from runner.support import shell
from tests.support import CPU, GFX942, Folder, entries, store_run, write


def shard(index, name=None, results=None, **fields):
    results = results or {f"test_{index}.py::test_a": "passed"}
    return store_run(f"got/{name or index}", results, shard=Shard(index, 2), **fields)


def test_all_shards_pass_together(cli):
    shard(1), shard(2, "deep/in/here")
    assert cli("report", "got").status == 0
    assert Folder("test-results").report["verdict"] == "pass"
    assert cli("report", "test-results", "--out", "again").last_line == "PASS: 2 passed"


@pytest.mark.parametrize(("paths", "runs"), [(["empty"], 0), (["got", "empty"], 2)])
def test_a_path_with_no_results_is_a_problem_that_a_merged_report_keeps(cli, paths, runs):
    shard(1), shard(2)
    write("empty/notes.txt", "")
    assert cli("report", *paths, "--html", "page.html").last_line == "INCOMPLETE: 1 problem"
    assert len(Folder("test-results").report["runs"]) == runs
    again = cli("report", "test-results", "--out", "again")
    assert again.status == 3
    assert "empty holds no run folder" in again.out
    assert "empty holds no run folder" in cli("add", "test-results").err


def test_a_merged_report_is_not_replaced_by_a_report_of_itself(cli):
    shard(1), shard(2)
    cli("report", "got")
    assert "holds only a merged report" in cli("report", "test-results").err
    kept = Folder("test-results")
    assert kept.report["verdict"] == "incomplete"
    assert len(kept.results) == 2


@pytest.mark.parametrize(
    ("second", "status", "message"),
    [
        (None, 3, "shard 2/2 of default on cpu x86_64 linux is absent"),
        ({"build": "2.13.0"}, 3, "got/2 has another torch build"),
        ({"commit": "abc"}, 3, "got/2 has another checkout commit"),
        ({"selection": Selection(plan="other")}, 3, "got/2 has another plan"),
        ({"selection": Selection(files="other")}, 3, "got/2 has another list of files"),
        (
            {"problems": (Problem(ProblemKind.UNFINISHED, "", "stopped by SIGTERM"),)},
            3,
            "got/2: stopped by SIGTERM",
        ),
        ({"kind": RunKind.PROBE}, 3, "shard 2/2 of default on cpu x86_64 linux is absent"),
        ({"sample": True}, 2, "got/2 ran on the sample"),
    ],
)
def test_a_wrong_shard_is_named_and_never_passes(cli, second, status, message):
    shard(1)
    if second:
        shard(2, **second)
    done = cli("report", "got")
    assert done.status == status
    assert message in done.text


def test_a_shard_given_twice(cli):
    shutil.copytree(shard(1), "got/copy"), shard(2)
    done = cli("report", "got")
    assert done.status == 3
    assert "is given twice (got/1, got/copy)" in done.out


def test_a_suite_of_the_plan_that_no_job_uploaded(cli):
    shard(1), shard(2)
    write("plan.json", json.dumps({"version": 1, "suites": {"default": [[], []], "slow": [[]]}}))
    done = cli("report", "got", "--plan", "plan.json")
    assert done.status == 3
    assert "the plan's suite 'slow' is absent" in done.out


def test_parts_of_a_file_must_add_up(cli):
    for index in (1, 2):
        files = {"test_a.py": FileInfo(part=index, parts=2, total=3)}
        shard(index, results={f"test_a.py::test_{index}": "passed"}, files=files)
    assert "collected different tests in test_a.py" in cli("report", "got").out


@pytest.mark.parametrize("damage", ["cut", "half a line", "deleted", "no report"])
def test_a_damaged_folder_never_passes(cli, damage):
    run = store_run("run", {"a.py::test_a": "passed", "a.py::test_b": "failed"})
    lines = (run / "results.jsonl").read_bytes().splitlines(keepends=True)
    (run / "results.jsonl").write_bytes(
        lines[0] + (lines[1][:9] if damage == "half a line" else b"")
    )
    if damage in ("deleted", "no report"):
        (run / ("results.jsonl" if damage == "deleted" else "report.json")).unlink()
    assert cli("report", run).status in (2, 3)


def test_removing_a_skip_makes_its_test_missing(cli):
    run = store_run("run", {"a.py::test_a": "passed", "a.py::test_b": ""})
    assert cli("report", run).last_line == "INCOMPLETE: 1 missing"
    write("skiplists/t.yaml", entries("tests: a.py::test_b", "tests: a.py::test_renamed"))
    done = cli("report", run)
    assert done.status == 0
    assert "skiplists/t.yaml:4 matches no test" in done.out


def test_files_without_a_result_are_one_cause(cli):
    run = store_run("run", {"a.py::test_a": "passed", "b.py": "", "c.py": "", "d.py": ""})
    assert "   3 x a whole file has no result\n       b.py   and 2 more\n" in cli("report", run).out


def test_one_failure_on_three_families_is_one_row(cli):
    for arch in ("gfx942", "gfx90a", "gfx1100"):
        store_run(f"got/{arch}", {"a.py::test_a": "failed:boom"}, GFX942.updated({"arch": arch}))
    assert "a.py::test_a   on gfx1100, gfx90a, gfx942" in cli("report", "got").out
    assert len(Folder("test-results").report["findings"]) == 1


def test_the_baseline_tells_new_from_continuing(cli):
    store_run("old", {"a.py::test_a": "failed:one", "a.py::test_b": "passed"})
    store_run("new", {"a.py::test_a": "failed:one", "a.py::test_b": "failed:two"})
    assert "Regressions (2: 1 new, 1 continuing)" in cli("report", "new", "--baseline", "old").out


@pytest.mark.parametrize(
    ("now", "table", "status"),
    [
        (dict.fromkeys(range(5), "passed"), [], 3),
        ({n: "passed" if n < 5 else "skipped" for n in range(500)}, [], 3),
        (
            {n: "passed" if n < 1 else "" for n in range(500)},
            ["tests: a.py::*", "expect: pass, tests: a.py::test_0"],
            0,
        ),
        (dict.fromkeys(range(495), "passed"), [], 0),
        ({f"renamed_{n}": "passed" for n in range(500)}, [], 0),
    ],
)
def test_tests_that_vanish(cli, now, table, status):
    store_run("old", {f"a.py::test_{n}": "passed" for n in range(500)})
    store_run("new", {f"a.py::test_{n}": outcome for n, outcome in now.items()})
    write("skiplists/t.yaml", entries(*table))
    done = cli("report", "new", "--baseline", "old")
    assert done.status == status
    assert ("a.py ran 500 tests before and runs 5 now" in done.out) == bool(status)


def test_the_summary_as_people_read_it(cli):
    results = {f"a.py::T::test_{n}": f"failed:AssertionError: off by {n}.5" for n in range(14)}
    crash = Attempt(Outcome.CRASH, 0, "crash (SIGSEGV)\nstack", "logs/007.log:812")
    results |= {"b.py::test_c": (crash,), "b.py::test_d": "passed", "b.py::test_e": "passed"}
    store_run("run", results, GFX942, seconds=2460)
    write("skiplists/t.yaml", entries("expect: fail, tests: b.py::test_d"))
    assert cli("report", "run").out.splitlines() == [
        "default   torch 2.12.0   rocm gfx942 x8   41 min",
        "",
        "Regressions (15)",
        "  14 x AssertionError: off by 0.5",
        "       a.py::T::test_0   and 13 more",
        "   1 x crash (SIGSEGV)",
        "       b.py::test_c   run/logs/007.log:812",
        "  reproduce: torchgate repro run a.py::T::test_0",
        "  accept:    torchgate add run --write",
        "",
        "XPASS (1)",
        "   1 x Passes now: why",
        "       b.py::test_d",
        "       remove skiplists/t.yaml:3",
        "",
        "  passed    xfail    flaky    deselected    skipped    missing    xpass    regression",
        "--------  -------  -------  ------------  ---------  ---------  -------  ------------",
        "       1        0        0             0          0          0        1            15",
        "",
        "FAIL: 15 regressions, 1 XPASS",
    ]


def test_names_and_messages_stay_text(cli, monkeypatch):
    name = "a.py::test_x[$(rm x) `|<b>\x1b[2J\n::error::no ##[error]]"
    store_run("run", {name: (Attempt(Outcome.FAILED, 0, "::stop-commands::\x00</failure>%0A"),)})
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("NO_COLOR", "1")
    out = cli("report", "run", "--html", "page.html").out
    [command] = [line for line in out.splitlines() if line.strip().startswith("::")]
    assert command.startswith("::error title=Regression::1 x ")
    assert "%250A" in command
    assert not {"\x1b", "\x00"} & set(out)
    assert "##[" not in out
    quoted = shell.join([name]).partition("<b")[0]
    assert f"repro run {quoted}" in out
    [[case]] = JUnitXml.fromfile("test-results/junit.xml")
    assert "</failure>" in case.result[0].text
    folder = Folder("test-results")
    assert "`` a.py::test_x[$(rm x) `|<b>\\x1b" in (folder.path / "summary.md").read_text("utf-8")
    assert "<b>\\x1b" not in (folder.path.parent / "page.html").read_text("utf-8")


def test_github_gets_a_summary_within_its_limit_and_the_line_of_an_xpass(
    cli, monkeypatch, tmp_path
):
    results = {f"a.py::test_{'x' * 400}{n}": f"failed:error{n}" for n in range(3000)}
    store_run("run", {**results, "b.py::test_b": "passed"}, CPU)
    write("skiplists/a,b.yaml", entries("expect: fail, tests: b.py::test_b"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(write("summary", "earlier\n" * 1000)))
    assert "::error title=XPASS,file=skiplists/a%2Cb.yaml,line=3::" in cli("report", "run").out
    summary = (tmp_path / "summary").read_bytes()
    assert 900_000 < len(summary) < 2**20
    assert summary.endswith(b"see `report.json`.\n")


def test_a_merged_report_counts_unless_its_runs_are_there_too(cli):
    store_run("old", {"a.py::test_a": "failed"}, GFX942)
    cli("report", "old", "--out", "got/merged")
    store_run("got/other", {"a.py::test_a": "passed"})
    assert cli("report", "got").last_line == "FAIL: 1 regression"
    shutil.move("old", "got")
    assert cli("report", "got").last_line == "FAIL: 1 regression"


def test_vanished_tests_are_not_forgotten_without_the_baseline(cli):
    store_run("old", {f"a.py::test_{name}": "passed" for name in "abc"})
    store_run("new", {"a.py::test_a": "passed"})
    cli("report", "new", "--baseline", "old", "--out", "first")
    assert cli("report", "first").status == 3
    assert cli("report", "first", "--baseline", "new").status == 3


def test_a_crash_where_the_baseline_failed_as_listed_is_new(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::test_a"))
    store_run("old", {"a.py::test_a": "failed"}), store_run("new", {"a.py::test_a": "crash"})
    assert "1 new, 0 continuing" in cli("report", "new", "--baseline", "old").out


def test_a_crash_that_needs_its_neighbours_gets_a_step_although_another_cause_leads(cli):
    crash = Attempt(Outcome.CRASH, 0, "crash (SIGSEGV)")
    in_order = (crash, Attempt(Outcome.PASSED), Attempt(Outcome.CRASH, 0, "", in_order=True))
    failing = {f"a.py::test_{n}": "failed:boom" for n in range(2)}
    out = cli("report", store_run("night", {**failing, "a.py::test_c": in_order})).out
    assert "torchgate repro night a.py::test_0\n" in out
    assert "torchgate repro night a.py::test_c --bisect\n" in out
