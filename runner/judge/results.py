"""From raw records to results: each with its status, and the line of the table that gave it."""

import functools
from collections.abc import Iterator, Sequence

from msgspec import Struct

from runner.judge.partial_files import speaks_for_whole_file
from runner.judge.verdict import Status, judge
from runner.model.behaviour import differs_only_by_shortcut
from runner.model.ids import NOT_FILES, ResultKey, TestId
from runner.model.records import (
    Attempt,
    Place,
    Record,
    failed_before_tests,
    has_died,
    that_count,
    that_ran,
    worst,
)
from runner.model.runs import Run, RunInfo
from runner.model.shortcuts import Shortcut
from runner.table.model import Rule, Table


class Result(Struct, frozen=True, gc=False, omit_defaults=True):
    """One line of `results.jsonl`."""

    id: TestId
    suite: str
    variant: str
    status: Status
    attempts: tuple[Attempt, ...]
    entry: Place | None
    """The line of the table that applies to it."""
    run: int
    """The number of its run, among the runs that were judged together."""
    op: str = ""
    dtype: str = ""

    @property
    def name(self) -> str:
        return str(ResultKey(self.id, self.variant))

    @property
    def has_crashed(self) -> bool:
        """Whether any attempt crashed or hung."""
        return has_died(self.attempts)

    @property
    def shortcuts_to_blame(self) -> list[Shortcut]:
        """If the result is `recovered` only because its first attempt took shortcuts: those."""
        if self.status is Status.RECOVERED and differs_only_by_shortcut(self.attempts):
            return that_count(self.attempts)[0].shortcuts
        return []

    @property
    def fails_only_in_order(self) -> bool:
        """Whether it is a regression that shows only after the tests that precede it."""
        attempts = that_count(self.attempts)
        if self.status is not Status.REGRESSION or len(attempts) < 2:
            return False
        alone, last = attempts[-2:]
        return last.in_order and alone.outcome is not last.outcome

    @property
    def may_need_its_neighbours(self) -> bool:
        """Whether the test alone would not show what it does in its file's own order."""
        attempts = len(that_count(self.attempts))
        return not attempts or self.fails_only_in_order or (self.has_crashed and attempts == 1)

    @property
    def evidence(self) -> Attempt | None:
        """The attempt that shows why the result has its status."""
        ran = that_ran(self.attempts)
        if self.status in (Status.RECOVERED, Status.FLAKY):
            return worst(*reversed(ran))
        attempts = ran or that_count(self.attempts)
        return attempts[-1] if attempts else None


def judge_runs(runs: Sequence[Run], table: Table, *, every_file: bool = False) -> Iterator[Result]:
    """The result of each record. Unless `every_file`, a file that simply worked gets none."""

    @functools.cache  # The results of one rule share one object.
    def place_of(rule: Rule) -> Place:
        return Place(rule.entry.file, rule.line)

    for number, run in enumerate(runs):
        expectations, suite = table.under(run.info.facts), run.info.suite
        # This loop sees a million records, so an ordinary test goes straight to the index.
        winners_of_test = expectations.index.winners
        for record in run.records:
            test, variant = record.id, record.variant
            if test.is_file:
                winners = expectations.winners(test, variant)
                attempts = attempts_of_file(record, run.info)
                status = judge(attempts, winners)
                if status is Status.XPASS and not speaks_for_whole_file(test, run, runs):
                    status = judge(attempts, ())
                if not (every_file or _is_worth_a_result(record, status, run.info)):
                    continue
            else:
                winners = expectations.winners(test, variant) if variant else winners_of_test(test)
                attempts = record.attempts
                status = judge(attempts, winners)
            place = place_of(winners[0]) if winners else None
            yield Result(test, suite, variant, status, attempts, place, number, test.op, test.dtype)


def _is_worth_a_result(file: Record, status: Status, info: RunInfo) -> bool:
    """Whether a file's own record says anything that the results of its tests do not."""
    has_one_set_aside = any(attempt.observed for attempt in file.attempts)
    return status is Status.XPASS or has_one_set_aside or not info.tests_speak_for(file)


def attempts_of_file(record: Record, info: RunInfo) -> tuple[Attempt, ...]:
    """The attempts of a file's own result, each saying whether it failed before the tests.

    Plain JUnit does not record that, and has a result for a file only if it has no tests.
    """
    if info.is_plain_junit and record.id not in NOT_FILES:
        return failed_before_tests(record.attempts)
    return record.attempts
