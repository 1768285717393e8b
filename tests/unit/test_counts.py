"""Lost tests: counts, and what stands in for them."""

import json
import shutil
from pathlib import Path

import pytest

from runner.counts.known import known_from_folder
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import FileInfo, Selection, Shard
from runner.store.folder import read_runs
from runner.table.model import Table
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


def test_of_several_nights_the_latest_decides_what_is_lost(cli):
    cli("add", night("first", 30), "--write")
    done = cli("add", night("glitch", 0, day=2), night("healed", 28, day=3), "--write")
    assert (done.out, counted()[0]) == ("The table needs no change.\n", "a.py: 30")
    done = cli("add", "glitch", "healed", night("lost", 10, day=4), "--write")
    assert done.out.count("accepting") == done.out.count("ran 30 tests and now runs 10") == 1


def test_machines_that_are_first_counted_together_owe_each_other_nothing(cli):
    older = GFX942.updated({"arch": "gfx90a"})
    runs = night("new", 100, facts=GFX942), night("old", 50, facts=older)
    assert "accepting" not in cli("add", *runs, "--write").out
    done = cli("add", "new", night("less", 5, facts=older), "--write")
    assert "accepting a loss in default gfx90a: a.py ran 50 tests" in done.out


def test_a_counts_file_that_was_renamed_is_not_overwritten(cli):
    cli("add", night("first", 30), "--write")
    COUNTS.rename(str(COUNTS).replace("2.12", "2.13"))
    cli("add", night("bumped", 3, facts=CPU.updated({"torch": "2.13.0"})), "--write")
    assert cli("report", night("second", 3)).status == 3


def junit(name, file, running, skipped=()):
    cases = (
        f'<testcase file="{file}" classname="T" name="test_{n}">{"<skipped/>" * (n in skipped)}'
        "</testcase>"
        for n in range(running + len(skipped))
    )
    return write(f"{name}/report.xml", f"<testsuite>{''.join(cases)}</testsuite>").parent


def test_a_loss_in_plain_junit_can_be_accepted_and_concerns_no_other_job(cli):
    words = "report", junit("test-results", "a.py", 20, range(10)), "--baseline"
    assert cli(*words, junit("first", "a.py", 20)).status == 3
    assert "accepting a loss" in cli("add", "test-results", "--write").out
    assert cli(*words, "first").status == 0
    other = junit("other", "b.py", 5)
    assert cli("report", other, "--out", "merged").status == 0
    assert cli("report", other, "--out", "merged", "--baseline", "first").status == 3
    assert cli("report", junit("less", "a.py", 5), "--out", "merged").status == 3


def test_the_printed_command_accepts_nothing_of_a_stray_run_in_the_out_folder(cli):
    store_run("test-results/default", {"a.py::test_0": "failed:stray"}, started=9 * 86400)
    done = cli("report", night("second", 3, day=2), "--baseline", night("first", 30))
    assert "torchgate add second test-results/report.json --write" in done.out
    assert "stray" not in cli("add", "second", "test-results/report.json", "--write").out
    assert counted() == ["a.py: 3", "b.py: 1"]


@pytest.mark.parametrize(
    "fields",
    [
        {"selection": Selection(keyword="test")},
        {"problems": (Problem(ProblemKind.CUT_SHORT, "a.py", "a.py was cut short"),)},
        {"shard": Shard(1, 2), "files": {"a.py": FileInfo(part=1, parts=2, total=60)}},
    ],
)
def test_a_file_has_at_least_the_tests_that_ran_in_a_part_of_it(fields, tmp_path):
    [run] = read_runs(night(tmp_path, 30, **fields))
    assert known_from_folder([run], run.info, Table())["a.py"].tests == 30


def test_a_file_that_an_earlier_release_ran_under_include_is_not_owed(cli):
    path = night("first", 30, selection=Selection(include=("a.py", "b.py"))) / "report.json"
    stored = json.loads(path.read_text())
    del stored["runs"][0]["selection"]["on_request"]
    path.write_text(json.dumps(stored))
    second = store_run("second", {"b.py::test_b": "passed"})
    assert cli("report", second, "--baseline", "first").status == 0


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
    done = cli("report", night("bumped", 3, facts=bumped))
    assert ("ran 30 tests" in done.out, f"so {COUNTS} is used" in done.out) == (True, True)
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
        ("b.py: 1", "b.py: 1\non_request: {a.py: 1}", ":7: a.py is counted twice"),
        ("files:", "sample: yes\nfiles:", ":4: 'sample' must be true or false"),
        ("version: 1", "version: 2", ":2: this torchgate reads version 1 only"),
        ("files:", "", ":"),
        ('"cpu"', '"cdua"', ":3: unknown platform 'cdua'"),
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
    cli("add", store_run("first", {f"#é😀: x.py::t{n}": "passed" for n in range(3)}), "--write")
    retyped = COUNTS.read_text().replace('"cpu"', "CPU").replace("\n", "\r\n")
    COUNTS.write_bytes(retyped.encode("utf-8-sig"))
    done = cli("report", store_run("second", {"#é😀: x.py::t0": "passed"}))
    assert "#é😀: x.py ran 3 tests" in done.out


@pytest.mark.parametrize("own", ["crash:crash (SIGSEGV)", "crash:crash (SIGSEGV),passed"])
def test_a_file_that_may_crash_at_exit_still_owes_its_tests(cli, own):
    cli("add", night("first", 30), "--write")
    write("skiplists/t.yaml", entries("expect: flaky, error: SIGSEGV, tests: a.py"))
    skipped = {f"a.py::test_{n}": "skipped" for n in range(30)}
    done = cli("report", store_run("run", {"a.py": own, **skipped, "b.py::test_b": "passed"}))
    assert (done.status, "a.py ran 30 tests before and runs 0" in done.out) == (3, True)
