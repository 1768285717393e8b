"""Faults inside `--subprocess` files, under one backend, and in ranks."""

import shutil

import pytest

from tests.support import entries

pytestmark = pytest.mark.slow

STORE, SPAWN = "distributed/test_store.py", "distributed/test_distributed_spawn.py"


@pytest.fixture(scope="module")
def gate(new_project):
    project = new_project()
    table = entries(
        f"tests: {STORE}::test_listed",
        "expect: fail, tests: distributed/test_tg_ranks.py::*",
        "expect: fail, error: the listed error, tests: '*::test_b_listed'",
        "expect: fail, error: the listed error, tests: distributed/test_tg_rank_errors.py::*",
    )
    project.write("skiplists/table.yaml", table)
    files = [STORE, SPAWN, "distributed/test_tg_*"]
    project.done = project.run("run", "distributed", "--include", *files, "--retries", 0)
    return project


@pytest.fixture
def run(gate):
    assert gate.done.status == 1
    return gate.results("test-results/distributed")


def test_a_subprocess_file_runs_through(run):
    assert run.statuses(STORE) == {
        "test_a_fails": "regression",
        "test_b_aborts_once": "recovered",
        "test_listed": "deselected",
        "test_z": "passed",
    }
    assert run.message("test_b_aborts_once").startswith("crash (SIGABRT)")


@pytest.fixture
def variants(gate):
    """The variant that fails, then any other. PyTorch 2.5 has one tag for both init methods."""
    has_two = "-init-" in (gate.tree / "test/run_test.py").read_text()
    return ["dist-gloo-init-env", "dist-gloo-init-file"] if has_two else ["dist-gloo"]


def test_each_variant_has_its_own_result(run, variants):
    expected = list(zip(variants, ["regression", "passed"], strict=False))
    assert [row[1:] for row in run.all() if row[0].startswith(SPAWN)] == expected


def test_a_rank_that_segfaults_is_a_crash_even_under_a_fail_entry(run):
    assert run.status("test_rank_one_segfaults") == "regression"
    assert run.message("test_rank_one_segfaults").startswith("crash (SIGSEGV) in a rank")


def test_any_rank_that_neither_passes_nor_skips_fails_its_test(run):
    ends = {
        result["id"].rpartition("::")[2]: (result["status"], attempt.get("message", ""))
        for result in run.results
        if result["id"].startswith("distributed/test_tg_rank_ends.py::")
        for attempt in result["attempts"]
    }
    assert ends.pop("test_both_skip")[0] == "skipped"
    assert ends.pop("test_all_skip_at_their_start", ["skipped"])[0] == "skipped"
    assert ends.pop("test_is_meant_to_die")[0] == "passed"
    expected = {
        "test_second_exits": "crash (exit status 3) in a rank",
        "test_second_exits_behind_a_skip": "crash (exit status 1) in a rank",
        "test_second_is_terminated": "crash (SIGTERM) in a rank",
        "test_second_thread_exits": "SystemExit: 1",
    }
    if len(ends) > len(expected):  # PyTorch 2.5 has no class that keeps its ranks.
        expected["test_second_dies_as_it_shuts_down"] = "crash (exit status 4) in a rank"
        expected["test_second_fails_behind_a_skip"] = "ValueError: the second rank's error"
    assert ends.keys() == expected.keys()
    for name, (status, message) in ends.items():
        assert status == "regression", name
        assert expected[name] in message


def test_an_entry_must_name_the_error_of_every_rank_that_has_one_of_its_own(run):
    results = [result for result in run.results if "test_tg_rank_errors.py::" in result["id"]]
    assert len(results) >= 6
    for result in results:
        is_new = "::test_new_" in result["id"]
        assert result["status"] == ("regression" if is_new else "xfail"), result
        assert ("a new error" in result["attempts"][0]["message"]) is is_new, result


def test_a_class_that_gave_up_goes_on_in_a_new_process(run):
    assert run.status("test_b_listed") == "xfail"
    assert run.status("test_c_broken_too") == "regression"
    assert "a new error" in run.message("test_c_broken_too")


def test_a_failure_under_one_backend_is_reproduced_from_its_moved_artifact(run, project, variants):
    shutil.copytree(run.path, project.folder / "downloads" / "artifact 1")
    report = project.folder / "downloads/artifact 1/report.json"
    report.write_text(report.read_text().replace(f'{variants[0]}": "3"', f'{variants[0]}": "2"'))
    done = project.run("repro", "downloads", "TestBackend::test_b", "--warm")
    assert done.status == 1
    assert done.last_line == "FAIL: 1 of 1 attempt failed (100%)"
    assert "gloo with 2 ranks" in done.out
    assert [row[1] for row in project.results("test-results/repro").all()] == variants[:1]
