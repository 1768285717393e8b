"""What Windows and Slurm do differently, as far as Linux can show it."""

import os
import sys
from pathlib import Path, PureWindowsPath

import psutil
import pytest

from runner.commands.run.shard_option import parse_shard
from runner.drivers.log import Log
from runner.store.outcomes import exit_name
from runner.support import processes, shell
from runner.support.processes import Child, Command
from tests.support import store_run, wait_until, write


def test_a_launcher_is_not_taken_for_the_command(tmp_path):
    launcher = write(tmp_path / "python", f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?')
    launcher.chmod(0o755)
    code = "import os, time; open(f'pid-{os.getpid()}', 'w'); time.sleep(60)"
    command = Command([str(launcher), "-c", code], tmp_path, os.environ)
    with Path(os.devnull).open("wb") as output, Child(command, output) as child:
        wait_until(lambda: list(tmp_path.glob("pid-*")))
        assert [(tmp_path / f"pid-{process.pid}").exists() for process in child.tree()] == [True]


def test_an_access_violation_keeps_its_name_and_its_stack(tmp_path):
    assert processes.exit_code(0xC0000005) == 0xC0000005 - 2**32
    assert exit_name(0xC0000005) == "exit status 0xC0000005"
    banner = "Windows fatal exception: access violation"
    path = write(tmp_path / "log", f"earlier\n{banner}\n" + "  File x\n" * 30)
    assert Log(path).last_words(0, path.stat().st_size)[0].startswith(banner)


def test_psutil_may_raise_a_plain_os_error(monkeypatch):
    def refuse(_):
        raise OSError(87, "The parameter is incorrect")

    for name in ("status", "kill"):
        monkeypatch.setattr(psutil.Process, name, refuse)
    processes.kill([psutil.Process()])
    assert not processes.is_running(psutil.Process())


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
