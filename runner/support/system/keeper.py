"""The keeper: on Linux and macOS, the program under which each command runs.

It ends the command's whole tree when the command exits or when its own standard input closes,
which the operating system sees to however torchgate ends.
"""

import contextlib
import ctypes
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time

import psutil

from runner.support.stop import SIGNALS
from runner.support.system.tree import ERRORS, SECONDS_TO_END, birth, is_running, kill

assert sys.platform != "win32"

SIGNAL_BASE = 128
"""The keeper exits with this plus the number of the signal that ended its command."""
_TAG = "TORCHGATE_PROCESS_TREE"
_PR_SET_CHILD_SUBREAPER = 36


def keep() -> None:
    """The keeper's main function. The first line of its standard input is the command."""
    _adopt_orphans()
    _forbid_core_files()
    # A signal to the whole CI job must not end the keeper before the keeper has ended the tests.
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)
    arguments, cwd, environment = json.loads(sys.stdin.buffer.readline())
    tag = os.urandom(16).hex()
    try:
        child = subprocess.Popen(
            arguments,
            cwd=cwd,
            env={**environment, _TAG: tag},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        sys.exit(f"cannot start {arguments[0]}: {error.strerror}")

    def end_with_torchgate() -> None:
        os.read(sys.stdin.fileno(), 1)
        _kill_tree(tag)
        time.sleep(SECONDS_TO_END)  # The main thread exits, unless the command cannot be killed.
        os._exit(1)

    threading.Thread(target=end_with_torchgate, daemon=True).start()
    status = _wait_reaping(child.pid)
    _kill_tree(tag)
    _reap_all()
    os._exit(SIGNAL_BASE - status if status < 0 else status)


def _adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent ends, even after `setsid`."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _forbid_core_files() -> None:
    """Keep a crash from leaving gigabytes in the checkout. A test may raise the limit for
    itself."""

    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


def _wait_reaping(child: int) -> int:
    """Wait for `child`. Adopted orphans are reaped meanwhile: tests check that they are gone."""
    while True:
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)


def _kill_tree(tag: str) -> None:
    give_up = time.monotonic() + SECONDS_TO_END
    while (left := _members(tag)) and time.monotonic() < give_up:
        kill(left)
        time.sleep(0.01)


def _reap_all() -> None:
    """A killed process looks dead while its last thread still holds its memory and its device."""
    give_up = time.monotonic() + SECONDS_TO_END
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < give_up:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.002)


def _members(tag: str) -> list[psutil.Process]:
    """The keeper's descendants. Where orphans are not adopted, the tag in their environment shows
    them."""
    members = set(psutil.Process().children(recursive=True))
    for process in psutil.process_iter():
        with contextlib.suppress(*ERRORS):
            if process.environ().get(_TAG) == tag:
                members.add(process)
    # Parents go first, or they would report the deaths of their children.
    return sorted(filter(is_running, members), key=birth)
