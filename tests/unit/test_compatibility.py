"""What programs call and what users have stored, as released at ef7a72d, still works."""

import inspect
import re
import shutil
from pathlib import Path

import pytest

from runner.cli import main
from runner.cli.parser import parse
from runner.sessions import add_sessions
from runner.store.plans import read_plan
from tests.support import RESOURCES, Folder

V1 = RESOURCES / "formats" / "v1"


def test_version_1(cli):
    done = cli("report", V1 / "run", "--skiplists", V1 / "skiplists")
    assert done.last_line == "FAIL: 1 regression"
    stored, now = Folder(V1 / "run"), Folder("test-results")
    assert [r["attempts"] for r in now.results] == [r["attempts"] for r in stored.results]
    assert [r["status"] for r in now.results] == ["passed", "xfail", "deselected", "regression"]
    assert now.report["facts"] == stored.report["facts"]
    plan = read_plan(V1 / "plan.json")
    assert [[piece.part for piece in shard] for shard in plan.suites["default"]] == [[1], [2]]


def test_a_finished_run_folder_with_its_logs(cli):
    done = cli("report", V1 / "finished")
    assert done.last_line.startswith("FAIL: 1 regression, 1 recovered")
    assert Folder("test-results").results == Folder(V1 / "finished").results
    log, line = re.search(r"test_d_fails +(\S+):(\d+)", done.out).groups()
    assert "F" in Path(log).read_text().splitlines()[int(line) - 1]


def test_an_interrupted_run_folder_is_incomplete(cli):
    assert cli("report", V1 / "interrupted").status == 3


def test_what_a_run_had_lost_against_its_baseline_still_counts(cli):
    report = Path(shutil.copytree(V1 / "finished", "run"), "report.json")
    report.write_text(report.read_text().replace('"vanished": []', '"vanished": ["a.py is gone"]'))
    assert "a.py is gone" in cli("report", "run").out


VALUES = {"--fact": "os=linux", "--when": "os=linux", "--shard": "1/2", "--format": "csv"}


@pytest.mark.parametrize("line", (V1 / "commands.txt").read_text().splitlines())
def test_every_command_still_takes_every_option(line):
    """Each line is `COMMAND ARGUMENTS | OPTIONS`. `+` takes several values, and `=1` one."""
    arguments, options = (part.split() for part in line.split("|"))
    words = [arguments[0]]
    for argument in arguments[1:]:
        words += ["a", "b"] if argument.endswith(("+", "*")) else ["a"]
    if "--run=1" in options:  # There, --baseline was a second name for --run until 0.3.
        options = [option for option in options if option != "--baseline=1"]
    for name, _, number in (option.partition("=") for option in options):
        words += [name, *[VALUES.get(name, "2")] * {"": 0, "1": 1, "+": 2}[number]]
    command, _ = parse(words)
    assert command.__name__.rstrip("_") == f"runner.commands.{arguments[0]}"


def test_baseline_is_no_longer_a_second_name_for_run(cli):
    done = cli("check", "--baseline", "last-night")
    assert done.status == 2
    assert "give an earlier run with --run" in done.err


def test_the_python_entry_points(capsys):
    assert main(arguments=["--version"]) == 0
    assert capsys.readouterr().out.startswith("torchgate ")
    assert main(("no-such-command",)) == 2
    parameters = list(inspect.signature(add_sessions).parameters.values())
    assert [(p.name, p.default) for p in parameters[:2]] == [
        ("skiplists", "skiplists"),
        ("run_options", ()),
    ]
    assert all(parameter.default is not parameter.empty for parameter in parameters)
