"""The history, and the commands that read the past from it."""

import json
import sqlite3
from pathlib import Path
from unittest.mock import ANY

import pytest

from runner.assessment.report import assess
from runner.compare.past import Past
from runner.history import writer
from runner.history.reader import open_history
from runner.model.runs import FileInfo, Shard
from runner.store.discovery import find_results
from runner.table.model import Table
from tests.support import GFX942, RESOURCES, Folder, entries, finish, start, store_run, write

TEST, OTHER = "test_a.py::T::test_x", "test_a.py::T::test_other"
GFX950 = GFX942.updated({"arch": "gfx950"})
DAY, FIRST = 86_400, 1_767_225_600  # 2026-01-01
ATTEMPTS = {
    "P": "passed",
    "F": "failed:boom",
    "R": "failed:boom,passed",
    "S": "skipped",
    "C": "crash:x",
}


def night(number, results, facts=GFX942, name="", **fields):
    path = f"nights/{number}/{facts.arch}{name}"
    fields = {"started": FIRST + number * DAY, "build": f"b{number}", **fields}
    return store_run(path, {OTHER: "passed", **results}, facts, **fields)


def nights(marks, facts=GFX942):
    """A night for each mark, of which `.` lacks the test."""
    return [night(n, {TEST: ATTEMPTS[m]} if m != "." else {}, facts) for n, m in enumerate(marks)]


def show(cli, *words):
    return json.loads(cli("history", "show", *words, "--format", "json").out)


@pytest.mark.parametrize(
    ("marks", "state", "since", "last_good", "failures"),
    [
        ("PPP", "passing", 0, "b2", 0),
        ("PPFCF", "failing", 2, "b1", 3),
        ("PF.SF", "failing", 1, "b0", 2),
        ("FF", "failing", 0, None, 2),
        ("FFPP", "passing", 2, "b3", 2),
        ("PFPF", "flaky", 1, "b0", 2),
        ("PPRP", "flaky", 2, "b1", 1),
        ("FPF" + "P" * 10, "passing", 3, "b12", 2),
        ("PP.", "not run", 2, "b1", 0),
        ("PSS", "not run", 1, "b0", 0),
    ],
)
def test_states_whatever_the_order_of_adding(cli, marks, state, since, last_good, failures):
    cli("history", "add", *reversed(nights(marks)))
    assert show(cli, "test_x") == [
        {
            "id": TEST,
            "suite": "default",
            "variant": "",
            "family": "rocm gfx942 linux 3.11 torch=2.12",
            "state": state,
            "runs": len(marks.replace(".", "").replace("S", "")),
            "failures": failures,
            "since": f"2026-01-{since + 1:02}T00:00:00+00:00",
            "since_build": f"b{since}",
            "last_good_build": last_good,
            "between": ANY,
            "last_passed": ANY,
            "last_error": ANY,
            "set_aside": 0,
        }
    ]


def test_the_same_run_counts_once_from_a_folder_or_a_merge(cli):
    nights("PF")
    cli("report", "nights/1", "--out", "merged")
    assert (
        cli("history", "add", "nights", "merged").out
        == "Added 2 runs to history.db; 1 already there.\n"
    )
    assert show(cli, TEST)[0]["runs"] == 2
    with sqlite3.connect("history.db") as connection:
        query = "SELECT mark FROM results WHERE id = ? ORDER BY started"
        assert connection.execute(query, [TEST]).fetchall() == [("P",), ("F",)]


def test_shards_are_one_night_and_a_lost_one_is_not_run(cli):
    for number, index in ((0, 1), (0, 2), (1, 2)):
        tests = {TEST: "passed"} if index == 1 else {}
        night(number, tests, name=f"-{index}", shard=Shard(index, 2))
    cli("history", "add", "nights")
    assert [(row["state"], row["runs"]) for row in show(cli, TEST)] == [("not run", 1)]
    assert len(show(cli)["nights"]) == 2


def test_a_shard_that_got_no_file_is_added_too(cli):
    night(0, {}, name="-1", shard=Shard(1, 2))
    empty = store_run("nights/0/empty", {}, GFX942, started=FIRST, build="b0", shard=Shard(2, 2))
    assert "Added 1 run" in cli("history", "add", empty).out
    assert "Added 1 run to history.db; 1 already there" in cli("history", "add", "nights").out
    assert [night["ran"] for night in show(cli)["nights"]] == [1]


def test_plain_junit_and_the_last_releases_folders(cli):
    for day, child in ((2, "<failure/>"), (1, "")):
        case = f'<testcase classname="test_a.T" name="test_x">{child}</testcase>'
        write(
            f"{day}/a/one.xml", f'<testsuite timestamp="2026-01-0{day}T01:00:00">{case}</testsuite>'
        )
        write(f"{day}/b/two.xml", f"<testsuite>{case.replace('test_x', 'test_y')}</testsuite>")
    done = cli("history", "add", "2", "1", RESOURCES / "formats/v1/finished")
    assert done.out.startswith("Added 3 runs")
    [row] = show(cli, TEST)
    assert row["state"] == "failing"
    assert row["since"] == "2026-01-02T01:00:00+00:00"
    assert show(cli, "test_green.py::test_a")[0]["state"] == "passing"


def test_an_interrupted_add_loses_nothing_and_two_at_once_both_land(cli, monkeypatch):
    first, *others = nights("PFFFF")
    cli("history", "add", first)
    before = Path("history.db").read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(writer, "add_file", interrupt)
        assert cli("history", "add", others[0]).status == 3
    assert Path("history.db").read_bytes() == before
    adding = [start(Path.cwd(), "history", "add", path) for path in others]
    assert [finish(process).status for process in adding] == [0] * 4
    assert show(cli, TEST)[0]["runs"] == 5


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:63] + b"\3" + data[64:], "version 3; upgrade torchgate"),
        (lambda data: data[: len(data) // 2], "left as it is"),
        (lambda data: data[:4096] + b"\xff" * (len(data) - 4096), "left as it is"),
        (lambda data: b"version: 1\n" * 50, "not a database"),
        (lambda data: data[:68] + bytes(4) + data[72:], "another program's database"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left_alone(cli, spoil, message):
    first, second = nights("PF")
    cli("history", "add", first)
    spoilt = spoil(Path("history.db").read_bytes())
    Path("history.db").write_bytes(spoilt)
    for words in (["history", "add", second], ["history", "show"], ["report", second]):
        done = cli(*words, "--history", "history.db")
        assert done.status == 2
        assert message in done.err
    assert Path("history.db").read_bytes() == spoilt


@pytest.mark.parametrize(
    ("warm", "seconds", "slower"),
    [(False, 8, ["test_a.py"]), (True, 8, []), (True, 30, ["test_a.py"])],
)
def test_a_file_that_paid_for_a_warm_start_has_not_slowed_down(cli, warm, seconds, slower):
    for number, took in enumerate([2, seconds]):
        night(number, {}, warm=warm, files={"test_a.py": FileInfo(total=1, seconds=took)})
    cli("history", "add", "nights")
    assert [row["file"] for row in show(cli)["slower"]] == slower


def test_the_overview(cli):
    for number, (broke, fixed, flaky) in enumerate(["PFF", "PFP", "FPF"]):
        marks = {"broke": broke, "fixed": fixed, "flaky<b>": flaky}
        results = {f"test_a.py::T::test_{name}": ATTEMPTS[mark] for name, mark in marks.items()}
        results[f"test_b.py::{'New' if number == 2 else 'Old'}::test_y"] = "passed"
        files = {
            "test_a.py": FileInfo(total=4, seconds=10),
            "test_b.py": FileInfo(total=1, seconds=9**number),
        }
        night(number, results, files=files)
    cli("history", "add", "nights")
    overview = show(cli)
    for name in ("broke", "fixed", "flaky"):
        assert [row["id"].partition("::test_")[2][:5] for row in overview[name]] == [name]
    assert [(j["file"], j["gone"], j["new"]) for j in overview["jumps"]] == [("test_b.py", 1, 1)]
    assert [(s["file"], s["usual"], s["seconds"]) for s in overview["slower"]] == [
        ("test_b.py", 5, 81)
    ]
    assert [(n["ran"], n["failed"]) for n in overview["nights"]] == [(5, 2), (5, 1), (5, 2)]
    out = cli("history", "show", "--html", "h.html").out
    assert "PPF     1 x boom\n              test_a.py::T::test_broke" in out
    assert "test_flaky&lt;b&gt;" in Path("h.html").read_text()


def test_a_report_says_since_when_and_compares_with_the_night_before(cli):
    *_, tonight = nights("PPFF")
    cli("history", "add", "nights")  # tonight's own run is not its past
    done = cli("report", tonight, "--history", "history.db")
    assert "Regressions (1: 0 new, 1 continuing)" in done.out
    assert "failing since 2026-01-03, failed 2 of the last 4" in done.out


def test_a_test_that_vanished_is_still_named_on_later_nights(cli):
    for path in nights("P.."):
        done = cli("report", path, "--history", "history.db", "--out", "merged")
        cli("history", "add", "merged")
    assert "(lost: 1 test in 1 file)" in done.last_line
    assert Folder("merged").report["vanished"][0]["id"] == TEST


def test_plan_knows_no_time_for_a_file_that_was_wholly_skipped(cli):
    night(0, {"test_b.py::test_y": "skipped"})
    cli("history", "add", "nights")
    for source in (["--history", "history.db"], ["--run", "nights"]):
        assert "default has 1 file with no known time" in cli("plan", "default", *source).err


def test_prune_takes_its_evidence_from_there_family_by_family(cli):
    table = write("skiplists/t.yaml", entries(f"expect: fail, tests: {TEST}"))
    nights("FFPPP"), nights("FFFFF", GFX950)
    cli("history", "add", "nights")
    advice = cli("report", "nights/4").out
    assert "narrow skiplists/t.yaml:3, because it still fails on gfx950" in advice
    cli("prune", "--history", "history.db", "--write")
    assert "unless: {arch: gfx942}" in table.read_text()
    assert cli("report", "nights/4").status == 0


@pytest.mark.parametrize(("marks", "expect"), [("PPFF", "fail"), ("PFPF", "flaky"), ("FPPP", None)])
def test_add_has_a_sense_of_time(cli, marks, expect):
    nights(marks)
    done = cli("add", "nights")
    assert f"expect: {expect}" in done.out if expect else "needs no change" in done.out


def test_add_lists_some_results_with_the_given_fields(cli):
    night(0, {TEST: "failed:boom", "test_a.py::T::test_y": "failed:boom"})
    fields = ["--reason", "a: b", "--issue", "https://example.org/1", "--owner", "kernels"]
    assert cli("add", "nights", "-k", "TEST_A and not test_y", *fields, "--write").status == 0
    assert cli("report", "nights").last_line == "FAIL: 1 regression"
    assert (
        "reason: a: b\n  error: boom\n  issue: https://example.org/1\n  owner: kernels"
        in cli("explain", "test_x", "--run", "nights").out
    )
    assert [cli("add", "nights", "-k", k).status for k in ("nothing", "a (b)", "a and")] == [2] * 3


def test_every_format_says_whose_a_finding_is_and_counts_add_up(cli):
    write(
        "skiplists/t.yaml", entries(f"expect: fail, issue: bug-7, owner: kernels, tests: {OTHER}")
    )
    for facts in (GFX942, GFX950):
        files = {"test_a.py": FileInfo(total=2, passes=1, owners=("module: nn",))}
        night(0, {TEST: "failed:boom"}, facts, files=files)
    texts = [cli("report", "nights", "--html", "page.html").out, Path("page.html").read_text()]
    texts += [
        Path("test-results", name).read_text()
        for name in ("summary.md", "junit.xml", "report.json")
    ]
    assert all(word in text for text in texts for word in ("module: nn", "bug-7", "kernels"))
    assert "Regressions (2)\n   2 x boom" in texts[0]


def test_neither_a_partial_night_nor_tonight_is_the_baseline(cli):
    def shard(number, index, outcome):
        tests = {f"test_{index}.py::test_x": outcome}
        return night(number, tests, name=f"-{index}", shard=Shard(index, 2))

    shard(0, 1, "passed"), shard(0, 2, "passed"), shard(1, 1, "passed")
    tonight = shard(2, 1, "passed")
    cli("history", "add", "nights")
    done = cli("report", tonight, shard(2, 2, "skipped"), "--history", "history.db")
    assert done.status == 3
    assert "test_2.py ran 1 test before" in done.out


def test_each_release_has_a_record_of_its_own(cli):
    for day, (torch, outcome) in enumerate([("2.12.1", "passed"), ("2.13.0a0", "failed")] * 2, 1):
        facts = GFX942.updated({"torch": torch})
        store_run(f"runs/{day}", {"a.py::test_a": outcome}, facts, started=day * 86400)
    cli("history", "add", "runs")
    records = json.loads(cli("history", "show", "test_a", "--format", "json").out)
    assert [(record["family"].split()[-1], record["state"]) for record in records] == [
        ("torch=2.12", "passing"),
        ("torch=2.13", "failing"),
    ]


def test_the_same_junit_counts_once_for_each_family(cli):
    case = '<testcase classname="test_a.T" name="test_x"/>'
    path = write("plain/a.xml", f'<testsuite timestamp="2026-01-02T03:04:05">{case}</testsuite>')
    arches = ("gfx942", "gfx950", "gfx950", "gfx942")
    said = [cli("history", "add", path, "--fact", f"arch={arch}").out for arch in arches]
    assert ["Added 1 run" in text for text in said] == [True, True, False, False]
    for arch in arches[:2]:
        cli("report", path, "--fact", f"arch={arch}", "--out", arch)
    assert cli("report", *arches[:2]).last_line.startswith("PASS: 2 passed")


def test_the_history_has_an_earlier_night_even_if_that_is_the_replaced_run(cli):
    yesterday, tonight = nights("PF")
    cli("history", "add", yesterday)
    with open_history(Path("history.db")) as history:
        past = Past(history=history, replaced=find_results([yesterday]))
        report = assess(find_results([tonight]), Table(), past=past)
    assert report.notes == []


def test_a_night_comes_back_with_the_tests_that_its_table_skipped(cli):
    write("skiplists/t.yaml", entries("tests: a.py::test_skipped"))
    both = {"a.py::test_a": "passed", "a.py::test_skipped": ""}
    cli("report", store_run("first", both | {"a.py::test_gone": "passed"}, started=1), "--out", "1")
    cli("report", store_run("second", both, started=2), "--out", "2")
    cli("history", "add", "1", "2")
    with open_history(Path("history.db")) as history:
        [run] = history.with_records(history.runs[1:])
    deselected = {record.id: record.was_deselected for record in run.records}
    assert deselected == {"a.py": False, "a.py::test_a": False, "a.py::test_skipped": True}
