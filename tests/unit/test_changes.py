"""Comparing with an earlier run: each finding's `change`, an upgrade, and `--new-only`."""

import re
import shlex
from pathlib import Path

import pytest
from junitparser import JUnitXml
from msgspec.structs import replace

from runner.counts.file import load_counts
from runner.model.records import Attempt, Outcome
from runner.model.runs import Selection
from runner.table.editor import Edits
from runner.table.model import Table
from tests.support import CPU, GFX942, Folder, entries, store_run, write
from tests.unit.test_add_and_prune import nights, rules

NEW = CPU.updated({"torch": "2.13.0"})
# For each test: what it did before, and what it does now.
UPGRADE = {
    "a.py::T::continuing": ("failed:off by 1 in /a/x.so", "failed:off by 2 in /b/x.so"),
    "a.py::T::broke": ("passed", "failed:wrong result"),
    "a.py::T::fails_otherwise": ("failed:one error", "failed:another error"),
    "a.py::T::new": (None, "failed:missing kernel"),
    "a.py::T::unskipped": ("skipped", "failed:missing kernel"),
    "a.py::T::fixed": ("failed:one error", "passed"),
    "a.py::Old::moved": ("failed:one error", None),
    "a.py::New::moved": (None, "failed:one error"),
}


def store_upgrade():
    for side, (name, facts) in enumerate({"old": CPU, "new": NEW}.items()):
        results = {test: both[side] for test, both in UPGRADE.items() if both[side]}
        store_run(name, results, facts, started=side + 1)


def changes(folder="test-results"):
    return {f["id"].rpartition(":")[2]: f["change"] for f in Folder(folder).report["findings"]}


@pytest.mark.parametrize("source", [["--baseline", "old"], ["--history", "history.db"]])
def test_each_finding_says_how_it_changed_and_what_broke_comes_first(cli, source):
    store_upgrade()
    cli("history", "add", "old")
    done = cli("report", "new", *source)
    assert list(changes().items()) == [
        ("broke", "broke"),
        ("fails_otherwise", "broke"),
        ("new", "new test"),
        ("unskipped", "unskipped"),
        ("moved", "renamed"),
        ("continuing", "continuing"),
    ]
    line = "Since torch 2.12: 2 broke, 1 new test, 1 unskipped, 1 renamed, 1 continuing"
    assert done.out.splitlines()[1] == f"{line}; 1 test has a new id"
    assert line in Path("test-results/summary.md").read_text()
    cli("report", "test-results", "--out", "again")
    assert changes("again") == changes()


def test_the_nearest_earlier_release_is_the_baseline(cli):
    for minor, outcome in ((9, "failed"), (12, "passed"), (14, "failed")):
        store_run(f"past/{minor}", {"a.py::t": outcome}, CPU.updated({"torch": f"2.{minor}.0"}))
    store_run("new", {"a.py::t": "failed"}, NEW)
    cli("report", "new", "--baseline", "past")
    assert changes() == {"t": "broke"}
    assert "on torch 2.13 or earlier" in cli("report", "new", "--baseline", "past/14").out
    assert changes() == {"t": None}


def test_add_makes_both_releases_pass_from_the_new_run_alone(cli):
    store_upgrade()
    cli("add", "old", "--write")
    advice = cli("report", "new", "--baseline", "old").out
    accept, narrow = re.findall(r"torchgate (add .*)", advice)
    assert narrow == "add new test-results -k a.py::T::fixed --write"
    for command in (accept, narrow):
        cli(*shlex.split(command))
    assert [cli("report", name, "--out", "again").status for name in ("old", "new")] == [0, 0]
    assert sorted(line.replace(" when platform is cpu", "") for line in rules()) == [
        "fail a.py::New::moved",
        "fail a.py::Old::moved",
        "fail a.py::T::broke and torch is >=2.13",
        "fail a.py::T::continuing",
        "fail a.py::T::fails_otherwise",
        "fail a.py::T::fails_otherwise and torch is >=2.13",
        "fail a.py::T::fixed, unless torch is >=2.13",
        "fail a.py::T::new",
        "fail a.py::T::unskipped",
    ]


def test_prune_keeps_a_line_for_a_release_that_is_still_counted(cli):
    cli("add", store_run("old", {"a.py::t": "failed"}), "--write")
    store_run("new", {"a.py::t": "passed"}, NEW)
    assert "none on torch 2.12" in cli("prune", "new", "--min-passes", 1, "--write").out
    assert rules() == ["fail a.py::t when platform is cpu, unless torch is >=2.13"]


@pytest.mark.parametrize(("kept", "status"), [(20, 0), (14, 3)])
def test_a_renamed_file_takes_its_count_along(cli, kept, status):
    cli("add", store_run("old", {f"a.py::T::t{n}": "passed" for n in range(20)}), "--write")
    store_run("new", {f"b.py::T::t{n}": "passed" for n in range(kept)}, NEW)
    done = cli("report", "new", "--baseline", "old")
    assert done.status == status
    assert ("b.py ran 20 tests before" in done.out) == bool(status)
    cli("add", "test-results", "--write")
    [counts] = Path("skiplists/counts").glob("*2.13*")
    assert counts.read_text().endswith("files:\n  b.py: 20\n")


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        ("failed:off by 1", "failed:off by 2", 0),
        ("crash:crash (SIGSEGV)", "crash:crash (SIGSEGV)", 0),
        ("unexpected_success", "unexpected_success", 0),
        ("failed:one error", "failed:another error", 1),
        ("failed:no kernel for aten::erf", "failed:no kernel for aten::sin", 1),
        ("failed:OSError: [Errno 2]", "crash:OSError: [Errno 2]", 1),
        ("failed:one error,passed", "failed:one error", 1),
        ("passed", "failed", 1),
        ("skipped", "failed", 1),
        ("", "failed", 1),
        ("", "", 3),
    ],
)
def test_new_only_forgives_just_the_same_finding(cli, before, now, status):
    store_run("old", {"a.py::t": before, "a.py::ok": "passed"})
    store_run("new", {"a.py::t": now, "a.py::ok": "passed"})
    done = cli("report", "new", "--baseline", "old", "--new-only")
    assert done.status == status
    assert "--new-only" in done.last_line
    assert "a.py" in done.out
    [suite] = JUnitXml.fromfile("test-results/junit.xml")
    assert suite.failures == sum(case.is_failure for case in suite) == (status == 1)


@pytest.mark.parametrize("source", [["--baseline", "old"], ["--history", "history.db"]])
@pytest.mark.parametrize(
    ("outcome", "line_before", "line_now", "status"),
    [
        ("failed:boom", "expect: fail", "", 1),
        ("failed:boom", "expect: fail", "expect: fail, error: other", 1),
        ("passed", "", "expect: fail", 1),
        ("expected_failure", "", "expect: pass", 1),
        ("passed", "expect: fail", "expect: fail", 0),
        ("failed:boom", "", "", 0),
    ],
)
def test_new_only_fails_what_an_edit_of_the_table_has_caused(
    cli, source, outcome, line_before, line_now, status
):
    def use(line):
        write("skiplists/t.yaml", entries(f"{line}, tests: a.py::t") if line else "")

    use(line_before)
    cli("report", store_run("night", {"a.py::t": outcome}, started=1), "--out", "old")
    cli("history", "add", "old")
    use(line_now)
    store_run("new", {"a.py::t": outcome}, started=2)
    assert cli("report", "new", *source, "--new-only").status == status


def test_new_only_tells_a_crash_at_import_from_one_at_exit(cli):
    at_exit = Attempt(Outcome.CRASH, message="crash (SIGSEGV)")
    at_import = replace(at_exit, before_tests=True)
    store_run("old", {"a.py": (at_exit,), "a.py::t": "passed", "b.py::t": "passed"}, started=1)
    store_run("new", {"a.py": (at_import,), "b.py::t": "passed"}, started=2)
    assert cli("report", "new", "--baseline", "old", "--new-only").status == 1


def test_new_only_never_compares_a_run_with_itself(cli):
    store_run("artifacts/night", {"a.py::t": "passed"}, started=1)
    store_run("artifacts/new", {"a.py::t": "failed"}, started=2)
    assert cli("report", "artifacts/new", "--baseline", "artifacts", "--new-only").status == 1


@pytest.mark.parametrize("facts", [None, NEW, GFX942, CPU.updated({"suite": "smoke"})])
def test_new_only_refuses_a_baseline_that_is_absent_or_foreign(cli, facts):
    baseline = ["--baseline", store_run("old", {"a.py::t": "failed"}, facts)] if facts else []
    done = cli("report", store_run("new", {"a.py::t": "failed"}), *baseline, "--new-only")
    assert done.status == 2
    assert "--new-only" in done.err


def test_plain_junit_as_a_baseline_takes_the_given_facts(cli):
    case = '<testcase classname="test_a" name="t"><failure message="boom"/></testcase>'
    write("old.xml", f"<testsuite>{case}</testsuite>")
    store_run("new", {"test_a.py::t": "failed:boom"})
    gate = ["report", "new", "--new-only", "--fact", "torch=2.12.0", "--baseline"]
    assert cli(*gate, "old.xml").status == 0
    cli("report", "old.xml", "--fact", "torch=2.11.0", "--out", "recorded")
    assert cli(*gate, "recorded").status == 2


def test_a_skip_follows_its_file_from_a_history_that_never_saw_the_test_run(cli):
    write("skiplists/t.yaml", entries("tests: a.py::T::crashes"))
    store_run("old", {"a.py::T::crashes": "", "a.py::T::ok": "passed"}, started=1)
    store_run("new", {"b.py::T::crashes": "crash", "b.py::T::ok": "passed"}, NEW, started=2)
    cli("history", "add", "old")
    cli("report", "new", "--history", "history.db")
    assert changes() == {"crashes": "renamed"}
    assert "a.py is now b.py" in cli("check", "--run", "test-results", "--write").out
    assert rules() == ["skip b.py::T::crashes always", "skip a.py::T::crashes always"]


def test_a_later_comparison_keeps_what_the_run_knew_of_the_earlier_release(cli):
    store_run("old", {"a.py::t": "passed"}, started=1)
    store_run("last-night", {"a.py::t": "failed"}, NEW, started=2)
    cli("report", store_run("new", {"a.py::t": "failed"}, NEW, started=3), "--baseline", "old")
    cli("report", "test-results", "--baseline", "last-night", "--out", "again")
    assert changes("again") == {"t": "continuing"}
    cli("add", "again", "--write")
    assert rules() == ["fail a.py::t when platform is cpu and torch is >=2.13"]


def test_a_wildcard_stays_whole_for_a_release_that_no_run_shows(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::T"))
    cli("add", store_run("old", {"a.py::T::only_here": "failed"}), "--write")
    store_run("new", {"a.py::T::fixed": "passed", "a.py::T::fails": "failed"}, NEW)
    cli("prune", "new", "--min-passes", 1, "--write")
    assert [cli("report", name).status for name in ("old", "new")] == [0, 0]


def test_a_fix_that_pytorch_does_not_expect_is_listed_for_its_release(cli):
    cli("add", store_run("old", {"a.py::t": "failed"}), "--write")
    cli("add", "old", store_run("new", {"a.py::t": "unexpected_success"}, NEW), "--write")
    assert [cli("report", name).status for name in ("old", "new")] == [0, 0]
    assert cli("check").status == 0


def test_a_file_that_gets_its_old_name_back_still_owes_its_tests(cli):
    for day, (file, tests) in enumerate([("a.py", 20), ("b.py", 20), ("a.py", 15)]):
        store_run(str(day), {f"{file}::T::t{n}": "passed" for n in range(tests)}, started=day + 1)
    cli("add", "0", "--write")
    cli("report", "1", "--baseline", "0")
    cli("add", "test-results", "--write")
    assert "a.py ran 20 tests before and runs 15" in cli("report", "2", "--baseline", "1").out


def test_a_rename_against_other_machines_leaves_them_their_line(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::TestOld::t"))
    store_run("old", {"a.py::TestOld::t": "failed"}, GFX942.updated({"arch": "gfx90a"}))
    store_run("new", {"a.py::TestNew::t": "failed"}, GFX942)
    cli("report", "new", "--baseline", "old")
    cli("add", "test-results", "--write")
    assert [cli("report", name, "--out", "again").status for name in ("old", "new")] == [0, 0]


def test_an_edited_table_still_knows_its_releases_by_their_counts(cli):
    cli("add", store_run("old", {"a.py::t": "failed"}), "--write")
    table = Table(counts=load_counts(Path("skiplists")))
    assert Edits().applied_to(table).counts.files == table.counts.files != {}


@pytest.mark.parametrize("healthy", ["2.11.0", "2.13.0"])
def test_a_release_that_never_failed_does_not_speak_for_one_beside_it(cli, healthy):
    write("skiplists/t.yaml", entries("expect: flaky, tests: a.py::test_a"))
    nights("ours", "failed passed passed")
    nights("other", "passed passed passed", CPU.updated({"torch": healthy}))
    cli("prune", "runs", "--min-passes", 3, "--write")
    assert rules() == [
        f"flaky a.py::test_a unless torch is {'2.11' if healthy == '2.11.0' else '>=2.13'}"
    ]


def test_a_skipped_class_that_the_history_never_saw_is_no_new_name(cli):
    write("skiplists/t.yaml", entries("tests: a.py::Hangs", "expect: fail, tests: a.py::Gone::t"))
    always = {"a.py::Hangs::t": "", "a.py::T::ok": "passed"}
    cli("history", "add", store_run("old", {"a.py::Gone::t": "failed", **always}, started=1))
    cli("report", store_run("new", always, started=2), "--history", "history.db")
    cli("add", "test-results", "--write")
    assert rules() == ["skip a.py::Hangs always", "fail a.py::Gone::t always"]


def test_new_only_prefers_a_newer_whole_night_to_an_old_one_that_was_narrowed_alike(cli):
    narrowed = Selection(include=("a.py",))
    store_run("long-ago", {"a.py::t": "failed"}, selection=narrowed, started=1)
    store_run("fixed", {"a.py::t": "passed"}, started=2)
    cli("history", "add", "long-ago", "fixed")
    store_run("branch", {"a.py::t": "failed"}, selection=narrowed, started=3)
    assert cli("report", "branch", "--history", "history.db", "--new-only").status == 1


def test_what_a_run_has_kept_of_an_earlier_release_is_masked_when_it_is_read(cli, monkeypatch):
    store_run("old", {"a.py::t": "failed:denied tok-0123456789"}, started=1)
    cli("report", store_run("new", {"a.py::t": "passed"}, NEW, started=2), "--baseline", "old")
    assert "tok-0123456789" in Path("test-results/report.json").read_text()
    monkeypatch.setenv("MY_TOKEN", "tok-0123456789")
    cli("report", "test-results", "--out", "again")
    assert "tok-0123456789" not in Path("again/report.json").read_text()
