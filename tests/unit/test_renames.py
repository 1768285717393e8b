"""Lines follow a test only from an id that is gone to an id that is new."""

from pathlib import Path
from unittest import mock

import pytest

from runner.compare import renames
from runner.compare.snapshot import Snapshot
from runner.model.ids import TestId
from runner.model.nights import Night
from runner.model.records import Record
from runner.model.runs import Run, RunInfo, RunKind, Selection
from runner.table.model import Table
from tests.support import CPU, attempts, entries, store_run, write
from tests.unit.test_add_and_prune import rules

NEW = CPU.updated({"torch": "2.13.0"})


def night(name, ids, facts=CPU, outcome="failed", **fields):
    """A run in which each of the ids fails, unless it ends in `+`."""
    results = {id_.rstrip("+"): "passed" if id_[-1] == "+" else outcome for id_ in ids.split()}
    return store_run(name, {**results, "other.py::test_other": "passed"}, facts, **fields)


def selectors():
    return [line.split()[1] for line in rules()]


@pytest.mark.parametrize(
    ("line", "before", "after", "new_line"),
    [
        ("a.py::Old::x", "a.py::Old::x", "a.py::New::x", "a.py::New::x"),
        ("a.py::Old", "a.py::Old::x a.py::Old::y", "a.py::New::x a.py::New::y", "a.py::New"),
        ("a.py::Old::x*", "a.py::Old::x1", "a.py::New::x1", "a.py::New::x*"),
        (
            "a.py::T::x",
            "a.py::T::x a.py::T::y+",
            "a.py::TCPU::x_cpu a.py::T::y+",
            "a.py::TCPU::x_cpu",
        ),
        ("a.py::x", "a.py::T::x", "a.py::TCPU::x_cpu", "a.py::x_cpu"),
        ("a.py::x", "a.py::T::x a.py::T::y+", "b.py::T::x b.py::T::y+", "b.py::x"),
        ("a.py::x", "a.py::x[1] a.py::y+", "b.py::x[1] b.py::y+", "b.py::x"),
        ("one/a.py", "one/a.py", "two/a.py", "two/a.py"),
        (
            "a.py::Old{DEVICE}::x_{device}",
            "a.py::OldCPU::x_cpu",
            "a.py::NewCPU::x_cpu",
            "a.py::New{DEVICE}::x_{device}",
        ),
        # Two classes with the same tests each find their own twin.
        ("a.py::A::x", "a.py::A::x a.py::AB::x+", "a.py::ACPU::x a.py::ABCPU::x+", "a.py::ACPU::x"),
        # One of the class's tests passes now, so the line goes only with the other.
        ("a.py::Old", "a.py::Old::x a.py::Old::y", "a.py::New::x a.py::New::y+", "a.py::New::x"),
    ],
)
@pytest.mark.parametrize("command", [["check", "--run", "old", "--run"], ["add", "old"]])
def test_a_line_follows_its_test(cli, command, line, before, after, new_line):
    write("skiplists/t.yaml", entries(f"expect: fail, tests: '{line}'"))
    night("old", before), night("new", after)
    cli(*command, "new", "--write")
    assert selectors() == [new_line]
    assert cli("report", "new").status == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a.py::Old::x a.py::Conv::x+", "a.py::Conv::x"),  # the namesake was always there
        ("a.py::Old::x a.py::Conv::y+", "a.py::Conv::x a.py::Conv::y+"),  # so was its class
        ("a.py::Old::x", "a.py::Old::x a.py::New::x"),  # the old id is not gone
        ("a.py::Old::x", "a.py::One::x a.py::Two::x"),  # either could be meant
        ("a.py::Old::x", "a.py::New::x+"),  # it works under its new name
        ("a.py::Gloo::x+", "a.py::Gloo::x"),  # the line is for a class that this machine lacks
    ],
)
def test_a_line_stays_where_no_rename_is_certain(cli, before, after):
    write("skiplists/t.yaml", entries("tests: a.py::Old::x"))
    night("old", before), night("new", after)
    cli("check", "--run", "old", "--run", "new", "--write")
    assert selectors() == ["a.py::Old::x"]


def test_a_rename_needs_runs_that_owed_both_ids(cli):
    write("skiplists/t.yaml", entries("tests: a.py::Old::x"))
    night("new", "a.py::New::x")
    assert "did you mean a.py::New::x?" in cli("check", "--run", "new", "--write").out
    night("old", "a.py::Old::x", selection=Selection(keyword="Old"))
    cli("check", "--run", "old", "--run", "new", "--write")
    assert selectors() == ["a.py::Old::x"]


def test_the_old_line_stays_for_the_older_release(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::Old::x"))
    night("runs/old", "a.py::Old::x"), night("runs/new", "a.py::New::x", NEW)
    for _ in range(2):
        cli("check", "--run", "runs/new", "--run", "runs/old", "--write")
        assert selectors() == ["a.py::New::x", "a.py::Old::x"]
    assert cli("report", "runs").status == 0
    assert "a.py::Old::x matches no test" in cli("check", "--run", "runs/new").out


def test_a_skip_follows_its_test_although_the_new_run_skipped_nothing(cli):
    write("skiplists/t.yaml", entries("tests: a.py::Old::x"))
    store_run("old", {"a.py::Old::x": (), "a.py::Old::y": "passed"})
    store_run("new", {"a.py::New::x": "crash", "a.py::New::y": "passed"})
    cli("check", "--run", "old", "--run", "new", "--write")
    assert selectors() == ["a.py::New::x"]


def test_thousands_of_namesakes_are_matched_without_trying_each_pair(monkeypatch):
    def snapshot(folder):
        tests = [TestId(f"{folder}/test_{n}.py::Test{n}::test_same") for n in range(2000)]
        records = [Record(test, "", attempts("passed")) for test in tests]
        info = RunInfo(folder, RunKind.GATE, "default", CPU)
        return Snapshot(Night([Run(info, records, Path(folder))]), Table())

    scored = mock.create_autospec(renames._Matcher._score, side_effect=renames._Matcher._score)
    monkeypatch.setattr(renames._Matcher, "_score", scored)
    assert (
        len(renames.find_renames(snapshot("old"), snapshot("new"))) == 2000 * 2
    )  # tests and files
    assert scored.call_count == 2000
