"""A verdict belongs to one command."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from junitparser import JUnitXml

from runner.drivers.launch import Launch
from runner.model.runs import RunKind
from runner.model.selectors import Selector
from runner.store import folder as run_folder
from runner.support.errors import UserError
from runner.table.editor import Edits
from runner.table.loader import load_table
from runner.table.model import EntryFields
from tests.support import GFX942, Folder, entries, store_run, write

GREEN, RED = {"a.py::test_a": "passed"}, {"a.py::test_a": "failed"}
PROMISED = {
    "version",
    "verdict",
    "counts",
    "suite",
    "shard",
    "facts",
    "sample",
    "findings",
    "problems",
    "notes",
}


def assert_void(path):
    folder = Folder(path)
    assert folder.report["verdict"] == "incomplete"
    assert folder.report.keys() >= PROMISED
    assert (folder.path / "summary.md").read_text().startswith("## INCOMPLETE")
    [suite] = JUnitXml.fromfile(str(folder.path / "junit.xml"))
    assert suite.errors == sum(case.is_error for case in suite) == 1
    assert folder.results


@pytest.mark.parametrize(
    "words",
    [
        ["--shard", "3/2"],
        ["--timeout", "soon"],
        ["--timeout"],
        ["--no-such-option"],
        ["--pytorch", "typo"],
        ["--pytorch", "typo", "--resume"],
        ["--baseline", "typo"],
        ["--skiplists", "typo"],
    ],
)
def test_a_refused_run_voids_its_folder_and_the_merge_above(cli, words):
    store_run("out/default", GREEN), store_run("out/slow", GREEN, GFX942)
    cli("report", "out", "--out", "out")
    for _ in range(2):
        assert cli("run", "default", "--out", "out", *words).status == 2
        assert_void("out/default"), assert_void("out")
    assert Folder("out/slow").report["verdict"] == "pass"


def test_neither_help_nor_a_dry_run_voids_anything(cli):
    store_run("test-results/default", GREEN)
    cli("run", "default", "--help"), cli("run", "default", "--dry-run", "--timeout", "soon")
    assert Folder("test-results/default").report["verdict"] == "pass"


def test_void_results_can_be_judged_again_but_never_fill_in_for_a_job(cli, monkeypatch):
    store_run("test-results/default", RED)
    cli("run", "default", "--pytorch", "typo")
    cli("add", "test-results", "--write")
    assert (
        cli("report", "test-results").last_line == "PASS: 0 passed (results of an earlier command)"
    )
    assert cli("report", "test-results", store_run("other", GREEN, GFX942)).status == 3
    monkeypatch.setenv("CI", "true")
    assert cli("report", "test-results").status == 3


@pytest.mark.parametrize("words", [["nowhere"], ["run", "--no-such-option"]])
def test_a_refused_report_leaves_no_old_pass(cli, words):
    cli("report", store_run("run", GREEN), "--html", "page.html")
    assert cli("report", *words, "--html", "page.html").status == 2
    assert_void("test-results")
    assert "PASS" not in Path("page.html").read_text()


@pytest.mark.parametrize("old_merge", ["results", "results/merged"])
def test_an_older_merge_is_left_out(cli, old_merge):
    store_run("results/default", RED, id="first")
    cli("report", "results", "--out", old_merge)
    store_run("results/default", GREEN, id="second")
    assert cli("report", "results").last_line == "PASS: 1 passed"


def test_what_a_baseline_has_lost_is_still_owed(cli):
    tests = [f"a.py::test_{n}" for n in range(51)]
    cli("report", store_run("good", dict.fromkeys(tests, "passed")))
    store_run("bad", {**dict.fromkeys(tests, "skipped"), tests[0]: "passed"})
    for _ in range(2):
        assert cli("report", "bad", "--baseline", "test-results").status == 3
    vanished = Folder("test-results").report["vanished"]
    assert {(test["id"], test["now"]) for test in vanished} == {(t, "skipped") for t in tests[1:]}


def test_a_probe_is_no_run(cli):
    store_run("test-results/probe-default", RED, kind=RunKind.PROBE)
    assert "holds only probes" in cli("add", "test-results").err
    store_run("test-results/default", GREEN)
    assert cli("report", "test-results").status == 0
    assert "needs no change" in cli("add", "test-results").out
    assert cli("report", "test-results/probe-default", "--out", "merged").status == 2


def test_a_bug_is_never_a_pass_or_a_regression(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("runner.commands.report.assess", lambda *_, **__: 1 / 0)
    done = cli("report", store_run("run", GREEN))
    assert done.status == 3
    assert done.err.startswith("INCOMPLETE: torchgate has a bug (ZeroDivisionError")
    assert "Traceback" in Path(done.err.split()[-1]).read_text()


def test_a_corrupt_gzip_file_is_named(cli):
    Path("list.json.gz").write_bytes(gzip.compress(b"{}" * 99)[:10] + b"\xff" * 30)
    done = cli("import", "list.json.gz")
    assert done.status == 2
    assert "cannot read list.json.gz" in done.err


@pytest.mark.parametrize(
    "name", ["skiplists/t.yaml", "run/junit.xml", "run/summary.md", "times.json", "nights"]
)
@pytest.mark.parametrize(
    "words",
    [
        ["report", "run", "--html"],
        ["plan", "default", "--include", "a", "--plan"],
        ["prune", "run", "--evidence"],
        ["history", "show", "--history", "nights", "--html"],
    ],
)
def test_an_output_never_replaces_an_input(cli, words, name):
    store_run("run", GREEN), write("skiplists/t.yaml", entries()), write("times.json", "{}")
    cli("history", "add", "run", "--history", "nights")
    before = Path(name).read_bytes()
    assert cli(*words, name).status == 2
    assert Path(name).read_bytes() == before
    assert cli(*words, "output.json").status == cli(*words, "output.json").status == 0


@pytest.mark.parametrize(
    "words",
    [
        ["report", "run", "--history", "first.html", "--html", "first.html"],
        ["history", "add", "run", "--history", ":memory:"],
        ["history", "add", "run", "--history", "skiplists/nights.yaml"],
        ["history", "add", "run", "--history", "run/logs/nights"],
    ],
)
def test_a_new_file_that_would_be_lost_or_misread_is_refused(cli, words):
    store_run("run", GREEN)
    assert cli(*words).status == 2
    assert not Path(words[-1]).exists()


def test_a_read_only_table_is_refused(cli):
    table = write("skiplists/cpu-failures.yaml", entries())
    table.chmod(0o444)
    assert "is read-only" in cli("add", store_run("run", RED), "--write").err
    assert table.read_text() == entries()


def test_edits_at_the_same_time_all_land(cli):
    def add(number):
        edits = Edits()
        edits.add(Path("skiplists/t.yaml"), EntryFields("why"), [Selector(f"test_{number}.py")])
        edits.write(Path("skiplists"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    assert len(load_table([Path("skiplists/t.yaml")]).rules) == 8


def test_a_line_that_has_moved_meanwhile_is_not_removed(cli):
    path, edits = write("skiplists/t.yaml", entries("tests: a.py")), Edits()
    edits.remove(load_table([path]).rules[0])
    write(path, entries("tests: b.py", "tests: a.py"))
    with pytest.raises(UserError, match="was edited while torchgate was working"):
        edits.write(path.parent)


def test_a_new_run_inherits_no_file_of_an_earlier_launch(tmp_path):
    launch = Launch(tmp_path, 1)
    properties = [name for name, member in vars(Launch).items() if isinstance(member, property)]
    for name in properties:
        path = getattr(launch, name)
        if isinstance(path, Path) and path.suffix:
            write(path, "of the earlier run")
    notes = write(tmp_path / "logs/notes.txt", "the user's own")
    run_folder.clear(tmp_path)
    assert list((tmp_path / "logs").iterdir()) == [notes]
