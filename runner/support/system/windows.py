"""Windows."""

import contextlib
import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import IO, Any

import psutil

from runner.support.system.tree import (
    ERRORS,
    SECONDS_TO_END,
    Command,
    ProcessTree,
    birth,
    makes_no_headway,
)

assert sys.platform == "win32"

import win32api  # noqa: E402
import win32con  # noqa: E402
import win32job  # noqa: E402

_SECONDS_FOR_A_STACK = 30


def start_tree(command: Command, output: IO[bytes]) -> ProcessTree:
    try:
        return _JobTree(command, output)
    except OSError as error:
        output.write(f"cannot start {command.arguments[0]}: {error.strerror}\n".encode())
        output.flush()
        return _NoTree()


class _JobTree:
    """The processes of a Job Object. No process can leave it, and Windows kills them all when its
    handle closes, however torchgate ends."""

    def __init__(self, command: Command, output: IO[bytes]) -> None:
        self._job = _create_job()
        self._first = subprocess.Popen(
            [_program(command), *command.arguments[1:]],
            cwd=command.cwd,
            env=command.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            # It joins the job before it can start a child. And with a hidden console of its own,
            # it shares no Ctrl+C with torchgate.
            creationflags=win32con.CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
        )
        rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
        process = win32api.OpenProcess(rights, False, self._first.pid)
        win32job.AssignProcessToJobObject(self._job, process)
        psutil.Process(self._first.pid).resume()

    def wait(self, seconds: float) -> int | None:
        try:
            status = self._first.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self.end()
        return status

    def members(self) -> list[psutil.Process]:
        members = []
        for process in self._in_the_job():
            if not _is_launcher(process):
                members.append(process)
        return members

    def orphans(self) -> list[psutil.Process]:
        processes = self._in_the_job()
        orphans = []
        for process in processes:
            with contextlib.suppress(*ERRORS):
                if process.pid != self._first.pid and process.parent() not in processes:
                    orphans.append(process)
        return orphans

    def end(self) -> None:
        """A process holds its files open until it is gone, and Windows deletes no open file."""
        processes = self._in_the_job()
        win32job.TerminateJobObject(self._job, 1)
        with contextlib.suppress(*ERRORS):
            psutil.wait_procs(processes, SECONDS_TO_END)
        self._first.poll()

    def _in_the_job(self) -> list[psutil.Process]:
        """By age, and without the programs that Windows starts to host a console."""
        pids = win32job.QueryInformationJobObject(self._job, win32job.JobObjectBasicProcessIdList)
        processes = []
        for pid in pids:
            with contextlib.suppress(*ERRORS):
                process = psutil.Process(pid)
                if process.name().lower() != "conhost.exe":
                    processes.append(process)
        return sorted(processes, key=birth)


class _NoTree:
    """A command that could not be started."""

    def wait(self, seconds: float) -> int:
        return 1

    def members(self) -> list[psutil.Process]:
        return []

    def orphans(self) -> list[psutil.Process]:
        return []

    def end(self) -> None:
        pass


def _create_job() -> Any:
    job: Any = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value]
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] = (
        win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        # Otherwise a crash may open a dialog, and wait for a click.
        | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
    )
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    return job


def _program(command: Command) -> str:
    """Windows itself would search torchgate's PATH and not the command's, and only for an .exe."""
    name = command.arguments[0]
    return shutil.which(name, path=command.environment.get("PATH")) or name


def _is_launcher(process: psutil.Process) -> bool:
    """In a virtual environment, `python.exe` only starts the real one and waits for it."""
    try:
        arguments = process.cmdline()[1:]
        return any(child.cmdline()[1:] == arguments for child in process.children())
    except ERRORS:
        return False


def print_stack(suspended: psutil.Process, log: Path) -> None:
    """No signal can make a process print its stacks here, so py-spy reads them from outside."""
    with log.open("ab") as stream:
        stream.write(f"\n{_read_stack(suspended.pid)}\n".encode(errors="backslashreplace"))


def _read_stack(pid: int) -> str:
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = ";".join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    program = shutil.which("py-spy", path=folders) or "py-spy"
    arguments = [program, "dump", "--nonblocking", "--json", "--full-filenames", f"--pid={pid}"]
    try:
        answer = subprocess.run(arguments, capture_output=True, timeout=_SECONDS_FOR_A_STACK)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"No stack of process {pid}: py-spy does not run ({error})"
    if answer.returncode:
        cause = answer.stderr.decode(errors="replace").strip().partition("\n")[0]
        return f"No stack of process {pid}: py-spy cannot read it ({cause})"
    return "\n\n".join(map(_as_faulthandler_prints, json.loads(answer.stdout)))


def _as_faulthandler_prints(thread: dict[str, Any]) -> str:
    lines = [f"Thread {thread['thread_id']:#010x} (most recent call first):"]
    for frame in thread["frames"]:
        lines.append(f'  File "{frame["filename"]}", line {frame["line"]} in {frame["name"]}')
    return "\n".join(lines)


def is_idle(pid: int) -> bool:
    """Whether a process is only waiting. Windows calls it running even then."""
    return makes_no_headway(pid, _cpu_seconds)


def _cpu_seconds(process: psutil.Process) -> float:
    """By thread, since Wine knows the total of no process but the one that asks."""
    return sum(thread.user_time + thread.system_time for thread in process.threads())
