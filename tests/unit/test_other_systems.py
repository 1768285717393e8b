"""What Windows and Slurm do differently, as far as Linux can show it."""

import sys
from pathlib import Path, PureWindowsPath

import psutil
import pytest

from runner.attempts.lacks import lack_of
from runner.drivers.log import Log
from runner.model.records import Attempt, Interference, Outcome
from runner.scheduling.shard_option import parse_shard
from runner.store.exit_statuses import exit_name
from runner.store.outcomes import Incident, IncidentKind, attempt_from
from runner.support import shell
from runner.support.system.tree import is_running, kill
from tests.support import store_run, write


def test_an_access_violation_keeps_its_name_and_its_stack(tmp_path):
    assert exit_name(0xC0000005) == "STATUS_ACCESS_VIOLATION, exit status 0xC0000005"
    assert exit_name(0xC0001234) == "exit status 0xC0001234"
    banner = "Windows fatal exception: access violation"
    path = write(tmp_path / "log", f"earlier\n{banner}\n" + "  File x\n" * 30)
    assert Log(path).last_words(0, path.stat().st_size)[0].startswith(banner)


@pytest.mark.parametrize(
    "message",
    [
        "AssertionError: Expect process 1 exit code to match Process 0 exit code of 0, but got {}",
        "ProcessExitedException: process 1 terminated with exit code {}",
        "Process 1 ended with exit code {}",
    ],
)
def test_a_rank_that_dies_on_windows_has_crashed(message):
    attempt = attempt_from([Incident(IncidentKind.FAILURE, message.format(0xC0000005))], 1)
    assert attempt.outcome is Outcome.CRASH
    assert attempt.message.startswith("crash (STATUS_ACCESS_VIOLATION")


@pytest.mark.parametrize(
    "message",
    [
        f"crash ({exit_name(0xC000012D)})",
        "OSError: [WinError 1455] The paging file is too small for this operation to complete",
        "RuntimeError: DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.",
    ],
)
def test_a_lack_of_memory_is_recognised_in_the_words_of_windows(message):
    lack = lack_of(Attempt(Outcome.FAILED, 1, message), is_distributed=False)
    assert lack.interference is Interference.MEMORY


def test_psutil_may_raise_a_plain_os_error(monkeypatch):
    def refuse(_):
        raise OSError(87, "The parameter is incorrect")

    for name in ("status", "kill"):
        monkeypatch.setattr(psutil.Process, name, refuse)
    kill([psutil.Process()])
    assert not is_running(psutil.Process())


def test_command_lines_on_windows(monkeypatch):
    import mslex  # noqa: F401 (before the platform changes)

    monkeypatch.setattr(sys, "platform", "win32")
    assert shell.split(r'C:\bin\smi.exe "a b"') == [r"C:\bin\smi.exe", "a b"]
    assert shell.line({"A": "1"}, ["repro", "a b"]) == 'set "A=1" && repro "a b"'
    assert shell.change_folder(PureWindowsPath("D:/a b")) == r'cd /d "D:\a b"'
    setting, making = shell.temporary_folder("TEMP_DIR", ["barrier"])
    folder = setting.removeprefix('set "TEMP_DIR=').removesuffix('"')
    assert folder.startswith("%TEMP%\\")
    assert making.endswith(rf'mkdir "{folder}\barrier")')


def test_no_report_is_replaced_while_it_is_open(cli, monkeypatch):
    def as_on_windows(draft, target, replace=Path.replace):
        if any(file.path == str(target) for file in psutil.Process().open_files()):
            raise PermissionError(13, "Access denied")
        return replace(draft, target)

    if sys.platform != "win32":  # There it is so anyway, and Wine can hang in `open_files`.
        monkeypatch.setattr(Path, "replace", as_on_windows)
    store_run("run", {"a.py::test_a": "passed"})
    assert cli("report", "run").status == 0
    assert cli("report", "run").status == 0


@pytest.mark.parametrize(
    ("task", "count", "first", "last", "shard"),
    [(6, 3, 5, 7, "2/3"), (1, 1, 1, 1, "1/1"), (3, 1, 3, 3, None), (1, 2, 1, 3, None)],
)
def test_a_resubmitted_slurm_task_is_not_the_whole_array(task, count, first, last, shard):
    values = {"ID": task, "COUNT": count, "MIN": first, "MAX": last}
    variables = {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in values.items()}
    if shard:
        assert str(parse_shard("auto", variables)) == shard
    else:
        with pytest.raises(ValueError, match=r"give --shard \$SLURM_ARRAY_TASK_ID/N"):
            parse_shard("auto", variables)
