"""Failures that pytest's reports leave out or misplace: dead ranks, lost exceptions, fixtures."""

from __future__ import annotations

import _thread
import contextlib
import signal
import sys
import traceback
import unittest
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pytest

from .journal import part

_NO_FAILURES = (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception)


def parts_of(raised: Iterable[pytest.ExceptionInfo[BaseException]]) -> list[dict[str, str]]:
    """A failing part for each exception that is a failure."""
    failures = (info for info in raised if not isinstance(info.value, _NO_FAILURES))
    return [part("failure", info.exconly(), str(info.getrepr(style="native"))) for info in failures]


def unreported(item: pytest.Item) -> list[dict[str, str]]:
    """pytest has room for two exceptions of a unittest test, whose clean-ups can raise more."""
    return parts_of(getattr(item, "_excinfo", None) or ())


def fixture_scope(error: BaseException) -> str:
    """`class` or `module`, if the error comes from a fixture that several tests share."""
    if isinstance(error, _NO_FAILURES):
        return ""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        fixture = (
            frame.f_locals.get("self") if frame.f_code.co_name in ("execute", "finish") else None
        )
        if (
            type(fixture).__name__ == "FixtureDef"
            and (scope := getattr(fixture, "scope", "")) != "function"
        ):
            return "class" if scope == "class" else "module"
    return max(map(fixture_scope, _members(error)), default="")


def members_of_group(error: BaseException) -> Iterator[dict[str, str]]:
    """A part for each error of an exception group, as pytest makes when several fixtures fail."""
    for member in _members(error):
        if _members(member):
            yield from members_of_group(member)
        elif not isinstance(member, _NO_FAILURES):
            lines = traceback.format_exception(type(member), member, member.__traceback__)
            scope = fixture_scope(member) or fixture_scope(error)
            yield {**part("failure", lines[-1].strip(), "".join(lines)), "scope": scope}


def _members(error: BaseException) -> Sequence[BaseException]:
    return (
        getattr(error, "exceptions", ()) if type(error).__name__.endswith("ExceptionGroup") else ()
    )


@contextlib.contextmanager
def watching_ranks(item: pytest.Item, parts: list[dict[str, str]]) -> Iterator[None]:
    """Add a part for each rank that dies during the test.

    PyTorch looks at one rank only: with another rank dead, the test passes, or fails with an
    ordinary error about a closed connection.
    """
    case: Any = getattr(item, "instance", None)

    def look() -> None:
        for rank, process in enumerate(getattr(case, "processes", None) or ()):
            # SIGTERM is how PyTorch stops the other ranks after one has failed.
            code = getattr(process, "exitcode", None) or 0
            if code < 0 and code != -signal.SIGTERM and not _may_kill_ranks(case, item.name):
                parts.append(part("failure", f"Process {rank} ended with exit code {code}"))

    def join_and_look(*arguments: Any, **options: Any) -> Any:
        try:
            return join(*arguments, **options)
        finally:
            look()

    if hasattr(case, "_join_processes"):  # a MultiProcessTestCase forgets its ranks in tearDown
        join, case._join_processes = case._join_processes, join_and_look
    yield
    if hasattr(case, "poison_pill"):  # a MultiProcContinuousTest
        look()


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
    if not getattr(module, "is_initialized", bool)():
        return False
    try:
        getattr(module, "synchronize", bool)()  # a young backend may lack it
    except NotImplementedError:
        return False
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
