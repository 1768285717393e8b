"""Nothing old stands in for something new."""

import os
from pathlib import Path

import pytest

from runner.execution.resumption import Resumption
from runner.model.build import Build
from runner.model.runs import CommandInfo
from runner.store import folder as run_folder
from tests.support import CPU, Folder, interrupt, store_run, write

GREEN, RED, OWING = ({"a.py::test_a": outcome} for outcome in ("passed", "failed:boom", ""))
TONIGHT, LAST_NIGHT = CommandInfo(2000, ("a", "b")), CommandInfo(1000, ("a", "b"))


def taken_up(*names):
    resumption, folders = Resumption(), [Path(name) for name in names]
    return [f.name for f in folders if resumption.start_in(f, folders, resume=True).resumes]


@pytest.mark.usefixtures("cli")
class TestResume:
    def test_a_finished_command_starts_anew_whatever_its_verdict(self):
        store_run("a", GREEN, command=TONIGHT)
        store_run("b", RED, command=TONIGHT)
        assert taken_up("a", "b") == []

    @pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
    def test_a_test_with_no_result_keeps_the_whole_command_open(self, names):
        store_run("a", GREEN, command=TONIGHT)
        store_run("b", OWING, command=TONIGHT)
        assert taken_up(*names) == list(names)

    def test_a_suite_that_the_command_never_reached_starts_anew(self):
        store_run("a", GREEN, command=TONIGHT)
        store_run("b", GREEN, command=LAST_NIGHT)
        assert taken_up("a", "b") == ["a"]

    @pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
    def test_last_nights_suite_starts_anew_after_a_kill_in_an_earlier_one(self, names):
        interrupt(store_run("a", GREEN, command=TONIGHT))
        store_run("b", GREEN, command=LAST_NIGHT)
        assert taken_up(*names) == ["a"]

    def test_only_the_suites_that_are_named_now_are_owed(self):
        store_run("a", GREEN, command=TONIGHT)
        interrupt(store_run("b", GREEN, command=TONIGHT))
        assert taken_up("a") == []

    def test_a_later_command_may_finish_the_rest(self):
        store_run("a", GREEN, command=TONIGHT)
        store_run("b", GREEN, command=CommandInfo(3000, ("b",)))
        assert taken_up("a", "b") == []

    def test_a_whole_run_does_not_wait_for_another_commands_run(self):
        store_run("a", GREEN, command=CommandInfo(3000, ("a",)))
        interrupt(store_run("b", GREEN, command=CommandInfo(2000, ("b",))))
        assert taken_up("a", "b") == ["b"]

    def test_a_later_session_sees_the_folders_as_the_first_one_did(self):
        folders = [store_run("a", OWING, command=TONIGHT), store_run("b", GREEN, command=TONIGHT)]
        resumption = Resumption()
        start = resumption.start_in(folders[0], folders, resume=True)
        store_run("a", GREEN, command=start.command)
        assert resumption.start_in(folders[1], folders, resume=True).resumes


def two_suites(old, new):
    slow = CPU.updated({"suite": "slow"})
    store_run("test-results/slow", RED, slow, started=1000, **old)
    store_run("test-results/default", GREEN, started=2000, **new)


def with_kernels(checksum):
    return {"software": Build(code={"kernels.py": checksum}, modules=("kernels.py",))}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"build": "2.12.0 (a)"}, {"build": "2.12.0 (b)"}),
        ({"software": Build({"vpu": "1"})}, {"software": Build({"vpu": "2"})}),
        (with_kernels("1"), with_kernels("2")),
        ({"label": "llvm-a1"}, {"label": "llvm-b2"}),
    ],
)
def test_a_suite_that_is_left_from_an_older_build_is_not_todays(cli, old, new):
    two_suites(old, new)
    assert "has another" in cli("report", "test-results", "--out", "merged").out
    done = cli("add", "test-results")
    assert "test-results/slow is left out" in done.err
    assert "test_a" not in done.out
    assert "test_a" in cli("add", "test-results/slow").out


@pytest.mark.parametrize("own", [{"has_root": True}, {"environment": {"PYTHONPATH": "/lib"}}])
def test_a_suite_may_have_code_of_its_own(cli, own):
    two_suites({**with_kernels("1"), **own}, with_kernels("2"))
    cli("report", "test-results", "--out", "merged")
    assert Folder("merged").report["problems"] == []
    assert "left out" not in cli("add", "test-results").err


def test_removing_a_run_spares_other_peoples_files(cli):
    folder = store_run("default-rerun", RED)
    write(folder / "notes.txt", "mine")
    run_folder.remove(folder)
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]


def test_huge_results_are_refused_unread(cli):
    os.truncate(store_run("run", GREEN) / "results.jsonl", 2**31)
    done = cli("report", "run")
    assert done.status == 3
    assert "run/results.jsonl is over the limit of 1 GiB" in done.out


def test_results_that_do_not_fit_into_memory_are_named(cli, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    store_run("run", GREEN)
    monkeypatch.setattr("runner.store.results_file._record", exhausted)
    assert "run/results.jsonl does not fit into memory" in cli("report", "run").out
