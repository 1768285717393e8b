"""How each rank of a distributed test ended. Whatever is neither a pass nor a skip is a failure.

PyTorch's test classes look at the first rank only, or stop at the first one that skips. With
another rank dead, the test then passes, is skipped, or fails over a closed connection.
`runner.store.outcomes` recognises the messages of this module as crashes and timeouts.
"""

from __future__ import annotations

import contextlib
import math
import queue
import signal
import sys
import time
import traceback
import unittest
import weakref
from collections.abc import Iterator
from typing import Any

import pytest

from .journal import incident

Incidents = list[dict[str, str]]

_POLL_SECONDS = 0.2
# After one rank has failed, the others get this long to answer, since they may wait for it.
_GRACE_SECONDS = 3
# What the other threads of a `MultiThreadedTestCase` exit with after one of them has ended.
_TOLD_TO_STOP = "Test termination event"
_ranks_that_ran_a_test: weakref.WeakSet[Any] = weakref.WeakSet()
"""The processes of a `MultiProcContinuousTest` that have given any answer but a skip."""


@contextlib.contextmanager
def watching(item: pytest.Item, incidents: Incidents) -> Iterator[None]:
    """While a test runs, add an incident to `incidents` for each rank that ends badly."""
    case: Any = getattr(item, "instance", None)
    answers: list[_Answer] = []
    with pytest.MonkeyPatch.context() as patch:
        if hasattr(case, "_join_processes"):
            _watch_processes(case, incidents, patch)
        elif hasattr(case, "_join_threads"):
            _watch_threads(case, incidents, patch)
        elif hasattr(case, "poison_pill"):
            _watch_queues(case, answers, patch)
        yield
    if answers and (failures := _failures_among(answers)):
        incidents += failures
        type(case).poison_pill = True


def class_gave_up(item: pytest.Item) -> bool:
    """After a failure, a `MultiProcContinuousTest` skips its other tests in this process."""
    return getattr(getattr(item, "cls", None), "poison_pill", False) is True


def deaths_at_end_of_class(item: pytest.Item) -> Incidents:
    """The ranks of a `MultiProcContinuousTest` exit after its last test, and nobody asks how."""
    cls = getattr(item, "cls", None)
    if getattr(cls, "poison_pill", True) is not False:
        return []
    deaths = []
    for rank, process in enumerate(getattr(cls, "processes", ())):
        # A rank that skipped its start, as for too few GPUs, fails to destroy the process group
        # that it never made (2.13).
        has_only_skipped = process.exitcode == 1 and process not in _ranks_that_ran_a_test
        if process.exitcode and not has_only_skipped:
            deaths.append({**_death(rank, process.exitcode), "scope": "class"})
    return deaths


def _watch_processes(case: Any, incidents: Incidents, patch: pytest.MonkeyPatch) -> None:
    """Extend the check of a `MultiProcessTestCase` to all ranks.

    A class that replaces PyTorch's check expects its ranks to die, and judges them itself.
    """
    base = _first_to_define("_check_return_codes", case)
    check = base._check_return_codes

    def check_all(self: Any, *arguments: Any, **options: Any) -> None:
        expected = {None, 0, self.TEST_ERROR_EXIT_CODE, *_skip_codes()}
        try:
            check(self, *arguments, **options)
        except unittest.SkipTest:
            raise
        except Exception:
            expected.add(-signal.SIGTERM)  # PyTorch stops the other ranks after a failure.
            incidents.extend(_unread_errors(self))
            raise
        finally:
            if not _may_exit_with_any_code(self, arguments):
                for rank, process in enumerate(self.processes):
                    if (code := process.exitcode) not in expected:
                        incidents.append(_death(rank, code))

    patch.setattr(base, "_check_return_codes", check_all)


def _unread_errors(case: Any) -> Iterator[dict[str, str]]:
    """The errors of the ranks that had failed too, and that PyTorch stopped before they exited."""
    if case.TEST_ERROR_EXIT_CODE not in [process.exitcode for process in case.processes]:
        return  # After a timeout, a pipe may hold a rank's stack.
    for rank, process in enumerate(case.processes):
        pipe = case.pid_to_pipe.get(process.pid)
        with contextlib.suppress(EOFError, OSError):
            if pipe is not None and pipe.poll():
                yield incident("failure", f"Process {rank} exited with exception:\n{pipe.recv()}")


def _may_exit_with_any_code(case: Any, arguments: tuple[Any, ...]) -> bool:
    """PyTorch passes the test's function to its check, and has two lists of exceptions."""
    unchecked = getattr(case, "skip_return_code_checks", ())
    special = getattr(case, "special_return_code_checks", ())
    return any(function in arguments for function in (*unchecked, *special))


def _watch_threads(case: Any, incidents: Incidents, patch: pytest.MonkeyPatch) -> None:
    """A `MultiThreadedTestCase` overlooks a rank that calls `sys.exit(1)` or `pytest.fail`."""
    base = _first_to_define("_check_return_codes", case)
    check = vars(base)["_check_return_codes"].__func__

    def check_all(cls: type, failed_ranks: list[Any], *arguments: Any) -> None:
        for rank, (_, error, _) in failed_ranks:
            is_overlooked = not (isinstance(error, Exception) or _is_skip(error))
            code = error.code if isinstance(error, SystemExit) else 1
            if is_overlooked and code and not str(code).startswith(_TOLD_TO_STOP):
                incidents.append(_raised(rank, error))
        check(cls, failed_ranks, *arguments)

    patch.setattr(base, "_check_return_codes", classmethod(check_all))


class _Answer:
    """Stands in for the queue on which a rank of a `MultiProcContinuousTest` reports its result."""

    def __init__(self, real: Any, process: Any) -> None:
        self._queue, self.process = real, process
        self.was_awaited = False
        self.result: object = None
        """The test's id for a pass, or else an exception. None if the rank has not answered."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)

    def get(self, timeout: float = math.inf) -> object:
        """Unlike the queue, this does not go on waiting for a rank that is dead."""
        self.was_awaited = True
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            is_alive = self.process.is_alive()
            with contextlib.suppress(queue.Empty):
                self.result = self._queue.get(timeout=_POLL_SECONDS)
                if not _is_skip(self.result):
                    _ranks_that_ran_a_test.add(self.process)
                return self.result
            if not is_alive:
                # These are PyTorch 2.13's words for it.
                return RuntimeError(f"Exited with {self.process.exitcode}")
        raise queue.Empty


def _watch_queues(case: Any, answers: list[_Answer], patch: pytest.MonkeyPatch) -> None:
    """Put an `_Answer` in the place of each rank's queue. That is done after `setUp`, because the
    ranks may not exist before it."""
    set_up = case.setUp

    def set_up_and_listen() -> None:
        set_up()
        answers.extend(map(_Answer, case.completion_queues, case.processes))
        patch.setitem(vars(case), "completion_queues", answers)

    patch.setitem(vars(case), "setUp", set_up_and_listen)


def _failures_among(answers: list[_Answer]) -> Incidents:
    """PyTorch reports only the first answer that is no pass, which hides all later ranks."""
    not_passes = (answer.result for answer in answers if not isinstance(answer.result, str))
    reported = next(not_passes, None)
    is_skipped = _is_skip(reported)
    deadline = time.monotonic() + (math.inf if is_skipped else _GRACE_SECONDS)
    failures = []
    for rank, answer in enumerate(answers):
        if reported is not None and not answer.was_awaited:
            with contextlib.suppress(queue.Empty):
                answer.get(max(deadline - time.monotonic(), _POLL_SECONDS))
        if (code := answer.process.exitcode) is not None:
            failures.append(_death(rank, code))
        elif is_skipped and answer.result is None:
            failures.append(
                incident("failure", f"Process {rank} terminated or timed out after a skip")
            )
        elif isinstance(answer.result, BaseException):
            is_hidden_failure = answer.result is not reported and not _is_skip(answer.result)
            if is_hidden_failure:
                failures.append(_raised(rank, answer.result))
    return failures


def _first_to_define(name: str, case: object) -> Any:
    """PyTorch's own class among the bases of a test's class."""
    return next(base for base in reversed(type(case).__mro__) if name in vars(base))


def _skip_codes() -> set[int]:
    """The exit codes by which a rank says that it has skipped the test."""
    module = sys.modules.get("torch.testing._internal.common_distributed")
    return {skip.exit_code for skip in getattr(module, "TEST_SKIPS", {}).values()}


def _is_skip(result: object) -> bool:
    if isinstance(result, SystemExit):
        return result.code in _skip_codes()
    return isinstance(result, (unittest.SkipTest, pytest.skip.Exception))


def _death(rank: int, code: int) -> dict[str, str]:
    return incident("failure", f"Process {rank} ended with exit code {code}")


def _raised(rank: int, error: BaseException) -> dict[str, str]:
    message = "".join(traceback.format_exception_only(type(error), error)).strip()
    return incident(
        "failure", message, f"Rank {rank} raised this error, and PyTorch did not report it."
    )
