"""What PyTorch's tests leave unsaid: a rank that died, a class that gave up, a broken device."""

from __future__ import annotations

import _thread
import signal
import sys
from collections.abc import Callable
from typing import Any

import pytest


def watch_ranks(item: pytest.Item, report: Callable[[str], None]) -> None:
    """Report each rank of a `MultiProcessTestCase` that a signal ends.

    PyTorch 2.8 checks rank 0's exit code only: with another rank dead, the test passes, or fails
    with an ordinary error about a closed connection.
    """
    case = getattr(item, "instance", None)
    if case is None or not hasattr(case, "_join_processes"):
        return
    join = case._join_processes

    def join_and_look(*arguments: Any, **options: Any) -> Any:
        try:
            return join(*arguments, **options)
        finally:
            if not _may_kill_ranks(case, item.name):
                for rank, process in enumerate(getattr(case, "processes", ())):
                    # SIGTERM is how PyTorch stops the other ranks after one has failed.
                    if (process.exitcode or 0) < 0 and process.exitcode != -signal.SIGTERM:
                        report(f"Process {rank} ended with exit code {process.exitcode}")

    case._join_processes = join_and_look


def _may_kill_ranks(case: object, name: str) -> bool:
    exempt = (
        *getattr(case, "skip_return_code_checks", ()),
        *getattr(case, "special_return_code_checks", ()),
    )
    return any(getattr(function, "__name__", "") == name for function in exempt)


def class_gave_up(item: pytest.Item) -> bool:
    """After a failure, a `MultiProcContinuousTest` skips its other tests in this process."""
    return getattr(getattr(item, "cls", None), "poison_pill", False) is True


def device_is_broken(device: str) -> bool:
    """After a device-side assert, every later call in this process fails."""
    module = getattr(sys.modules.get("torch"), device, None)
    if module is None or not getattr(module, "is_initialized", lambda: False)():
        return False
    try:
        module.synchronize()
    except Exception:
        return True
    return False


def listen_for_abort() -> None:
    """Keep a sleeping thread, unknown to `threading`, that accepts SIGABRT and nothing else.

    faulthandler then prints the stacks of a hung test even if that test blocks every signal.
    """
    mask = getattr(signal, "pthread_sigmask", None)
    if mask is None:
        return
    forever = _thread.allocate_lock()
    forever.acquire()
    before = mask(signal.SIG_SETMASK, signal.valid_signals() - {signal.SIGABRT})
    _thread.start_new_thread(forever.acquire, ())
    mask(signal.SIG_SETMASK, before)
