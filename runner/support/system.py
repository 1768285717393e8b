"""Every call that exists only on some operating systems. Elsewhere each does what it can."""

import contextlib
import ctypes
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from runner.support import cgroups

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent ends, even after `setsid`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def forbid_core_files() -> None:
    """Keep a crash from leaving gigabytes in the checkout. A test may raise the limit for
    itself."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def wait_reaping(child: "subprocess.Popen[bytes]") -> int:
    """Wait for `child`. Adopted orphans are reaped meanwhile: tests check that they are gone."""
    if sys.platform == "win32":
        return child.wait()
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            return os.waitstatus_to_exitcode(status)


def reap_the_dead() -> None:
    """Reap the children that have ended. In a container with no init, they would stay as
    zombies."""
    if sys.platform != "win32":
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def abort_with_stack(process: psutil.Process) -> None:
    """Have a Python process print its stacks and end, with no core dump."""
    if sys.platform == "win32":
        return
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform == "linux":
            process.rlimit(psutil.RLIMIT_CORE, (0, 0))
        process.send_signal(signal.SIGABRT)


def is_own(path: Path) -> bool:
    """Whether the user owns something in a temporary folder, which only Windows keeps apart."""
    return sys.platform == "win32" or path.lstat().st_uid == os.getuid()


def usable_cores() -> int:
    """The cores that this process may use. A container or a job has fewer than the machine."""
    if sys.platform == "linux":
        return math.ceil(min(len(os.sched_getaffinity(0)), cgroups.core_limit()))
    return os.cpu_count() or 1


def usable_memory() -> float:
    """The bytes that are free on the machine, or the limit of this process's container or job."""
    available: int = psutil.virtual_memory().available
    return min(available, cgroups.memory_limit())
