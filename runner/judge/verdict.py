"""The verdict table: from a test's raw attempts and the table's expectation to its status."""

from collections.abc import Mapping, Sequence
from enum import Enum

from runner.model.records import Attempt, Outcome, that_ran
from runner.model.selectors import Expect
from runner.table.model import Rule


class Status(str, Enum):
    PASSED = "passed"
    XFAIL = "xfail"
    FLAKY = "flaky"
    RECOVERED = "recovered"
    DESELECTED = "deselected"
    SKIPPED = "skipped"
    EMPTY = "empty"
    EXCLUDED = "excluded"
    MISSING = "missing"
    XPASS = "xpass"
    REGRESSION = "regression"


class Verdict(str, Enum):
    PASS = "pass"
    FAIL = "fail"
    INCOMPLETE = "incomplete"


UNEXPECTED = frozenset({Status.REGRESSION, Status.XPASS})

DEFAULT_MIN_PASSES = 3
"""How many independent passes show that a test is fixed."""
_DEFAULT_MAX_RECOVERED = 20
_S = Status
_COLUMNS = (None, Expect.FAIL, Expect.FLAKY, Expect.PASS)
# fmt: off
_ROWS = {
    #                            no entry       fail           flaky      pass
    Outcome.PASSED:             (_S.PASSED,     _S.XPASS,      _S.PASSED, _S.PASSED),
    Outcome.FAILED:             (_S.REGRESSION, _S.XFAIL,      _S.FLAKY,  _S.REGRESSION),
    Outcome.ERROR:              (_S.REGRESSION, _S.XFAIL,      _S.FLAKY,  _S.REGRESSION),
    Outcome.CRASH:              (_S.REGRESSION, _S.REGRESSION, _S.FLAKY,  _S.REGRESSION),
    Outcome.TIMEOUT:            (_S.REGRESSION, _S.REGRESSION, _S.FLAKY,  _S.REGRESSION),
    Outcome.UNEXPECTED_SUCCESS: (_S.XPASS,      _S.XPASS,      _S.PASSED, _S.PASSED),
    Outcome.EXPECTED_FAILURE:   (_S.XFAIL,      _S.XFAIL,      _S.XFAIL,  _S.REGRESSION),
}
# fmt: on
_TABLE = {outcome: dict(zip(_COLUMNS, row, strict=True)) for outcome, row in _ROWS.items()}


def judge(attempts: Sequence[Attempt], winners: Sequence[Rule]) -> Status:
    """The status of one result. `winners` are the table's rules for it, all of one expectation."""
    if not winners and len(attempts) == 1 and attempts[0].outcome is Outcome.PASSED:
        return Status.PASSED  # nearly all of a million results
    expect = winners[0].expect if winners else None
    # A skip on a retry confirms nothing, so only attempts that ran count.
    ran = that_ran(attempts)
    if attempts and not ran:
        return Status(attempts[-1].outcome.value)
    if expect is Expect.SKIP:
        return Status.DESELECTED
    if not ran:
        return Status.MISSING
    *earlier, last = [_judge_attempt(attempt, expect, winners) for attempt in ran]
    if not earlier or last in UNEXPECTED:
        return last
    if expect is Expect.FLAKY and not {Status.FLAKY, *UNEXPECTED}.isdisjoint(earlier):
        return Status.FLAKY
    return Status.RECOVERED if UNEXPECTED.intersection(earlier) else last


def _judge_attempt(attempt: Attempt, expect: Expect | None, winners: Sequence[Rule]) -> Status:
    status = _TABLE[attempt.outcome][expect]
    if status is Status.FLAKY and attempt.before_tests:
        return Status.REGRESSION  # `flaky` speaks of the file, and not of the tests that it lost
    if status is Status.XFAIL and attempt.outcome is not Outcome.EXPECTED_FAILURE:
        return (
            status
            if all(_is_excused(text, winners) for text in attempt.messages)
            else Status.REGRESSION
        )
    return status


def _is_excused(message: str, winners: Sequence[Rule]) -> bool:
    """Whether a `fail` entry names this failure. One with no `error` names them all."""
    listed = (rule.entry.fields.errors or ("",) for rule in winners)
    return any(error in message for errors in listed for error in errors)


def needs_confirming(
    attempts: Sequence[Attempt], winners: Sequence[Rule], retries: int | None
) -> bool:
    """Whether to try again in a new process: by default twice, but a hang only once."""
    if judge(attempts, winners) not in UNEXPECTED:
        return False
    if all(attempt.warm for attempt in attempts):
        return True  # whatever `retries` says
    if retries is None and sum(attempt.outcome is Outcome.TIMEOUT for attempt in attempts) > 1:
        return False
    return len(attempts) <= (2 if retries is None else retries)


def recovered_limit(configured: int | None) -> int:
    """The most `recovered` results that one file may have."""
    return _DEFAULT_MAX_RECOVERED if configured is None else configured


def fails_the_gate(status: Status, *, strict: bool) -> bool:
    return status in UNEXPECTED or (strict and status is Status.RECOVERED)


def conclude(counts: Mapping[Status, int], *, has_problems: bool, strict: bool) -> Verdict:
    if any(number and fails_the_gate(status, strict=strict) for status, number in counts.items()):
        return Verdict.FAIL
    return Verdict.INCOMPLETE if has_problems or counts.get(Status.MISSING) else Verdict.PASS
