from pathlib import Path

import pytest

from runner.model.messages import headline
from runner.store.outcomes import Incident, IncidentKind, attempt_from
from tests.support import Folder, entries, write

HEX = "0123456789abcde"


def report(cases, path=f"xml/nn.test_a/nn.test_a-{HEX}0.xml", time="10:00"):
    return write(
        path, f'<testsuites><testsuite timestamp="{time}">{cases}</testsuite></testsuites>'
    )


def case(children="", attributes='classname="T" file="nn/test_a.py"'):
    return f'<testcase name="test_x" {attributes}>{children}</testcase>'


@pytest.mark.parametrize(
    ("cases", "status"),
    [
        (case(), "passed"),
        (case('<skipped type="pytest.xfail"/>'), "xfail"),
        (case("<skipped/><failure/>"), "regression"),
        (case() + case("<error/>"), "regression"),
        (case("<rerun/>"), "regression"),
        (case("<rerun/><rerun/>") + case(), "recovered"),
        (case("<failure>Unexpected success</failure>"), "xpass"),
        (case('<failure message="[XPASS(strict)] "/>'), "xpass"),
        (case('<failure message="RuntimeError: Unexpected success, please remove x"/>'), "xpass"),
        (case('<skipped message="Previous test failed, skipping x"/>'), "missing"),
    ],
)
def test_statuses(cli, cases, status):
    done = cli("report", report(cases))
    assert Folder("test-results").all() == [("nn/test_a.py::T::test_x", "", status)]
    assert done.status == {"regression": 1, "xpass": 1, "missing": 3}.get(status, 0)


@pytest.mark.parametrize("path", ["any.xml", f"nn.test_a-{HEX}0.xml"])
@pytest.mark.parametrize(
    ("attributes", "test"),
    [
        ('classname="test.nn.test_a.T"', "nn/test_a.py::T::test_x"),
        ('classname="nn.test_a"', "nn/test_a.py::test_x"),
        ('classname="test_a" file="nn.py"', "nn/test_a.py::test_x"),
        ('classname="T" file="nn/test_a.py"', "nn/test_a.py::T::test_x"),
    ],
)
def test_ids_before_and_after_pytorchs_rewrite(cli, path, attributes, test):
    cli("report", report(case("", attributes), path))
    assert Folder("test-results").results[0]["id"] == test


def test_attempts_are_in_the_order_of_their_timestamps(cli):
    report(case(), time="10:05"), report(case("<failure/>"), f"xml/nn.test_a/nn.test_a-{HEX}1.xml")
    assert cli("report", "xml").last_line == "PASS: 0 passed, 1 recovered"


@pytest.mark.parametrize("folders", [("dist-gloo-init-env", "dist-nccl-init-env"), ("dir", "dir")])
def test_one_backends_pass_never_excuses_anothers_failure(cli, folders):
    name = "distributed.test_distributed_spawn"
    for number, children in enumerate(["<failure/>", ""]):
        path = f"xml/{folders[number]}/{name}/{name}-{HEX}{number}.xml"
        report(case(children, f'classname="{name}.T"'), path, time=number)
    assert cli("report", "xml").last_line == "FAIL: 1 regression"


def test_nor_does_another_jobs(cli):
    report(case("<failure/>"), "xml/one/a.xml"), report(case(), "xml/two/a.xml", "11:00")
    assert cli("report", "xml").status == 1


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<testsuites><testsuite><testcase na",
        "<html/>",
        "<testsuites><testsuite><testcase/></testsuite></testsuites>",
        '<!DOCTYPE x [<!ENTITY a "aaa"><!ENTITY b "&a;&a;">]><testsuite>&b;</testsuite>',
    ],
)
def test_a_broken_file_is_incomplete_and_named(cli, text):
    report(case()), write("xml/broken.xml", text)
    done = cli("report", "xml")
    assert done.status == 3
    assert "xml/broken.xml" in done.out


def test_xml_of_another_kind_is_to_be_moved_away(cli):
    report(case()), write("xml/coverage.xml", "<coverage/>")
    done = cli("report", "xml")
    assert done.status == 3
    assert "it is XML, but not JUnit; move it away" in done.out


def test_a_file_over_the_limit_is_not_read(cli):
    with report(case()).open("ab") as stream:
        stream.truncate(2**30 + 1)
    assert "over the limit of 1 GiB" in cli("report", "xml").out


def test_an_empty_folder_and_a_report_of_only_skips_are_incomplete(cli):
    assert cli("report", "skiplists").status == 3
    assert cli("report", report(case("<skipped/>"))).status == 3


def test_error_matches_a_cause_but_not_quoted_source(cli):
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1, in f'
    trace += "\n    quoted()\nOSError: cause"
    path = report(case(f'<failure message="Exception: Caused by sample 0">{trace}</failure>'))
    for error, status in (("cause", 0), ("quoted", 1)):
        write("skiplists/t.yaml", entries(f"expect: fail, error: {error}, tests: '*::*'"))
        assert cli("report", path).status == status


@pytest.mark.parametrize(
    ("message", "outcome", "cause"),
    [
        (
            "AssertionError: x\nExpected exit code 0 but got -11 for pid: 7",
            "crash",
            "crash (SIGSEGV) in a rank",
        ),
        (
            "Expect process 1 exit code to match Process 0 exit code of 0, but got -6",
            "crash",
            "crash (SIGABRT) in a rank",
        ),
        (
            "ProcessExitedException: process 0 terminated with signal SIGKILL",
            "crash",
            "crash (SIGKILL) in a rank",
        ),
        (
            "RuntimeError: Process 1 terminated or timed out after 300.1 seconds",
            "timeout",
            "timeout in a rank",
        ),
        (
            "RuntimeError: Process 0 exited with error code 10 and "
            "exception:\nTraceback\nKeyError: 1",
            "failed",
            "KeyError: 1",
        ),
        ("Failed: Timeout >60.0s", "timeout", "timeout (ended by pytest-timeout)"),
        (
            "Failed: Timeout (>60.0s) from pytest-timeout.",
            "timeout",
            "timeout (ended by pytest-timeout)",
        ),
        ("Failed: Timeout was not raised", "failed", "Failed: Timeout was not raised"),
        (
            "AssertionError: Expected 0 but got -11",
            "failed",
            "AssertionError: Expected 0 but got -11",
        ),
    ],
)
def test_what_a_failure_says_of_crashes_and_hangs(message, outcome, cause):
    attempt = attempt_from([Incident(IncidentKind.FAILURE, message)], 0)
    assert attempt.outcome.value == outcome
    assert headline(attempt.message) == cause


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (
            "failed on setup with &quot;worker 'gw3' crashed while running 'x.py::test_x'&quot;",
            "crash (its pytest-xdist worker died)",
        ),
        ("nn/test_a.py:7: running the test CRASHED with signal 11", "crash (SIGSEGV)"),
    ],
)
def test_the_death_of_a_worker_is_a_crash(cli, said, cause):
    report(case(f'<error message="{said}"/>'))
    assert cli("add", "xml", "--write").status == 0
    assert "gw3" not in "".join(path.read_text() for path in Path("skiplists").glob("*.yaml"))
    for path in Path("skiplists").glob("*.yaml"):
        write(path, entries("expect: fail, tests: nn/test_a.py::test_x"))
    done = cli("report", "xml")
    assert done.status == 1
    assert cause in done.out


def test_files_with_other_names_than_pytorchs_are_never_retries(cli):
    report(case("<failure/>"), "xml/gfx942.xml"), report(case(), "xml/gfx90a.xml", "11:00")
    assert cli("report", "xml").status == 1


def test_failures_that_no_case_shows_are_a_problem(cli):
    path = write("a.xml", f'<testsuite failures="2">{case()}</testsuite>')
    assert "counts failures that none of its test cases has" in cli("report", path).out


def test_our_own_junit_reads_back(cli):
    cli("report", report(case()))
    write("copy.xml", Path("test-results/junit.xml").read_text())
    cli("report", "copy.xml", "--out", "again")
    assert Folder("again").all() == Folder("test-results").all()


def test_a_file_beside_an_old_merged_report_is_not_overlooked(cli):
    cli("report", report(case(), "test-results/one/a.xml"))
    report(case("<failure/>"), "test-results/new.xml")
    assert cli("report", "test-results").status == 1


@pytest.mark.parametrize("name", ["nn.test_a-2.xml", "retry.xml", "nn.test_a/other.xml"])
def test_a_retry_needs_no_hex_digits(cli, name):
    report(case("<failure/>")), report(case(), f"xml/{name}", "10:05")
    assert cli("report", "xml").last_line == "PASS: 0 passed, 1 recovered"


def test_a_class_fixtures_error_from_unittest_can_be_listed(cli):
    error = (
        '<testcase classname="" name="tearDownClass (__main__.T)"><error message="x"/></testcase>'
    )
    report(error, "xml/python-unittest/nn.test_a/TEST-T.xml")
    assert cli("report", "xml").status == 1
    assert Folder("test-results").results[0]["id"] == "nn/test_a.py::T::tearDownClass"
    cli("add", "xml", "--write")
    assert cli("report", "xml").status == 0


def test_ids_are_relative_to_a_suites_root(cli):
    write(
        "skiplists/suites.yaml",
        "version: 1\nsuites: {x: {root: '{pytorch}/third_party/v/test/xpu'}}",
    )
    cli("report", report(case("", 'classname="third_party.v.test.xpu.test_nn_xpu.T"'), "a.xml"))
    assert Folder("test-results").results[0]["id"] == "test_nn_xpu.py::T::test_x"


def test_so_are_those_of_a_baseline(cli):
    write("skiplists/suites.yaml", "version: 1\nsuites: {x: {root: '{pytorch}/v/test/xpu'}}")
    path = report(case("", 'classname="v.test.xpu.test_nn_xpu.T"'), "a.xml")
    assert cli("report", path, "--baseline", path).last_line == "PASS: 1 passed"


def test_a_suggested_command_keeps_the_facts(cli):
    path = report(case("<failure/>"))
    done = cli("report", path, "--fact", "platform=rocm")
    assert f"torchgate add {path.as_posix()} --fact platform=rocm --write" in done.out


def test_one_jobs_skip_does_not_hide_anothers_pass(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: nn/test_a.py::T::test_x"))
    report(case(), "xml/gfx90a.xml")
    report(case("<skipped/>"), "xml/gfx942.xml")
    cli("report", "xml")
    assert Folder("test-results").status("test_x") == "xpass"
