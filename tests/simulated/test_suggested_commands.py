"""Each suggested command works when it is pasted, and does only what its label says."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from runner.model.runs import Shard
from tests.support import (
    GFX942,
    ROOT,
    Done,
    Folder,
    entries,
    environment,
    make_fake,
    store_run,
    torchgate,
    write,
)

TABLE = "our table"
OPTIONS = ("--skiplists", TABLE, "--fact", "arch=gfx950")
SHARDS = ("last night/shard 1", "last night/shard 2")
HEALTHY = {
    "a.py::test_breaks": "passed",
    "a.py::test_unexpected_and_breaks": "passed",
    "a.py::test_unexpected": "expected_failure",
    "a.py::test_flakes": "passed",
    "a.py::test_fixed": "failed:known",
    "a.py::test_unfinished": "passed",
}
BROKEN = {
    "a.py::test_breaks": "failed:wrong result",
    "a.py::test_unexpected_and_breaks": "failed:wrong shape",
    "a.py::test_unexpected": "unexpected_success",
    "a.py::test_flakes": "failed:too slow,passed",
    "a.py::test_fixed": "passed",
    "a.py::test_unfinished": "",
}
RED = {
    "test_breaks": "regression",
    "test_unexpected_and_breaks": "regression",
    "test_unexpected": "xpass",
    "test_flakes": "recovered",
    "test_fixed": "xpass",
    "test_unfinished": "missing",
    "b.py": "lost",
}
SETTLED_BY = {
    "accept:": {"test_breaks", "test_unexpected_and_breaks"},
    "as flaky:": {"test_flakes"},
    "list it as `expect: pass`:": {"test_unexpected"},
    "accept them:": {"b.py"},
    "see the edit:": set(),
}


def store_night(folders, results, tests_of_b, started):
    store_run(folders[0], results, GFX942, shard=Shard(1, 2), started=started)
    of_b = {f"b.py::test_{number}": "passed" for number in range(tests_of_b)}
    store_run(folders[1], of_b, GFX942, shard=Shard(2, 2), started=started)


@pytest.fixture
def red_night(cli):
    write(f"{TABLE}/t.yaml", entries("expect: fail, tests: a.py::test_fixed"))
    store_night(("before/1", "before/2"), HEALTHY, tests_of_b=20, started=1000)
    assert cli("add", "before", *OPTIONS, "--write").status == 0
    assert cli("history", "add", "before", "--history", "our history.db", *OPTIONS).status == 0
    store_night(SHARDS, BROKEN, tests_of_b=2, started=90_000)
    store_run("last night/not given", {"c.py::test_other": "failed:elsewhere"}, GFX942)
    return ("report", *SHARDS, *OPTIONS, "--history", "our history.db", "--strict")


def findings(cli, report):
    """What is still wrong, by the last part of each id."""
    cli(*report, "--out", "again")
    folder = Folder("again")
    wrong = {row["id"].rpartition("::")[2]: row["status"] for row in folder.report["findings"]}
    if any("b.py ran 20 tests" in problem for problem in folder.report["problems"]):
        wrong["b.py"] = "lost"
    return wrong


def command_after(label, output):
    [command] = re.findall(rf"{re.escape(label)} +(.*)", output)
    return command


def table_text():
    return "".join(path.read_text() for path in sorted(Path(TABLE).rglob("*.*")))


def paste(command):
    done = subprocess.run(
        ["sh", "-c", command], env=environment(), capture_output=True, text=True, check=False
    )
    return Done(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize("label", SETTLED_BY)
def test_a_command_settles_its_own_findings_and_no_other(cli, red_night, label):
    assert findings(cli, red_night) == RED
    command = command_after(label, cli(*red_night).out)
    assert command in Path("test-results/summary.md").read_text()
    assert cli(*shlex.split(command)[1:]).status == 0
    assert set(RED) - set(findings(cli, red_night)) == SETTLED_BY[label]
    assert "c.py" not in table_text()


def test_no_command_of_the_report_is_left_untried(cli, red_night):
    for line in cli(*red_night).out.splitlines():
        if "torchgate " in line:
            assert any(label in line for label in (*SETTLED_BY, "reproduce:")), line


@pytest.mark.slow
def test_under_nox_the_commands_work_one_after_another(cli, red_night):
    shutil.copy(ROOT / "docs/examples/noxfile.py", "noxfile.py")
    output = torchgate(".", "-s", "report", "--", *red_night[1:], module="nox").out
    left = set(RED)
    for label, settled in SETTLED_BY.items():
        command = command_after(label, output)
        assert " -m nox -s " in command
        assert paste(command).status == 0
        left -= settled
        assert set(findings(cli, red_night)) == left


def junit(path, *cases):
    body = "".join(
        f'<testcase file="test_green.py" classname="test_green" name="{name}">{inside}</testcase>'
        for name, inside in cases
    )
    return write(path, f"<testsuites><testsuite>{body}</testsuite></testsuites>")


@pytest.mark.parametrize("given", [["x y/tonight.xml"], ["x y/tonight.xml", "x y/more.xml"]])
def test_of_a_folder_of_junit_only_the_given_files_are_taken(cli, monkeypatch, given):
    junit("x y/tonight.xml", ("test_a", '<failure message="wrong"/>'))
    junit("x y/more.xml", ("test_c", ""))
    junit("x y/old.xml", ("test_b", '<failure message="long fixed"/>'), ("test_a", ""))
    output = cli("report", *given, "--fact", "platform=cpu").out
    assert cli(*shlex.split(command_after("accept:", output))[1:]).status == 0
    table = Path("skiplists/cpu-failures.yaml").read_text()
    assert "test_a" in table
    assert "test_b" not in table

    Path("machine").mkdir()
    fake = make_fake(Path("machine").absolute())
    monkeypatch.setenv("PYTHONPATH", fake.variables["PYTHONPATH"])
    repro = shlex.split(command_after("reproduce:", output))[1:]
    assert repro[1] != "x y"
    assert "test_green.py::test_a" in cli(*repro, *fake.target, "--print").out


@pytest.mark.slow
def test_a_later_report_suggests_the_repro_that_the_run_did(fake):
    fake.add_tests("test_red.py", "def test_x(): assert False")
    ran = fake.run("run", "default", "--retries", 0, "--out", "a b")
    command = command_after("reproduce:", ran.out)
    assert command_after("reproduce:", fake.torchgate("report", "a b").out) == command
    done = fake.torchgate(*shlex.split(command)[1:])
    assert done.last_line == "FAIL: 1 of 1 attempt failed (100%)"


def test_an_artifact_cannot_suggest_a_program_of_its_own(cli):
    write("artifacts/python", "")
    write("artifacts/pytorch/test/run_test.py", "")
    target = {"--python": "artifacts/python", "--pytorch": "artifacts/pytorch"}
    store_run("artifacts/run", {"a.py::test_a": "failed"}, target=target)
    command = command_after("reproduce:", cli("report", "artifacts").out)
    assert command == "torchgate repro artifacts/run a.py::test_a"
