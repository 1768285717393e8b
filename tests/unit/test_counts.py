"""Lost tests: counts, and what stands in for them."""

import shutil
from pathlib import Path

import pytest

from runner.model.problems import Problem, ProblemKind
from runner.model.records import FileInfo, Selection, Shard
from tests.support import CPU, GFX942, Folder, entries, store_run, write

COUNTS = Path("skiplists/counts/default-cpu-x86_64-linux-py3.11-torch2.12.txt")


def night(name, running, *, of=None, facts=CPU, day=1, **fields):
    """A run in which `running` tests of a.py pass, PyTorch skips the rest, and b.py is healthy."""
    results = {
        f"a.py::test_{n}": "passed" if n < running else "skipped" for n in range(of or running)
    }
    results = (results or {"a.py": "empty"}) | {"b.py::test_b": "passed"}
    return store_run(name, results, facts, started=day * 86400, **fields)


def counted():
    return [line.strip() for line in COUNTS.read_text().splitlines() if line.startswith(" ")]


def test_a_loss_stands_until_it_is_accepted_with_the_printed_command(cli):
    cli("add", night("first", 30), "--write")
    assert counted() == ["a.py: 30", "b.py: 1"]
    for name in ("second", "third"):
        done = cli("report", night(name, 0), "--out", "merged")
        assert done.status == 3
        assert "a.py ran 30 tests before and runs 0 now" in done.out
    assert "accept it: torchgate add third merged --write" in done.out

    assert "Nothing was changed" in cli("add", "third").out
    assert cli("report", "third").status == 3
    accepted = cli("add", "third", "merged", "--write")
    assert "accepting a loss in default: a.py ran 30 tests and now runs 0" in accepted.out
    assert cli("report", "merged", "--baseline", "first").status == 0
    assert cli("report", night("fourth", 0), "--baseline", "merged").status == 0


def test_a_count_rises_freely_and_small_losses_add_up(cli):
    statuses = []
    for number, running in enumerate((50, 100, 95, 90, 89)):
        statuses.append(cli("report", night(str(number), running)).status)
        cli("add", number, *(["--write"] if number < 4 else []))
    assert (statuses, counted()[0]) == ([0, 0, 0, 0, 3], "a.py: 100")


def test_a_file_that_is_gone_is_lost_unless_it_ran_on_request(cli):
    both = {"a.py::t": "passed", "gone.py::t": "passed", "asked.py::t": "passed"}
    asked = Selection(include=("a.py", "gone.py", "asked.py"), on_request=("asked.py",))
    cli("add", store_run("first", both, selection=asked), "--write")
    cli("report", store_run("second", {"a.py::t": "passed"}))
    [problem] = Folder("test-results").report["problems"]
    assert problem.startswith("gone.py ran 1 test before and runs 0 now")
    assert cli("add", "test-results", "-k", "gone", "--write").status == 0
    assert cli("report", "second").status == 0


def test_k_accepts_only_the_files_that_it_matches(cli):
    cli("add", night("first", 30), "--write")
    cli("add", night("second", 3), "-k", "b.py", "--write")
    assert counted()[0] == "a.py: 30"
    cli("add", "second", "-k", "a.py", "--write")
    assert counted()[0] == "a.py: 3"


@pytest.mark.parametrize(
    "fields",
    [
        {"selection": Selection(keyword="test_1")},
        {"selection": Selection(stated=("--rerun",), selectors=("a.py::test_0", "b.py::test_b"))},
        {"problems": (Problem(ProblemKind.CUT_SHORT, "a.py", "a.py was cut short"),)},
        {"shard": Shard(1, 2), "files": {"a.py": FileInfo(part=1, parts=2, total=30)}},
    ],
)
def test_a_run_that_lacks_the_whole_file_neither_loses_nor_lowers(cli, fields):
    cli("add", night("first", 30), "--write")
    assert "ran 30 tests" not in cli("report", night("part", 1, **fields)).out
    cli("add", "part", "--write")
    assert counted()[0] == "a.py: 30"


def test_a_test_that_is_still_missing_has_not_vanished(cli):
    """Or it would count as lost on top of the file's tests, once `--rerun` has delivered it."""
    stopped = store_run("stopped", {"a.py::test_0": "passed", "a.py::test_1": "", "b.py": ""})
    assert cli("report", stopped, "--baseline", night("first", 2)).status == 3
    report = Folder("test-results").report
    assert (report["vanished"], report["problems"]) == ([], [])


def test_a_lone_shard_notices_a_split_file_that_has_shrunk(cli):
    cli("add", night("first", 30), "--write")
    share = {"shard": Shard(1, 2), "files": {"a.py": FileInfo(part=1, parts=2, total=4)}}
    assert "a.py ran 30 tests before and runs 4 now" in cli("report", night("part", 2, **share)).out


def test_what_the_table_skips_is_not_lost(cli):
    cli("add", night("first", 30), "--write")
    write("skiplists/t.yaml", entries("tests: 'a.py::test_*'"))
    deselected = {f"a.py::test_{n}": "" for n in range(30)} | {"b.py::test_b": "passed"}
    assert cli("report", store_run("second", deselected)).status == 0
    write("skiplists/t.yaml", entries("tests: a.py"))
    assert cli("report", store_run("third", {"a.py": "", "b.py::test_b": "passed"})).status == 0
    cli("add", "third", "--write")
    assert counted()[0] == "a.py: 30"


def test_a_family_takes_the_counts_of_another_release_before_those_of_another_python(cli):
    other_python = CPU.updated({"python": "3.12.1", "torch": "2.13.0"})
    cli("add", night("release", 30), night("python", 3, facts=other_python), "--write")
    cli("add", night("rocm", 99, facts=GFX942), night("sample", 99, sample=True), "--write")
    bumped = CPU.updated({"torch": "2.13.0"})
    assert "ran 30 tests" in cli("report", night("bumped", 3, facts=bumped)).out
    assert cli("report", night("xpu", 1, facts=CPU.updated({"platform": "xpu"}))).status == 0


@pytest.mark.parametrize(
    ("nights", "expected"),
    [
        ([(20, CPU), (1, CPU), (1, CPU), (20, CPU)], [0, 3, 3, 0]),
        ([(20, CPU), (18, CPU), (17, CPU)], [0, 0, 3]),
        ([(20, CPU), *[(1, CPU.updated({"python": "3.12.0"}))] * 2], [0, 3, 3]),
        ([(20, GFX942), (1, CPU)], [0, 0]),
    ],
)
def test_the_history_never_forgets_a_loss(cli, nights, expected):
    statuses = []
    for day, (running, facts) in enumerate(nights, 1):
        shutil.rmtree("test-results", ignore_errors=True)
        night("test-results/default", running, of=20, facts=facts, day=day, id=str(day))
        statuses.append(cli("report", "test-results", "--history", "h.db").status)
        cli("history", "add", "test-results", "--history", "h.db")
    assert statuses == expected


def test_a_deleted_file_that_only_the_history_knows_can_be_accepted(cli):
    cli("history", "add", night("first", 20))
    store_run("test-results/default", {"b.py::test_b": "passed"}, started=2 * 86400)
    assert cli("report", "test-results", "--history", "history.db").status == 3
    assert "a.py ran 20 tests" in cli("add", "test-results", "--write").out
    assert cli("report", "test-results", "--history", "history.db").status == 0


def test_report_does_not_compare_with_what_is_in_its_out(cli):
    cli("report", night("first", 30))
    assert cli("report", night("second", 3)).status == 0


def test_a_file_that_has_grown_gets_a_note(cli):
    done = cli("report", night("second", 600), "--baseline", night("first", 100))
    assert (done.status, "a.py (100 to 600)" in done.out) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("a.py: 30", "a.py: thirty", ":5: 'thirty' is not a whole number"),
        ("  b.py", "<<<<<<< HEAD\n  b.py", ":6: this is a merge conflict marker"),
        ("b.py", "a.py", ":6: duplicate key 'a.py'"),
        ("version: 1", "version: 2", ":2: this torchgate reads version 1 only"),
        ("files:", "", ":"),
    ],
)
def test_a_damaged_counts_file_is_an_error_with_its_line(cli, old, new, error):
    cli("add", night("first", 30), "--write")
    COUNTS.write_text(damaged := COUNTS.read_text().replace(old, new))
    for command in (["report", "first"], ["add", "first", "--write"], ["check"]):
        done = cli(*command)
        assert (done.status, f"{COUNTS}{error}" in done.text.replace(" error:", "")) == (2, True)
    assert COUNTS.read_text() == damaged


def test_counts_survive_odd_names_and_another_editor(cli):
    cli("add", store_run("first", {f"#é: x.py::t{n}": "passed" for n in range(3)}), "--write")
    COUNTS.write_bytes(COUNTS.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    done = cli("report", store_run("second", {"#é: x.py::t0": "passed"}))
    assert "#é: x.py ran 3 tests" in done.out
