"""What programs call and what users have stored, as released at ef7a72d (`v1`),
46681dd (`0.2`) and 1c3dc43 (`0.3`), still works.
"""

import contextlib
import inspect
import json
import re
import shutil
import sqlite3
from pathlib import Path

import pytest

from runner.cli import main
from runner.cli.parser import parse
from runner.sessions import add_sessions
from runner.store.folder import read_runs
from runner.store.plans import read_plan
from tests.support import RESOURCES, Folder, store_run

V1, V02, V03 = (RESOURCES / "formats" / name for name in ("v1", "0.2", "0.3"))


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


@pytest.mark.parametrize(
    ("name", "last_line"),
    [
        ("stopped", "INCOMPLETE: 1 missing, 1 problem"),
        ("rerun", "PASS: 4 passed, 1 recovered"),
        ("lost", "FAIL: 1 regression, 1 problem"),
    ],
)
def test_a_run_folder_of_0_2_keeps_its_verdict(cli, name, last_line):
    assert cli("report", V02 / name, "--skiplists", V02 / "skiplists").last_line == last_line
    stored, now = Folder(V02 / name), Folder("test-results")
    assert now.all() == stored.all()
    assert [r["attempts"] for r in now.results] == [r["attempts"] for r in stored.results]
    assert now.report["vanished"] == stored.report["vanished"]


def test_a_loss_that_0_2_found_can_be_accepted(cli):
    shutil.copytree(V02 / "skiplists", "skiplists", dirs_exist_ok=True)
    assert "test_green.py ran 2 tests" in cli("add", V02 / "lost", "--write").out
    assert cli("report", V02 / "lost").status == 3
    cli("add", V02 / "lost", "--losses", "--write")
    assert cli("report", V02 / "lost").status == 0


def test_the_table_and_the_plan_of_0_2(cli):
    checked = cli("check", "--skiplists", V02 / "skiplists")
    assert checked.last_line.startswith("3 test lines in 3 entries: 0 errors")
    plan = read_plan(V02 / "plan.json")
    assert plan.families == [{"platform": "cpu", "blas": "mkl"}]
    assert [len(shard) for shard in plan.suites["nightly"]] == [1, 1]


def test_the_history_of_0_2_opens_whole_and_takes_new_nights(cli):
    with contextlib.closing(sqlite3.connect("history.db")) as connection:
        connection.executescript((V02 / "history.sql").read_text())
    stored = json.loads((V02 / "overview.json").read_text())
    now = json.loads(cli("history", "show", "--format", "json").out)
    for part, fields in (("nights", "time ran failed listed"), ("broke", "id since failures runs")):
        values = [
            [[row[f] for f in fields.split()] for row in each[part]] for each in (stored, now)
        ]
        assert values[0] == values[1] != []
    assert cli("history", "add", V02 / "rerun").status == 0
    assert len(json.loads(cli("history", "show", "--format", "json").out)["nights"]) == 4


def test_a_run_whose_problem_0_2_stored_as_a_sentence_is_recognised(cli):
    with contextlib.closing(sqlite3.connect("history.db")) as connection:
        connection.executescript((V02 / "history.sql").read_text())
        connection.execute("""UPDATE runs SET info = json_set(info, '$.problems', json('["x"]'))""")
        connection.commit()
    assert cli("history", "add", V02 / "lost", V02 / "stopped", V02 / "rerun").status == 0


@pytest.fixture
def release_0_3(cli):
    """A team that accepted a loss after the night `first`, and not the loss of `lost`."""
    shutil.copytree(V03 / "skiplists", "skiplists", dirs_exist_ok=True)
    with contextlib.closing(sqlite3.connect("history.db")) as connection:
        connection.executescript((V03 / "history.sql").read_text())


@pytest.mark.parametrize(
    ("name", "last_line"),
    [
        ("first", "PASS: 15 passed"),
        ("lost", "FAIL: 1 regression, 1 problem"),
        ("stopped", "INCOMPLETE: 1 missing, 1 problem"),
        ("merged", "PASS: 12 passed"),
    ],
)
def test_a_run_folder_of_0_3_keeps_its_verdict(cli, release_0_3, name, last_line):
    assert cli("report", V03 / name).last_line == last_line
    stored, now = Folder(V03 / name), Folder("test-results")
    assert now.all() == stored.all()
    assert [r["attempts"] for r in now.results] == [r["attempts"] for r in stored.results]
    for test, stored_test in zip(now.report["vanished"], stored.report["vanished"], strict=True):
        assert test.items() >= stored_test.items()
    assert changes_in(now) == changes_in(stored)
    assert cli("report", "test-results", "--out", "again").last_line == last_line


def changes_in(folder):
    return [finding["change"] for finding in folder.report["findings"]]


def test_the_table_and_the_plan_of_0_3(cli, release_0_3):
    assert cli("check").last_line.startswith("4 test lines in 4 entries: 0 errors")
    assert cli("report", V03 / "merged", "--plan", V03 / "plan.json").status == 0


def tonight(name, green_tests):
    """A night of today's release, on the family of the stored ones."""
    [run] = read_runs(V03 / "first")
    results = {record.id: record.attempts for record in run.records if not record.id.is_file}
    for number in range(green_tests, 12):
        del results[f"test_green.py::test_{number}"]
    return store_run(name, results, run.info.facts, started=run.info.start + 86400)


@pytest.mark.parametrize("past", [["--baseline", V03 / "first"], ["--history", "history.db"]])
def test_a_loss_that_0_3_accepted_stays_accepted(cli, release_0_3, past):
    assert cli("report", tonight("same", 9), *past).last_line == "PASS: 12 passed"
    cli("add", V03 / "first", "same", "--write")
    assert cli("report", "same", *past).last_line == "PASS: 12 passed"
    assert cli("report", tonight("fewer", 2), *past).status == 3


def test_add_upgrades_the_counts_of_0_3_in_place(cli, release_0_3):
    [counts] = Path("skiplists/counts").iterdir()
    before = counts.read_text()
    cli("add", tonight("same", 9), "--write")
    upgraded = before.replace("version: 1", "version: 2")
    assert counts.read_text() == upgraded.replace("py: 5", "py: {ran: 4, skipped: 1}")


def test_a_loss_that_0_3_found_outlasts_plain_add(cli, release_0_3):
    cli("add", V03 / "lost", "--write")
    assert cli("report", V03 / "lost").last_line == "INCOMPLETE: 1 problem"
    cli("add", V03 / "lost", "--losses", "--write")
    assert cli("report", V03 / "lost").status == 0


def test_the_history_of_0_3_opens_whole_and_takes_new_nights(cli, release_0_3):
    before = Path("history.db").read_bytes()
    stored = json.loads((V03 / "overview.json").read_text())
    now = json.loads(cli("history", "show", "--format", "json").out)
    assert Path("history.db").read_bytes() == before
    for part in ("nights", "broke", "fixed", "flaky"):
        for row, stored_row in zip(now[part], stored[part], strict=True):
            assert row.items() >= stored_row.items()
    assert cli("history", "add", tonight("new", 9)).status == 0
    assert len(json.loads(cli("history", "show", "--format", "json").out)["nights"]) == 4


COMMANDS = [
    line for old in (V1, V02, V03) for line in (old / "commands.txt").read_text().splitlines()
]
VALUES = {
    "--fact": "os=linux",
    "--family": "os=linux",
    "--when": "os=linux",
    "--shard": "1/2",
    "--format": "csv",
    "--dtype": "float16",
}


@pytest.mark.parametrize("line", COMMANDS)
def test_every_command_still_takes_every_option(line):
    """Each line is `COMMAND ARGUMENTS | OPTIONS`. `+` takes several values, and `=1` one."""
    arguments, options = (part.split() for part in line.split("|"))
    names = [word for word in arguments if word.islower()]
    words = list(names)
    for argument in arguments[len(names) :]:
        words += ["a", "b"] if argument.endswith(("+", "*")) else ["a"]
    if "--run=1" in options:  # There, --baseline was a second name for --run until 0.3.
        options = [option for option in options if option != "--baseline=1"]
    for name, _, number in (option.partition("=") for option in options):
        words += [name, *[VALUES.get(name, "2")] * {"": 0, "1": 1, "+": 2}[number]]
    if names in (["history", "show"], ["check"]) and "csv" in words:
        words[words.index("csv")] = "json"
    command, _ = parse(words)
    assert command.__name__.rstrip("_") == f"runner.commands.{'.'.join(names)}"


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
