"""Failures that pytest's reports leave out or misplace: lost exceptions, and those of fixtures."""

from __future__ import annotations

import _thread
import re
import signal
import traceback
import unittest
from collections.abc import Iterable, Iterator, Sequence

import pytest

from .journal import incident

_NO_FAILURES = (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception)
_UNEXPECTED_SUCCESS = re.compile(r"Unexpected success|\[XPASS\(strict\)\]")


def incidents_of(raised: Iterable[pytest.ExceptionInfo[BaseException]]) -> list[dict[str, str]]:
    """A failing incident for each exception that is a failure."""
    failures = (info for info in raised if not isinstance(info.value, _NO_FAILURES))
    return [
        incident("failure", info.exconly(), str(info.getrepr(style="native"))) for info in failures
    ]


def unreported(item: pytest.Item) -> list[dict[str, str]]:
    """The exceptions that pytest has not reported. It reports at most two of a unittest test, whose
    clean-ups can raise more."""
    return incidents_of(getattr(item, "_excinfo", None) or ())


def has_failed(incidents: Iterable[dict[str, str]]) -> bool:
    return any(incident["kind"] not in ("skipped", "xfail") for incident in incidents)


def has_own_failure(incidents: Iterable[dict[str, str]]) -> bool:
    """Whether a test has raised an error, expected or not. An unexpected success is no error."""
    return any(
        incident["kind"] != "skipped" and not _UNEXPECTED_SUCCESS.search(incident["message"][:100])
        for incident in incidents
    )


def fixture_scope(error: BaseException) -> str:
    """`class` or `module`, if the error comes from a fixture that several tests share."""
    if isinstance(error, _NO_FAILURES):
        return ""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        # pytest sets a fixture up in `FixtureDef.execute`, and tears it down in `finish`.
        if frame.f_code.co_name not in ("execute", "finish"):
            continue
        fixture = frame.f_locals.get("self")
        if type(fixture).__name__ != "FixtureDef":
            continue
        scope = getattr(fixture, "scope", "")
        if scope != "function":
            return "class" if scope == "class" else "module"
    return max(map(fixture_scope, _members(error)), default="")


def members_of_group(error: BaseException) -> Iterator[dict[str, str]]:
    """An incident for each error of the group that pytest raises when several fixtures fail."""
    for member in _members(error):
        if _members(member):
            yield from members_of_group(member)
        elif not isinstance(member, _NO_FAILURES):
            lines = traceback.format_exception(type(member), member, member.__traceback__)
            scope = fixture_scope(member) or fixture_scope(error)
            yield {**incident("failure", lines[-1].strip(), "".join(lines)), "scope": scope}


def _members(error: BaseException) -> Sequence[BaseException]:
    is_group = type(error).__name__.endswith("ExceptionGroup")
    return getattr(error, "exceptions", ()) if is_group else ()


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
