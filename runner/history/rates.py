"""How many tests passed and failed on each night, and which way the pass rate goes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from runner.history.marks import EXPECTED_FAILURE, LOST
from runner.history.reader import History
from runner.history.series import Series
from runner.history.timeline import RECENT
from runner.history.trends import with_lost_nights
from runner.model.nights import Night


@dataclass(frozen=True)
class NightTotals:
    """The tests of one night, each counted once for each of its variants."""

    night: Night
    passed: int
    """Those that needed a retry too."""
    failed: int
    expected_failures: int
    """Those that failed as PyTorch expects. They have no part in the pass rate."""
    lost: int
    """Those that failed recently, and did not run. They still count against the pass rate."""
    listed: int | None
    """Those to which the table applied. Plain JUnit is added without a table."""

    @property
    def ran(self) -> int:
        return self.passed + self.failed + self.expected_failures

    @property
    def counted(self) -> int:
        """The denominator of the pass rate."""
        return self.passed + self.failed + self.lost

    @property
    def pass_rate(self) -> float | None:
        """In percent, rounded down, so that 100 always means all."""
        return 10_000 * self.passed // self.counted / 100 if self.counted else None

    @property
    def is_partial(self) -> bool:
        return not (self.night.coverage.is_whole or self.night.is_plain_junit)


def totals_of(history: History, series: Series, failing: Counter[str]) -> list[NightTotals]:
    """`failing` has the marks of the series' tests that ever failed, each with how many have it."""
    tests_with: Counter[tuple[int, str]] = Counter()  # by the night's position, and the mark
    for marks, tests in failing.items():
        own_marks = with_lost_nights(marks)[len(series.inherited) :]
        for position, mark in enumerate(own_marks):
            if mark in (EXPECTED_FAILURE, LOST):
                tests_with[position, mark] += tests
    totals = []
    for position, night in enumerate(series.nights):
        stored = history.totals(night)
        expected = tests_with[position, EXPECTED_FAILURE]
        totals.append(
            NightTotals(
                night,
                passed=stored.ran - stored.failed,
                failed=stored.failed - expected,
                expected_failures=expected,
                lost=tests_with[position, LOST],
                listed=None if night.is_plain_junit else stored.listed,
            )
        )
    return totals


def to_compare(totals: Sequence[NightTotals]) -> list[NightTotals]:
    """The recent nights whose rates say how a series stands: the whole ones, if it has any."""
    with_a_rate = [night for night in totals if night.counted]
    whole = [night for night in with_a_rate if not night.is_partial]
    return whole[-RECENT:] or with_a_rate[-1:]
