"""Faults that leave the process alive, all in one file and one run."""

import psutil
import pytest
from junitparser import JUnitXml

from tests.support import entries

FILE = "test_tg_outcomes.py"
TABLE = entries(
    f"expect: fail, error: Scalars are not close, tests: {FILE}::test_fails_as_listed",
    f"expect: fail, error: the listed error, tests: {FILE}::test_fails_otherwise",
    f"expect: fail, tests: {FILE}::test_listed_but_passes",
    f"tests: ['{FILE}::test_fs', '{FILE}::test_parameters[a, b]']",
    f"expect: pass, tests: {FILE}::test_accepted_success",
    f"expect: fail, error: needle, tests: {FILE}::test_wild_message",
)
HOSTILE = {
    "CI": "true",
    "TESTS_TO_INCLUDE": "test_nn",
    "PYTORCH_TEST_RERUN_DISABLED_TESTS": "1",
    "PYTEST_ADDOPTS": "-x",
}


@pytest.fixture(scope="module")
def gate(new_project):
    project = new_project()
    project.write("skiplists/table.yaml", TABLE)
    project.write("skiplists/suites.yaml", "version: 1\ndefaults: {max_recovered: 60}")
    project.done = project.run("run", "default", "--include", FILE, "--retries", 1, **HOSTILE)
    return project


@pytest.fixture
def run(gate):
    return gate.results("test-results/default")


def test_the_gate_fails_whatever_the_environment_says(gate, run):
    assert gate.done.status == 1
    assert run.report["verdict"] == "fail"
    assert run.status("::test_a") == run.status("::test_z") == "passed"
    assert run.report["counts"]["missing"] == 0
    assert "ignoring PYTEST_ADDOPTS" in gate.done.err


@pytest.mark.parametrize(
    ("name", "status", "outcomes"),
    [
        ("test_fails_as_listed", "xfail", ["failed"]),
        ("test_fails_otherwise", "regression", ["failed", "failed"]),
        ("test_listed_but_passes", "xpass", ["passed", "passed"]),
        ("test_fails_then_skips", "regression", ["failed", "skipped"]),
        ("test_fails_then_passes", "recovered", ["failed", "passed"]),
        ("test_expected_failure", "xfail", ["expected_failure"]),
        ("test_unexpected_success", "xpass", ["unexpected_success"] * 2),
        ("test_strict_xfail_passes", "xpass", ["unexpected_success"] * 2),
        ("test_accepted_success", "passed", ["unexpected_success"]),
        ("test_never_starts", "regression", ["error", "error"]),
        ("test_passes_first", "passed", ["passed"]),
        ("test_corrupts", "regression", ["failed", "failed"]),
        ("test_starts_its_own_pytest", "passed", ["passed"]),
        ("test_parameters[<function f at 0x>]", "passed", ["passed"]),
    ],
)
def test_status(run, name, status, outcomes):
    assert run.status(name) == status
    assert run.outcomes(name) == outcomes


def test_a_failing_subtest_beats_a_skipped_one(run, has_subtests):
    assert run.status("test_subtests") == ("regression" if has_subtests else "skipped")


def test_k_removes_exactly_what_the_table_names(run):
    statuses = run.statuses()
    assert [statuses[name] for name in ("test_fs", "test_FS", "test_fsdp")] == [
        "deselected",
        "passed",
        "passed",
    ]
    assert statuses["test_parameters[a, b]"] == "deselected"
    assert f"-k 'not /{FILE}::test_fs/ and not " in (run.path / "logs/001.log").read_text()[:2000]


def test_the_victims_of_a_corrupted_process_recover(run):
    victims = [status for name, status in run.statuses().items() if "victim" in name]
    assert victims == ["recovered"] * 50


def test_a_nested_pytest_is_not_counted(run):
    assert "test_inner" not in run.statuses()


def test_a_child_left_in_its_own_session_is_ended(gate):
    assert not psutil.pid_exists(int((gate.folder / "state/told").read_text()))


def test_a_huge_message_is_matched_whole_and_stored_cut(run):
    [attempt] = run.find("test_wild_message")["attempts"]
    assert run.status("test_wild_message") == "xfail"
    assert len(attempt["message"]) <= 8000
    assert attempt["uncut"] in attempt["message"]
    assert "needle" in (run.path / attempt["uncut"]).read_text()


def test_junit_fails_exactly_where_the_gate_does(run):
    cases = [case for suite in JUnitXml.fromfile(str(run.path / "junit.xml")) for case in suite]
    fatal = {name for name, status in run.statuses().items() if status in ("regression", "xpass")}
    assert len(cases) == len(run.results)
    assert {case.name for case in cases if case.is_failure or case.is_error} == fatal


def test_the_summary_names_each_next_step(gate):
    assert "remove skiplists/table.yaml:5" in gate.done.out
    [accept] = [line for line in gate.done.out.splitlines() if line.startswith("  accept: ")]
    assert "torchgate add test-results/default -k " in accept
    assert accept.endswith("--fact platform=cpu --write")
    assert gate.done.last_line.startswith("FAIL: ")


def test_report_agrees_from_the_folder_and_from_pytorchs_own_junit(gate, run):
    assert gate.torchgate("report", run.path, "--out", "again").status == 1
    assert gate.results("again").all() == run.all()

    for folder in (run.path / "logs").glob("*/xml"):
        for path in folder.rglob("*.xml"):
            target = gate.folder / "plain" / path.parent.name / path.name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(path.read_bytes())
    assert gate.torchgate("report", "plain", "--out", "from-junit").status == 1
    ran = [row for row in run.all() if row[2] != "deselected"]
    if not any("but this one" in path.read_text() for path in gate.folder.glob("plain/*/*.xml")):
        # pytest-subtests 0.13 drops a failure that follows a skipped subtest. The journal has it.
        ran = [(*row[:2], "skipped") if "test_subtests" in row[0] else row for row in ran]
    assert gate.results("from-junit").all() == ran


def test_add_makes_the_same_run_pass(gate, run):
    gate.write("fresh/skips.yaml", TABLE.replace("expect: fail, tests", "expect: flaky, tests"))
    every_flake = ["-k", FILE]
    added = gate.torchgate("add", run.path, *every_flake, "--skiplists", "fresh", "--write")
    assert added.status == 0
    strict = [] if gate.is_warm else ["--strict"]  # `add` does not list what fails only warm
    done = gate.torchgate("report", run.path, "--skiplists", "fresh", *strict, "--out", "added")
    assert done.status == 0
