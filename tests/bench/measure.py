import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass

from tests.bench import reaper
from tests.support import environment

TORCHGATE = [sys.executable, "-m", "runner"]


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    against: str
    result: str
    target: str
    met: bool


def run(command, cwd, expected=0, **variables):
    """Run a command, and return its peak memory in bytes. `expected=None` allows any status."""
    variables = environment(PYTHONDONTWRITEBYTECODE="", **variables)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=cwd, env=variables, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert expected in (None, process.returncode), (
        f"{command} gave exit status {process.returncode}"
    )
    return usage.ru_maxrss * 1024


def timed(command, cwd, **variables):
    """The seconds and the CPU seconds of a command. Idle threads sleep, so that their spinning does
    not count as CPU time."""
    passive = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0"}
    variables = environment(PYTHONDONTWRITEBYTECODE="", **passive, **variables)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-I", reaper.__file__, *command]
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, env=variables, **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def medians(repeat, *functions):
    """The median seconds of each function. They take turns, so that drift affects all alike."""
    times = [[] for _ in functions]
    for _ in range(repeat):
        for function, seconds in zip(functions, times, strict=True):
            start = time.perf_counter()
            function()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in times]
