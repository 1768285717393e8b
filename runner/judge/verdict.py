"""The verdict table: from a test's raw attempts and the table's expectation to its status."""

from collections.abc import Mapping, Sequence
from enum import Enum

from runner.model.error_pattern import matches
from runner.model.messages import without_exceptions
from runner.model.records import ABNORMAL_ENDS, FAILURES, Attempt, Outcome, that_count, that_ran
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
FINDINGS = (Status.REGRESSION, Status.XPASS, Status.RECOVERED, Status.MISSING)
"""The statuses that need attention, in the order in which reports list them."""

DEFAULT_MIN_PASSES = 3
"""How many independent passes show that a test is fixed."""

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
# `xfail` and `flaky` also need the failure to be one that the entry allows: see `is_allowed`.
_TABLE = {outcome: dict(zip(_COLUMNS, row, strict=True)) for outcome, row in _ROWS.items()}


def judge(attempts: Sequence[Attempt], winners: Sequence[Rule]) -> Status:
    """The status of one result. `winners` are the table's rules for it, all of one expectation."""
    if not winners and len(attempts) == 1 and attempts[0].outcome is Outcome.PASSED:
        return Status.PASSED  # This is the case for nearly every result.
    expect = winners[0].expect if winners else None
    # A skip on a retry confirms nothing, so only attempts that ran count.
    ran = that_ran(attempts)
    if not ran and (skips := that_count(attempts)):
        return Status(skips[-1].outcome.value)
    if expect is Expect.SKIP:
        return Status.DESELECTED
    if not ran:
        return Status.MISSING
    *earlier, last = [_judge_attempt(attempt, expect, winners) for attempt in ran]
    if last is Status.FLAKY and ran[-1].before_tests:
        return Status.REGRESSION  # `flaky` excuses the file's failure, but not losing its tests.
    if not earlier or last in UNEXPECTED:
        return last
    if UNEXPECTED.intersection(earlier):
        return Status.RECOVERED
    return Status.FLAKY if Status.FLAKY in earlier else last


def _judge_attempt(attempt: Attempt, expect: Expect | None, winners: Sequence[Rule]) -> Status:
    status = _TABLE[attempt.outcome][expect]
    needs_excuse = status in (Status.XFAIL, Status.FLAKY) and attempt.outcome in FAILURES
    return Status.REGRESSION if needs_excuse and not is_allowed(attempt, winners) else status


def is_allowed(attempt: Attempt, winners: Sequence[Rule]) -> bool:
    """Whether the entries' `error` names each way in which the attempt failed.

    An entry with no `error` allows any clean failure. It allows a crash or hang only for a file.
    """
    errors: list[str] = []
    for rule in winners:
        errors += rule.entry.fields.errors
    without_error = [rule for rule in winners if not rule.entry.fields.errors]

    def is_named(message: str) -> bool:
        return any(matches(error, message) for error in errors)

    messages = attempt.messages
    if attempt.outcome in ABNORMAL_ENDS:
        death, *messages = messages
        # PyTorch reports a dead rank as "AssertionError: Scalars are not equal!", so the `error`
        # of an ordinary failure must not be looked for in such lines.
        death = f"{attempt.outcome.value}\n{without_exceptions(death)}"
        is_about_a_file = any(not rule.selector.name for rule in without_error)
        if not (is_about_a_file or is_named(death)):
            return False
    return bool(without_error) or all(map(is_named, messages))


def fails_the_gate(status: Status, *, strict: bool) -> bool:
    return status in UNEXPECTED or (strict and status is Status.RECOVERED)


def conclude(counts: Mapping[Status, int], *, has_problems: bool, strict: bool) -> Verdict:
    """The verdict of a whole report, from how many results it has of each status."""
    statuses = {status for status, number in counts.items() if number}
    if any(fails_the_gate(status, strict=strict) for status in statuses):
        return Verdict.FAIL
    if has_problems or Status.MISSING in statuses:
        return Verdict.INCOMPLETE
    return Verdict.PASS
