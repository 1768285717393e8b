"""What only the real run_test.py can show about processes that end badly, or never start.

Retries are left to tests/scenarios, and to the recordings that tests/engine replays.
"""

import json

import pytest

from tests.support import processes_in

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def gate(new_project):
    project = new_project()
    # With these times run_test.py cuts the file into two pieces of its own.
    times = json.dumps({"default": {"default": {"test_tg_exit_crash": 900}}})
    upstream = project.write(project.tree / ".additional_ci_files/test-times.json", times)
    files = "test_tg_crashes, test_tg_hangs, test_tg_exit_crash, test_tg_import_error, test_xpu"
    project.write("skiplists/suites.yaml", f"version: 1\nsuites: {{mine: {{files: [{files}]}}}}")
    tests = "test_a or test_c_segfaults or test_holds_the_gil or test_z"
    try:
        project.run("run", "mine", "-k", tests, "--retries", 0, "--timeout", 8, "--jobs", 1)
    finally:
        upstream.unlink()
    return project


@pytest.mark.parametrize(
    ("name", "outcome", "words"),
    [
        ("test_c_segfaults_once", "crash", "crash (SIGSEGV)"),
        ("test_holds_the_gil", "timeout", "in test_holds_the_gil"),
        ("test_tg_exit_crash.py", "crash", "crash (SIGSEGV after the last test)"),
        ("test_tg_import_error.py", "error", "No module named 'a_module_that_is_not_there'"),
    ],
)
def test_each_end_is_read_from_the_log(gate, name, outcome, words):
    run = gate.results("test-results/mine")
    # A warm failure always gets a cold attempt.
    status = "recovered" if gate.is_warm and name.endswith("_once") else "regression"
    assert run.status(name) == status
    assert run.outcomes(name)[0] == outcome
    assert words in run.message(name)


def test_no_other_result_is_lost_and_no_process_is_left(gate):
    run = gate.results("test-results/mine")
    others = [r["status"] for r in run.results if r["id"].endswith(("::test_a", "::test_z"))]
    assert others == ["passed"] * 5
    assert run.status("test_xpu.py") == "excluded"
    assert processes_in(gate.tree) == []


def test_a_bad_pytest_flag_is_refused_before_a_subprocess_file_could_pass(project):
    project.write("skiplists/suites.yaml", "version: 1\ndefaults: {pytest_flags: --no-such-flag}")
    done = project.run("run", "distributed", "--include", "distributed/test_store")
    assert done.status == 2
    assert "unrecognized arguments: --no-such-flag" in done.err
