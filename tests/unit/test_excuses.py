"""Each failing part of a result needs its own excuse, and an entry excuses only what it names."""

import shutil
from pathlib import Path

import pytest
from junitparser import JUnitXml

from runner.model.messages import headline
from runner.model.records import Attempt, Outcome
from runner.model.runs import FileInfo, Selection, Shard
from runner.store.outcomes import Incident, IncidentKind, attempt_from
from tests.support import CPU, Folder, entries, store_run, table_of, write

SPAWN = "distributed/test_distributed_spawn.py"
TEARDOWN = '<error message="RuntimeError: a leak">  File "a.py", line 1, in tearDownModule</error>'


def junit(children):
    case = f'<testcase classname="test_a.T" name="test_x">{children}</testcase>'
    return write("a.xml", f"<testsuite>{case}</testsuite>")


def test_a_new_error_behind_the_listed_one_needs_an_entry_too(cli):
    path = junit(
        '<failure message="OSError: known"/><failure message="KeyError: a brand new one"/>'
    )
    write("skiplists/t.yaml", entries("expect: fail, error: known, tests: test_a.py::test_x"))
    assert cli("report", path, "--out", "merged").status == 1
    assert cli("report", "merged").status == 1  # the parts are stored
    cli("add", path, "--write")
    assert "- 'KeyError: a brand new one'" in Path("skiplists/known-failures.yaml").read_text()
    assert cli("report", path).status == 0


def test_two_entries_may_each_excuse_one_part(cli):
    lines = (f"expect: fail, error: {word}, tests: test_a.py::test_x" for word in ("one", "two"))
    write("skiplists/t.yaml", entries(*lines))
    assert cli("report", junit('<failure message="one"/><error message="two"/>')).status == 0


@pytest.mark.parametrize("expect", ["fail", "flaky"])
@pytest.mark.parametrize("own", ["", '<failure message="known"/>'])
def test_no_entry_for_a_test_excuses_a_module_fixture(cli, expect, own):
    write("skiplists/t.yaml", entries(f"expect: {expect}, tests: 'test_a.py::*'"))
    assert cli("report", junit(own + TEARDOWN)).status == 1
    assert Folder("test-results").status("test_a.py") == "regression"


@pytest.mark.parametrize(("when", "status"), [("setup", "regression"), ("teardown", "passed")])
def test_a_shared_fixture_fails_only_the_test_that_it_kept_from_running(cli, when, status):
    message = f"failed on {when} with &quot;OSError: a leak&quot;"
    assert cli("report", junit(f'<error message="{message}">in tearDownClass</error>')).status == 1
    results = Folder("test-results")
    assert results.status("test_x") == status
    assert results.status("test_a.py") == "regression"


@pytest.mark.parametrize(
    ("selection", "is_fixed"),
    [(Selection(), True), (Selection(keyword="x"), False)],
)
def test_a_clean_end_of_some_tests_shows_no_fix_of_their_file(cli, selection, is_fixed):
    write("skiplists/t.yaml", entries("expect: fail, tests: test_a.py"))
    run = store_run("run", {"test_a.py::test_x": "passed"}, selection=selection)
    assert cli("report", run).status == is_fixed
    cli("prune", run, "--min-passes", 1, "--write")
    assert ("test_a.py" not in Path("skiplists/t.yaml").read_text()) == is_fixed


def store_parts(*ends):
    for part, end in enumerate(ends, 1):
        results = {f"test_a.py::test_{part}": "passed", "test_a.py": end}
        files = {"test_a.py": FileInfo(part=part, parts=2, total=2, passes=int(end == "passed"))}
        store_run(f"runs/{part}", results, files=files, shard=Shard(part, 2), started=part)


def test_a_file_that_fails_in_one_part_has_failed_that_night(cli):
    store_parts("error", "passed")
    results = {"test_a.py::test_1": "passed", "test_a.py::test_2": "passed", "test_a.py": "error"}
    later = store_run("later", results, started=100_000)
    assert cli("report", later, "--baseline", "runs", "--new-only").status == 0
    cli("history", "add", "runs")
    assert '"failing"' in cli("history", "show", "test_a.py", "--format", "json").out
    assert cli("report", later, "--history", "history.db", "--new-only").status == 0
    assert "expect: fail" in cli("add", "runs").out


@pytest.mark.parametrize(("first_end", "is_fixed"), [("passed", True), ("error", False)])
def test_a_divided_file_is_fixed_only_if_every_part_ends_cleanly(cli, first_end, is_fixed):
    write("skiplists/t.yaml", entries("expect: fail, tests: test_a.py"))
    store_parts(first_end, "passed")
    assert "XPASS" not in cli("report", "runs/2").out
    assert cli("report", "runs").status == is_fixed
    cli("prune", "runs", "--min-passes", 1, "--write")
    assert ("test_a.py" not in Path("skiplists/t.yaml").read_text()) == is_fixed


@pytest.mark.parametrize(
    ("results", "status"),
    [
        ({"a.py": "crash", "a.py::test_a": "passed"}, 0),
        ({"a.py": "error:ImportError"}, 1),
        ({"a.py": (Attempt(Outcome.ERROR, before_tests=True),), "a.py::test_a": "passed"}, 1),
        ({"a.py": "error:ImportError,passed", "a.py::test_a": "passed"}, 0),
    ],
)
def test_a_flaky_file_may_crash_at_exit_but_not_lose_its_tests(cli, results, status):
    write("skiplists/t.yaml", entries("expect: flaky, tests: a.py"))
    assert cli("report", store_run("run", {**results, "b.py::test_b": "passed"})).status == status


@pytest.mark.parametrize(
    ("number", "limit", "status"), [(20, None, 0), (21, None, 1), (21, 21, 0), (1, 0, 1)]
)
def test_a_file_may_have_only_so_many_recovered_results(cli, number, limit, status):
    if limit is not None:
        write("skiplists/suites.yaml", f"version: 1\ndefaults: {{max_recovered: {limit}}}")
    for index in (1, 2):  # the file is split over both
        results = {f"a.py::test_{n}": "failed:boom,passed" for n in range(index - 1, number, 2)}
        store_run(f"got/{index}", {**results, f"{index}.py::t": "passed"}, shard=Shard(index, 2))
    assert cli("report", "got").status == status
    [suite] = JUnitXml.fromfile("test-results/junit.xml")
    assert suite.failures == sum(case.is_failure for case in suite) == status * number


def test_a_recovered_result_is_seen_everywhere_and_a_crash_stands_apart(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("NO_COLOR", "1")
    results = dict.fromkeys(["a.py::test_a", "a.py::test_b"], "failed:boom,passed")
    done = cli(
        "report",
        store_run("run", {**results, "a.py::test_c": "crash:crash (SIGSEGV),failed,passed"}),
    )
    assert done.last_line == "PASS: 0 passed, 3 recovered, 1 of them from a crash or hang"
    assert done.out.startswith("::warning title=Recovered in a new process::1 x crash (SIGSEGV)")
    shutil.copy("test-results/junit.xml", "copy.xml")
    assert cli("report", "copy.xml").last_line == "PASS: 0 passed, 3 recovered"


@pytest.mark.parametrize(
    ("condition", "file", "is_skipped"),
    [
        ("unless: {backend: gloo}", SPAWN, False),
        ("when: {backend: gloo}", SPAWN, False),
        ("when: {os: linux}", SPAWN, True),
        ("unless: {backend: gloo}", "distributed/test_store.py", True),
    ],
)
def test_a_file_is_launched_if_one_backend_runs_it(condition, file, is_skipped):
    expectations = table_of(entries(f"{condition}, tests: {file}")).under(CPU)
    assert expectations.skips_file(file) is is_skipped


def test_such_a_file_answers_for_its_own_crash(cli):
    write("skiplists/t.yaml", entries(f"unless: {{backend: gloo}}, tests: {SPAWN}"))
    assert cli("report", store_run("run", {SPAWN: "crash", "a.py::t": "passed"})).status == 1


@pytest.mark.parametrize(
    ("message", "outcome", "cause"),
    [
        ("RuntimeError: Exited with -11", "crash", "crash (SIGSEGV) in a rank"),
        ("RuntimeError: Exited with 0", "crash", "crash (exit status 0) in a rank"),
        ("RuntimeError: Process timed out after 120.1s", "timeout", "timeout in a rank"),
        ("RuntimeError: Process timed out out after 120.1s", "timeout", "timeout in a rank"),
        (
            "RuntimeError: Exception in worker process:\nTraceback\nKeyError: 1",
            "failed",
            "KeyError: 1",
        ),
    ],
)
def test_what_newer_pytorch_says_of_the_ranks_of_a_continuous_test(message, outcome, cause):
    attempt = attempt_from([Incident(IncidentKind.FAILURE, message)], 0)
    assert attempt.outcome.value == outcome
    assert headline(attempt.message) == cause


def test_a_twin_is_a_test_of_its_own(cli):
    name = "a.py::T::test_f_<function op at 0x>"
    store_run("run", {name: "failed:boom", f"{name}[#2]": "passed", f"{name}[#3]": "failed:bang"})
    cli("add", "run", "--write")
    assert cli("report", "run").last_line == "PASS: 1 passed"
