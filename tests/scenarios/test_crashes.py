"""Faults that end or stall a process, several to a file, with two workers."""

import pytest

from tests.support import Fake, entries, processes_in

CRASHES = "test_tg_crashes.py"


@pytest.fixture(scope="module")
def crashes(new_project):
    project = new_project()
    table = entries(
        f"expect: fail, tests: ['{CRASHES}::test_b_listed_fails', '{CRASHES}::test_e_listed_*']",
        "expect: fail, tests: test_tg_import_error.py::*",
    )
    project.write("skiplists/table.yaml", table)
    files = [CRASHES, "test_tg_import_error", "test_tg_empty", "test_tg_exit_crash"]
    project.done = project.run("run", "default", "--include", *files, "--retries", 1, "--jobs", 2)
    return project


@pytest.fixture(scope="module")
def hangs(new_project):
    project = new_project()
    seconds = 8 if isinstance(project, Fake) else 30
    project.write("skiplists/suites.yaml", f"version: 1\ndefaults: {{import_timeout: {seconds}}}\n")
    files = ["test_tg_hangs", "test_tg_import_hang", "test_tg_lingers"]
    options = ["--retries", 0, "--timeout", 2, "--jobs", 2]
    project.done = project.run("run", "default", "--include", *files, *options)
    return project


def test_crashes_lose_no_other_result(crashes):
    run = crashes.results("test-results/default")
    assert crashes.done.status == 1
    assert run.statuses(CRASHES) == {
        "test_a": "passed",
        "test_b_listed_fails": "xfail",
        "test_c_segfaults_once": "recovered",
        "test_d_exits_zero": "regression",
        "test_e_listed_segfaults": "regression",
        "test_z": "passed",
    }
    assert run.outcomes("segfaults_once") == ["crash", "passed", "passed"]  # alone, then in order
    assert run.outcomes(f"{CRASHES}::TestCrashes::test_a") == ["passed"]


def test_a_crash_names_its_signal_and_its_place_in_the_log(crashes):
    run = crashes.results("test-results/default")
    assert run.message("exits_zero").startswith("crash (exit status 0)")
    attempt = run.find("listed_segfaults")["attempts"][0]
    assert attempt["message"].startswith("crash (SIGSEGV)")
    assert "in test_e_listed_segfaults" in attempt["message"]
    log, line = attempt["log"].split(":")
    assert "Segmentation fault" in (run.path / log).read_text().split("\n")[int(line) - 1]


def test_only_a_whole_file_entry_excuses_an_import_error(crashes):
    run = crashes.results("test-results/default")
    assert run.status("test_tg_import_error.py") == "regression"
    assert "No module named 'a_module_that_is_not_there'" in run.message("test_tg_import_error.py")
    table = entries("expect: fail, error: No module named, tests: test_tg_import_error")
    crashes.write("whole/table.yaml", table)
    crashes.torchgate("report", run.path, "--skiplists", "whole", "--out", "merged")
    assert crashes.results("merged").status("test_tg_import_error.py") == "xfail"


def test_a_file_that_starts_no_test_is_empty(crashes):
    assert crashes.results("test-results/default").status("test_tg_empty.py") == "empty"


def test_a_crash_at_exit_is_the_files_regression(crashes):
    run = crashes.results("test-results/default")
    assert run.status("test_tg_exit_crash.py::test_a") == "passed"
    assert run.outcomes("test_tg_exit_crash.py") == ["crash", "crash"]
    assert run.status("test_tg_exit_crash.py") == "regression"


@pytest.mark.parametrize("name", ["test_sleeps", "test_holds_the_gil", "test_chatters"])
def test_a_hung_test_is_ended_from_outside_with_its_stack(hangs, name):
    run = hangs.results("test-results/default")
    assert run.status(name) == "regression"
    assert run.outcomes(name) == ["timeout", "timeout"]  # beside the other worker, and then alone
    assert f"in {name}" in run.message(name)


def test_hangs_lose_no_other_result_and_leave_no_process(hangs):
    statuses = hangs.results("test-results/default").statuses("test_tg_hangs.py")
    assert hangs.done.status == 1
    assert statuses["test_a"] == "passed"
    assert statuses["test_z"] == "passed"
    assert processes_in(hangs.tree) == []


def test_a_hang_at_import_is_the_files_regression(hangs):
    run = hangs.results("test-results/default")
    assert run.status("test_tg_import_hang.py") == "regression"
    assert "in load_data" in run.message("test_tg_import_hang.py")


def test_a_hang_after_the_last_test_is_only_a_note(hangs):
    run = hangs.results("test-results/default")
    assert run.statuses("test_tg_lingers.py") == {"test_a": "passed"}
    assert any("test_tg_lingers.py hung after" in note for note in run.report["notes"])
