"""Lost tests: counts, and what stands in for them."""

import json
import shutil
from pathlib import Path

import pytest

from runner.model.problems import Problem, ProblemKind
from runner.model.runs import FileInfo, Selection, Shard
from runner.store.folder import read_runs
from runner.table.editor import Edits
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


def accept(cli, *words):
    return cli("add", *words, "--losses", "--write")


def test_a_loss_stands_until_it_is_accepted_with_the_printed_command(cli):
    cli("add", night("first", 30), "--write")
    assert counted() == ["a.py: 30", "b.py: 1"]
    for day, name in enumerate(("second", "third"), 2):
        done = cli("report", night(name, 0, day=day), "--out", "merged")
        assert done.status == 3
        assert "a.py ran 30 tests before and runs 0 now" in done.out
    assert "accept them: torchgate add third merged --losses --write" in done.out

    assert "-  a.py: 30\n+  a.py: {ran: 0, accepted: " in cli("add", "third", "--losses").out
    assert cli("report", "third").status == 3
    assert "accepting a loss: a.py ran 30 tests before" in accept(cli, "third", "merged").out
    assert counted() == ["a.py: {ran: 0, accepted: 1970-01-04T00:00:00Z}", "b.py: 1"]
    assert cli("report", "merged", "--baseline", "first").status == 0
    assert cli("report", night("fourth", 0, day=4), "--baseline", "merged").status == 0


@pytest.mark.parametrize(
    ("before", "now", "status"),
    [
        (6, 5, 0),
        (6, 3, 0),
        (6, 2, 3),
        (1, 0, 3),
        (30, 25, 0),
        (30, 24, 3),
        (200, 181, 0),
        (200, 180, 0),
        (200, 179, 3),
        (2310, 2079, 0),
    ],
)
def test_a_large_loss_is_a_problem_and_a_small_one_is_named_and_counted(cli, before, now, status):
    cli("add", night("first", before), "--write")
    done = cli("report", night("second", now, of=before, day=2))
    assert done.status == status
    assert f"a.py ran {before:,} test" in done.out
    assert (f"(lost: {before - now} test" in done.last_line) == (status == 0)


def test_a_count_rises_freely_and_small_losses_add_up(cli):
    statuses = []
    for day, running in enumerate((50, 100, 95, 90, 89), 1):
        statuses.append(cli("report", night(str(day), running, day=day)).status)
        cli("add", day, "--write")
    assert statuses == [0, 0, 0, 0, 3]
    assert counted()[0] == "a.py: 100"


def test_a_small_loss_can_be_accepted_too(cli):
    cli("add", night("first", 100), "--write")
    assert "--losses --write" in cli("report", night("second", 99, day=2)).out
    accept(cli, "second")
    assert cli("report", "second").last_line == "PASS: 100 passed"


def test_a_loss_and_a_regression_each_need_their_own_command(cli):
    cli("add", night("first", 30), "--write")
    store_run("red", {"a.py": "empty", "b.py::test_b": "failed:boom"}, started=2 * 86400)
    shutil.copytree("skiplists", "untouched")

    assert "--losses --write" in cli("add", "red", "--write").out
    assert cli("report", "red").last_line == "INCOMPLETE: 1 problem"
    accept(cli, "red", "--skiplists", "untouched")
    assert cli("report", "red", "--skiplists", "untouched").last_line == "FAIL: 1 regression"
    accept(cli, "red")
    assert cli("report", "red").status == 0


def test_losses_takes_no_field_of_an_entry(cli):
    done = accept(cli, night("first", 3), "--reason", "why")
    assert done.status == 2
    assert "--losses lists no test" in done.err


@pytest.mark.parametrize("words", [[], ["--losses"]])
def test_an_older_night_never_undoes_an_accepted_loss(cli, words):
    cli("add", night("first", 30), "--write")
    accept(cli, night("lost", 10, day=3))
    cli("add", "first", night("worse", 2, day=2), *words, "--write")
    assert counted()[0].startswith("a.py: {ran: 10,")
    assert cli("report", night("next", 10, day=4), "--baseline", "first").status == 0


def test_a_loss_stays_accepted_for_nights_that_ran_before_it_was_committed(cli):
    cli("report", night("lost", 10, of=30, day=2), "--baseline", night("first", 30), "--out", "2")
    cli("report", night("still", 10, of=30, day=3), "--baseline", "2", "--out", "3")
    accept(cli, "2")
    done = cli("report", night("next", 10, of=30, day=4), "--baseline", "3")
    assert done.last_line == "PASS: 11 passed"


def test_a_loss_against_a_newer_baseline_can_be_accepted(cli):
    cli("report", night("branch", 10), "--baseline", night("main", 30, day=5))
    accept(cli, "test-results")
    assert cli("report", "branch", "--baseline", "main").status == 0


def test_the_highest_count_wins_wherever_it_is_from(cli):
    cli("add", night("first", 100), "--write")
    done = cli("report", night("tonight", 110, day=3), "--baseline", night("more", 300, day=2))
    assert done.status == 3
    assert "a.py ran 300 tests before and runs 110 now" in done.out


def with_skips(name, running, by_table, day):
    """A night of 100 tests: some pass, the table skips the last few, and PyTorch the others."""
    skipped = [f"a.py::test_{n}" for n in range(100 - by_table, 100)]
    write("skiplists/t.yaml", entries(f"tests: {json.dumps(skipped)}") if skipped else "")
    results = {f"a.py::test_{n}": "passed" if n < running else "skipped" for n in range(100)}
    return store_run(name, results | dict.fromkeys(skipped, ""), started=day * 86400)


def test_deleting_the_skip_of_a_test_that_pytorch_skips_loses_nothing(cli):
    cli("add", with_skips("first", 50, 50, day=1), "--write")
    assert counted() == ["a.py: {ran: 50, skipped: 50}"]
    assert cli("report", with_skips("second", 50, 0, day=2)).last_line == "PASS: 50 passed"


@pytest.mark.parametrize("counted_first", [(10, 90), (100, 0)])
def test_tests_that_the_table_skips_hide_no_loss_of_others(cli, counted_first):
    cli("add", with_skips("first", *counted_first, day=1), "--write")
    done = cli("report", with_skips("second", 2, 90, day=2))
    assert done.status == 3
    assert "a.py ran 10 tests before and runs 2 now" in done.out


def test_tests_that_came_after_the_table_skipped_others_are_counted_too(cli):
    cli("add", with_skips("first", 100, 0, day=1), "--write")
    [run] = read_runs(with_skips("shrunk", 10, 90, day=3))
    results = {record.id: record.attempts for record in run.records if not record.id.is_file}
    results |= {f"a.py::new_{n}": "passed" for n in range(50)}
    cli("add", store_run("grown", results, started=2 * 86400), "--write")
    assert cli("report", "grown").last_line == "PASS: 60 passed"
    assert "a.py ran 60 tests before and runs 10 now" in cli("report", "shrunk").out


def swapped(name, day, **fields):
    """PyTorch now skips the first 20 tests of a.py, and 500 others are new."""
    results = {f"a.py::test_{n}": "skipped" if n < 20 else "passed" for n in range(520)}
    return store_run(name, results | {"b.py::test_b": "passed"}, started=day * 86400, **fields)


def test_new_tests_do_not_make_up_for_skipped_ones_on_any_later_night(cli):
    done = cli("report", swapped("second", 2), "--baseline", night("first", 20), "--out", "2")
    assert "a.py ran 20 tests before and runs 0 of them now" in done.out
    only_b = {"selection": Selection(include=("b.py",)), "started": 3 * 86400}
    store_run("narrowed", {"b.py::test_b": "passed"}, **only_b)
    assert cli("report", "narrowed", "--baseline", "2", "--out", "3").status == 0
    assert Folder("3").report["vanished"] == []
    assert cli("report", swapped("fourth", 4), "--baseline", "3", "--out", "4").status == 3
    assert len(Folder("4").report["vanished"]) == 20

    cli("add", "4", "--write")
    assert cli("report", "4").status == 3
    accept(cli, "4")
    assert cli("report", swapped("fifth", 5), "--baseline", "4").last_line == "PASS: 501 passed"


def test_the_history_remembers_a_loss_that_only_the_ids_show(cli):
    cli("history", "add", night("first", 20))
    for day in (2, 3, 4):
        shutil.rmtree("test-results", ignore_errors=True)
        swapped("test-results/default", day, id=str(day))
        assert cli("report", "test-results", "--history", "history.db").status == 3
        cli("history", "add", "test-results")


def test_a_new_test_makes_up_for_an_absent_one_on_every_later_night(cli):
    for day, name in enumerate(("old", "new", "new"), 1):
        store_run(f"run{day}", {f"a.py::{name}_{n}": "passed" for n in range(9)}, started=day)
    assert cli("report", "run2", "--baseline", "run1", "--out", "2").last_line == "PASS: 9 passed"
    assert cli("report", "run3", "--baseline", "2").last_line == "PASS: 9 passed"


@pytest.mark.parametrize(
    ("on_main", "on_branch", "status"),
    [(40, 40, 0), (40, 39, 0), (40, 10, 3), (100, 40, 3), (95, 88, 3)],
)
def test_new_only_lets_through_a_loss_that_the_baseline_has_too(cli, on_main, on_branch, status):
    cli("add", night("first", 100), "--write")
    night("main", on_main, day=2)
    done = cli("report", night("branch", on_branch, day=3), "--baseline", "main", "--new-only")
    assert done.status == status
    assert f"a.py ran 100 tests before and runs {on_branch} now" in done.out
    assert ("1 finding does not fail" in done.last_line) == (status == 0)


def test_new_only_does_not_let_other_tests_go_in_place_of_the_baselines(cli):
    cli("add", night("first", 100), "--write")
    others = {f"a.py::test_{n}": "skipped" if n < 50 else "passed" for n in range(100)}
    store_run("branch", others | {"b.py::test_b": "passed"}, started=3 * 86400)
    night("main", 50, of=100, day=2)
    assert cli("report", "branch", "--baseline", "main", "--new-only").status == 3


@pytest.mark.parametrize("left", [0, 10])
def test_an_accepted_loss_outlasts_the_counts_of_its_release(cli, left):
    newer = CPU.updated({"torch": "2.13.0"})
    cli("add", night("nights/first", 30), "--write")
    accept(cli, night("nights/second", left, day=2))
    cli("add", night("nights/third", left, facts=newer, day=3), "--write")
    cli("history", "add", "nights")
    COUNTS.unlink()
    tonight = night("tonight", left, facts=newer, day=4)
    assert cli("report", tonight, "--history", "history.db").status == 0


def test_no_count_is_borrowed_from_a_later_release(cli):
    later = night("later", 30, facts=CPU.updated({"torch": "2.13.0"}))
    cli("add", later, "--write")
    assert cli("report", night("earlier", 3, day=2), "--baseline", later).status == 0


def test_a_first_count_hides_no_loss(cli):
    cli("add", night("first", 30), "--write")
    bumped = night("bumped", 3, facts=CPU.updated({"torch": "2.13.0"}), day=2)
    cli("add", bumped, "--write")
    assert cli("report", bumped).status == 3
    accept(cli, bumped)
    assert cli("report", bumped, "--baseline", "first").status == 0


def test_a_loss_names_the_files_that_gained_tests(cli):
    cli("add", night("first", 30), "--write")
    split = {f"{'a' if n < 10 else 'c'}.py::other_{n}": "passed" for n in range(30)}
    split |= {f"b.py::test_{name}": "passed" for name in "bcd"}
    done = cli("report", store_run("second", split, started=2 * 86400))
    assert done.status == 3
    assert "tests may have moved to c.py (new, with 20)" in done.out
    assert "b.py (2 more)" in done.out


def test_a_loss_says_that_the_earlier_night_had_more_devices(cli):
    night("eight", 30, facts=GFX942.updated({"devices": "8"}))
    night("seven", 3, of=30, facts=GFX942.updated({"devices": "7"}), day=2)
    done = cli("report", "seven", "--baseline", "eight")
    assert done.status == 3
    assert "the earlier night had 8 devices and this one has 7" in done.out


def test_of_several_nights_the_latest_decides_what_is_lost(cli):
    cli("add", night("first", 30), "--write")
    done = accept(cli, night("glitch", 0, day=2), night("healed", 30, day=3))
    assert "There is no loss to accept" in done.out
    assert counted()[0] == "a.py: 30"
    done = accept(cli, "glitch", "healed", night("lost", 10, day=4))
    assert done.out.count("accepting") == 1
    assert "ran 30 tests before and runs 10" in done.out


def test_an_edit_keeps_the_comments_and_line_ends_of_a_counts_file(cli):
    cli("add", night("first", 30), "--write")
    text = COUNTS.read_text().replace("a.py: 30", "a.py: 30  # kernels\n  # about b")
    COUNTS.write_bytes(text.replace("  ", "    ").replace("\n", "\r\n").encode())
    before = COUNTS.read_bytes()
    more = {f"a.py::test_{n}": "passed" for n in range(31)} | {"b.py::test_b": "passed"}
    cli("add", store_run("second", more | {"c.py::t": "passed"}, started=2 * 86400), "--write")
    assert COUNTS.read_bytes() == before.replace(b"a.py: 30", b"a.py: 31") + b"    c.py: 1\r\n"


def test_two_commands_at_once_keep_each_others_counts(cli, monkeypatch):
    cli("add", night("first", 30), "--write")
    more_of_b = {f"b.py::test_{name}": "passed" for name in "bcd"}
    store_run("b", more_of_b, started=3 * 86400, selection=Selection(include=("b.py",)))
    write_edits = Edits.write

    def write_after_the_other_command(edits, folder):
        monkeypatch.setattr(Edits, "write", write_edits)
        accept(cli, night("lost", 10, day=2))
        return write_edits(edits, folder)

    monkeypatch.setattr(Edits, "write", write_after_the_other_command)
    cli("add", "b", "--write")
    assert counted() == ["a.py: {ran: 10, accepted: 1970-01-03T00:00:00Z}", "b.py: 3"]


def test_add_says_which_files_a_stopped_run_leaves_uncounted(cli):
    stopped = Problem(ProblemKind.UNFINISHED, "", "the deadline has passed")
    done = cli("add", night("first", 30, problems=(stopped,)), "--write")
    assert "2 files got no count (a.py, b.py), as the run did not finish" in done.out
    assert not COUNTS.exists()


def test_a_merge_with_no_plan_names_a_counted_family_that_it_lacks(cli):
    cli("add", night("cpu", 3), night("rocm", 3, facts=GFX942), "--write")
    done = cli("report", "cpu")
    assert done.status == 0
    assert "these runs lack default on rocm gfx942" in done.out
    assert "lack" not in cli("report", "cpu", "rocm").out


def test_machines_that_are_first_counted_together_owe_each_other_nothing(cli):
    older = GFX942.updated({"arch": "gfx90a"})
    runs = night("new", 100, facts=GFX942), night("old", 50, facts=older)
    assert "accept" not in cli("add", *runs, "--write").out
    done = accept(cli, "new", night("less", 5, facts=older, day=2))
    assert "accepting a loss: a.py in gfx90a ran 50 tests" in done.out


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
    assert "accepting a loss" in accept(cli, "test-results").out
    assert cli(*words, "first").status == 0
    other = junit("other", "b.py", 5)
    assert cli("report", other, "--out", "merged").status == 0
    assert cli("report", other, "--out", "merged", "--baseline", "first").status == 3
    assert cli("report", junit("less", "a.py", 5), "--out", "merged").status == 3


def test_the_printed_command_accepts_nothing_of_a_stray_run_in_the_out_folder(cli):
    store_run("test-results/default", {"a.py::test_0": "failed:stray"}, started=9 * 86400)
    done = cli("report", night("second", 3, day=2), "--baseline", night("first", 30))
    assert "torchgate add second test-results/report.json --losses --write" in done.out
    assert "stray" not in accept(cli, "second", "test-results/report.json").out
    assert counted() == ["a.py: {ran: 3, accepted: 1970-01-03T00:00:00Z}", "b.py: 1"]


def test_a_file_that_an_earlier_release_ran_under_include_is_not_owed(cli):
    path = night("first", 30, selection=Selection(include=("a.py", "b.py"))) / "report.json"
    stored = json.loads(path.read_text())
    del stored["runs"][0]["selection"]["on_request"]
    stored["version"] = 1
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
    assert accept(cli, "test-results", "-k", "gone").status == 0
    assert cli("report", "second").status == 0


def test_k_accepts_only_the_files_that_it_matches(cli):
    cli("add", night("first", 30), "--write")
    accept(cli, night("second", 3, day=2), "-k", "b.py")
    assert counted()[0] == "a.py: 30"
    accept(cli, "second", "-k", "a.py")
    assert counted()[0].startswith("a.py: {ran: 3,")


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
    accept(cli, "part")
    assert counted()[0] == "a.py: 30"


def test_a_test_that_is_still_missing_has_not_vanished(cli):
    """Or it would count as lost on top of the file's tests, once `--rerun` has delivered it."""
    stopped = store_run("stopped", {"a.py::test_0": "passed", "a.py::test_1": "", "b.py": ""})
    assert cli("report", stopped, "--baseline", night("first", 2)).status == 3
    report = Folder("test-results").report
    assert report["vanished"] == []
    assert report["problems"] == []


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
    assert "ran 30 tests" in done.out
    assert f"so {COUNTS.as_posix()} is used" in done.out
    assert cli("report", night("xpu", 1, facts=CPU.updated({"platform": "xpu"}))).status == 0


@pytest.mark.parametrize(
    ("nights", "expected"),
    [
        ([(20, CPU), (1, CPU), (1, CPU), (20, CPU)], [0, 3, 3, 0]),
        ([(20, CPU), (16, CPU), (14, CPU)], [0, 0, 3]),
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
    assert "a.py ran 20 tests" in accept(cli, "test-results").out
    assert cli("report", "test-results", "--history", "history.db").status == 0


def test_report_does_not_compare_with_what_is_in_its_out(cli):
    cli("report", night("first", 30))
    assert cli("report", night("second", 3)).status == 0


def test_a_file_that_has_grown_gets_a_note(cli):
    done = cli("report", night("second", 600), "--baseline", night("first", 100))
    assert done.status == 0
    assert "a.py (100 to 600)" in done.out


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("a.py: 30", "a.py: thirty", ":5: 'thirty' is not a whole number"),
        ("  b.py", "<<<<<<< HEAD\n  b.py", ":6: this is a merge conflict marker"),
        ("b.py", "a.py", ":6: duplicate key 'a.py'"),
        ("b.py: 1", "b.py: 1\non_request: {a.py: 1}", ":7: a.py is counted twice"),
        ("files:", "sample: yes\nfiles:", ":4: 'sample' must be true or false"),
        ("version: 2", "version: 3", ":2: this torchgate reads up to version 2"),
        ("a.py: 30", "a.py: {skipped: 3}", ":5: the count of a.py lacks 'ran'"),
        ("a.py: 30", "a.py: {ran: 3, accepted: Monday}", ":5: 'Monday' is not a time"),
        ("files:", "", ":"),
        ('"cpu"', '"cdua"', ":3: unknown platform 'cdua'"),
    ],
)
def test_a_damaged_counts_file_is_an_error_with_its_line(cli, old, new, error):
    cli("add", night("first", 30), "--write")
    COUNTS.write_text(damaged := COUNTS.read_text().replace(old, new))
    for command in (["report", "first"], ["add", "first", "--write"], ["check"]):
        done = cli(*command)
        assert done.status == 2
        assert f"{COUNTS.as_posix()}{error}" in done.text.replace(" error:", "")
    assert COUNTS.read_text() == damaged


def test_counts_survive_odd_names_and_another_editor(cli):
    cli("add", store_run("first", {f"#é😀: x.py::t{n}": "passed" for n in range(3)}), "--write")
    retyped = COUNTS.read_text("utf-8").replace('"cpu"', "CPU").replace("\n", "\r\n")
    COUNTS.write_bytes(retyped.encode("utf-8-sig"))
    done = cli("report", store_run("second", {"#é😀: x.py::t0": "passed"}))
    assert "#é😀: x.py ran 3 tests" in done.out


@pytest.mark.parametrize("own", ["crash:crash (SIGSEGV)", "crash:crash (SIGSEGV),passed"])
def test_a_file_that_may_crash_at_exit_still_owes_its_tests(cli, own):
    cli("add", night("first", 30), "--write")
    write("skiplists/t.yaml", entries("expect: flaky, error: SIGSEGV, tests: a.py"))
    skipped = {f"a.py::test_{n}": "skipped" for n in range(30)}
    done = cli("report", store_run("run", {"a.py": own, **skipped, "b.py::test_b": "passed"}))
    assert done.status == 3
    assert "a.py ran 30 tests before and runs 0" in done.out


def passing(file, name="test", tests=30):
    return {f"{file}::T::{name}_{n}": "passed" for n in range(tests)}


def test_asking_for_a_file_that_the_suite_has_dropped_accepts_no_loss(cli):
    cli("add", night("first", 30), "--write")
    store_run("dropped", {"b.py::test_b": "passed"}, started=2 * 86400)
    asked = Selection(include=("a.py", "b.py"), on_request=("a.py",))
    cli("report", night("asked", 30, day=3, selection=asked), "--baseline", "first", "--out", "3")
    cli("add", "3", "--write")
    store_run("next", {"b.py::test_b": "passed"}, started=4 * 86400)
    assert cli("report", "next", "--baseline", "3").status == 3

    accept(cli, "dropped")
    assert cli("report", "next", "--baseline", "3").status == 0


def test_junit_with_no_timestamp_can_have_a_second_loss_accepted(cli):
    baseline = "--baseline", junit("first", "a.py", 30)
    for running in (10, 2):
        words = "report", junit(f"only-{running}", "a.py", running), *baseline
        assert cli(*words).status == 3
        accept(cli, "test-results")
        assert cli(*words).status == 0


def test_a_narrowed_run_hands_on_a_rename(cli):
    cli("add", store_run("first", passing("a.py") | passing("b.py"), started=1), "--write")
    renamed = passing("c.py") | passing("b.py")
    cli("report", store_run("second", renamed, started=2), "--baseline", "first", "--out", "2")
    store_run("narrowed", passing("b.py"), started=3, selection=Selection(include=("b.py",)))
    cli("report", "narrowed", "--baseline", "2", "--out", "3")
    assert cli("report", store_run("fourth", renamed, started=4), "--baseline", "3").status == 0


def test_the_renames_of_all_shards_are_handed_on(cli):
    cli("add", store_run("first", passing("a.py") | passing("b.py", "other"), started=1), "--write")
    one, two = passing("c.py"), passing("d.py", "other")
    store_run("second/1", one, started=2, shard=Shard(1, 2))
    store_run("second/2", two, started=2, shard=Shard(2, 2))
    cli("report", "second", "--baseline", "first", "--out", "2")
    assert cli("report", store_run("third", one | two, started=3), "--baseline", "2").status == 0


def test_a_new_file_under_an_old_name_keeps_its_count_to_itself(cli):
    renamed = passing("c.py", tests=10)
    nights = [passing("a.py", tests=10), renamed, renamed | passing("a.py", "other")]
    for day, results in enumerate(nights, 1):
        cli("history", "add", store_run(f"night{day}", results, started=day * 86400))
    store_run("tonight", renamed, started=4 * 86400, selection=Selection(include=("c.py",)))
    assert cli("report", "tonight", "--history", "history.db").status == 0
