"""`--label`, and the names of the two builds between which something changed."""

import json
import sqlite3

import pytest

from runner.model.build_names import BuildName, between
from runner.model.runs import Shard
from tests.support import Folder, store_run, write

TEST, DAY = "test_a.py::T::test_x", 86_400
BROKE = "broke between llvm-a1 and llvm-b2"


def junit(day, child=""):
    case = f'<testcase classname="test_a.T" name="test_x">{child}</testcase>'
    return write(f"{day}.xml", f'<testsuite timestamp="2026-01-0{day}T01:00:00">{case}</testsuite>')


def labelled_nights():
    store_run("a", {TEST: "passed"}, started=DAY, label="llvm-a1")
    store_run("b", {TEST: "failed:boom"}, started=2 * DAY, label="llvm-b2")


@pytest.mark.parametrize(
    ("before", "after", "names"),
    [
        (BuildName("a1", "2.8"), BuildName("b2", "2.8"), ("a1", "b2")),
        (BuildName("", "2.8"), BuildName("b2", "2.8"), ("2.8", "b2")),
        (BuildName("", "2.8 (abc)"), BuildName("", "2.8 (def)"), ("2.8 (abc)", "2.8 (def)")),
        (BuildName("a1", "2.8"), BuildName("a1", "2.9"), ("2.8", "2.9")),
        (BuildName("", "2.8", "a" * 40), BuildName("", "2.8", "b" * 40), ("a" * 10, "b" * 10)),
        (BuildName("a1", "2.8", "abc"), BuildName("a1", "2.8", "abc"), None),
        (BuildName(), BuildName("b2", "2.8", "abc"), None),
    ],
)
def test_two_builds_are_named_by_what_tells_them_apart(before, after, names):
    assert between(before, after) == names


def test_the_history_names_both_builds_and_keeps_one_family(cli):
    labelled_nights()
    cli("history", "add", "a", "b")
    assert BROKE in cli("history", "show").out
    assert BROKE in cli("history", "show", "test_x").out
    [row] = json.loads(cli("history", "show", "test_x", "--format", "json").out)
    assert row["between"] == ["llvm-a1", "llvm-b2"]
    assert row["since_build"] == "llvm-b2"
    with sqlite3.connect("history.db") as connection:
        query = "SELECT build FROM results WHERE id = ? ORDER BY started"
        assert connection.execute(query, [TEST]).fetchall() == [("llvm-a1",), ("llvm-b2",)]


@pytest.mark.parametrize("earlier", [("--baseline", "a"), ("--history", "history.db")])
def test_a_report_names_both_builds_once_and_keeps_them(cli, earlier):
    labelled_nights()
    cli("history", "add", "a")
    assert cli("report", "b", *earlier, "--out", "merged").out.count(BROKE) == 1
    assert Folder("merged").report["findings"][0]["between"] == ["llvm-a1", "llvm-b2"]
    assert BROKE in cli("report", "merged", "--out", "again").out


def test_plain_junit_gets_its_label_from_the_command(cli):
    cli("history", "add", junit(1), "--label", "llvm-a1")
    words = ["--label", "llvm-b2", "--history", "history.db", "--out", "merged"]
    assert BROKE in cli("report", junit(2, "<failure/>"), *words).out
    cli("history", "add", "merged")
    assert BROKE in cli("history", "show").out


@pytest.mark.parametrize(("label", "status", "nights"), [("a1", 0, 1), ("", 0, 1), ("b2", 3, 2)])
def test_shards_with_two_labels_are_two_builds(cli, label, status, nights):
    store_run("in/1", {"a.py::test_a": "passed"}, started=DAY, shard=Shard(1, 2), label="a1")
    store_run("in/2", {"b.py::test_b": "passed"}, started=DAY + 1, shard=Shard(2, 2), label=label)
    assert cli("report", "in").status == status
    cli("history", "add", "in")
    assert len(json.loads(cli("history", "show", "--format", "json").out)["nights"]) == nights


@pytest.mark.parametrize(
    ("label", "message"),
    [("other", "a has the label llvm-a1"), ("a\nb", "one line"), ("x" * 101, "100 characters")],
)
def test_a_label_that_is_wrong_is_refused(cli, label, message):
    labelled_nights()
    done = cli("history", "add", "a", "--label", label)
    assert done.status == 2
    assert message in done.err


def test_no_build_is_blamed_for_a_flaky_test(cli):
    store_run("first", {TEST: "failed:boom"}, started=1, label="llvm-a0")
    labelled_nights()
    cli("history", "add", "first", "a")
    out = cli("report", "b", "--history", "history.db").out
    assert "flaky since" in out
    assert BROKE not in out
