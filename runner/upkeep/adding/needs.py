"""What a result asks of the table, judged by its raw attempts alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.judge.causes import cause_of
from runner.judge.error_text import errors_naming, steady_errors
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.behaviour import Behaviour, classify, has_passed, telling_attempts
from runner.model.facts import Facts
from runner.model.records import ABNORMAL_ENDS, CLEAN_FAILURES, FAILURES, Outcome, that_ran
from runner.model.runs import RunInfo
from runner.model.selectors import Expect
from runner.support.text import one_line, without_folders
from runner.table.model import Rule, Table

_WRONG = (Status.REGRESSION, Status.RECOVERED, Status.XPASS)


@dataclass(frozen=True)
class Need:
    """The entry under which a result is as expected."""

    expect: Expect
    errors: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Observation:
    """One result of a test that `add` may have to list."""

    result: Result
    info: RunInfo
    facts: Facts
    """The facts of the run, with the backend of the result's variant."""
    need: Need | None
    """None for a test that simply passed."""
    is_wrong: bool
    """Whether today's table makes the result a finding."""

    @classmethod
    def of(cls, result: Result, info: RunInfo) -> "Observation":
        facts = info.facts.for_variant(result.variant)
        return cls(result, info, facts, _need_of(result, info), is_wrong(result))

    @property
    def reason(self) -> str:
        if self.result.status is Status.XPASS:
            return "Passes here, although PyTorch expects it to fail"
        return one_line(without_folders(cause_of(self.result)), 160).strip()

    def winners(self, table: Table) -> list[Rule]:
        return table.under(self.info.facts).winners(self.result.id, self.result.variant)

    def is_served_by(self, need: Need) -> bool:
        """Whether an entry that was written for another result would suit this result too."""
        if self.need is None:
            return need.expect is Expect.PASS
        if self.need.expect is not need.expect:
            return False
        # A wrong result gets an entry of its own. For any other result, the new entry could win
        # over the entry that it has, and so must allow the same errors.
        errors = set(self.need.errors)
        return self.is_wrong or (errors <= set(need.errors) and bool(errors) == bool(need.errors))


def is_wrong(result: Result) -> bool:
    return result.status in _WRONG


def _need_of(result: Result, info: RunInfo) -> Need | None:
    if result.status is Status.DESELECTED:
        return Need(Expect.SKIP)
    # Only a strict run fails for a test that differs between a warm and a cold start.
    ran = that_ran(result.attempts) if info.strict else telling_attempts(result.attempts)
    outcomes = {attempt.outcome for attempt in ran}
    behaviour = classify(map(has_passed, ran))
    if behaviour is Behaviour.PASSING:
        return Need(Expect.PASS) if Outcome.UNEXPECTED_SUCCESS in outcomes else None
    if behaviour is Behaviour.FAILING and outcomes.isdisjoint(ABNORMAL_ENDS):
        failures = [attempt for attempt in ran if attempt.outcome in CLEAN_FAILURES]
        return Need(Expect.FAIL, steady_errors(failures) or errors_naming(failures))
    # Skipping a file that only crashes at exit would hide all of its tests.
    crashes_at_exit = info.has_tests(result.id) and not ran[-1].before_tests
    if behaviour is Behaviour.FLAKY or crashes_at_exit:
        return Need(Expect.FLAKY, errors_naming(ran))
    return Need(Expect.SKIP)


def common_need(observations: Sequence[Observation]) -> Need:
    """One entry that suits results which differ, although no fact tells them apart."""
    ran = [each for each in observations if each.result.attempts]
    kinds = {each.need and each.need.expect for each in ran}
    errors = errors_naming([attempt for each in ran for attempt in each.result.attempts])
    if not kinds <= {Expect.FAIL, Expect.SKIP}:
        # If no attempt has failed, PyTorch expects the test to fail, and it sometimes passes.
        has_failed = any(a.outcome in FAILURES for each in ran for a in each.result.attempts)
        return Need(Expect.FLAKY, errors if has_failed else ("Unexpected success",))
    return Need(Expect.SKIP) if Expect.SKIP in kinds else Need(Expect.FAIL, errors)
