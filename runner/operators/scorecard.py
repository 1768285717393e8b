"""Support by operator and dtype, counted from raw outcomes, whatever the table expects."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from runner.judge.causes import cause_label, same_cause
from runner.judge.results import Result
from runner.model.behaviour import has_passed
from runner.model.dtypes import in_order
from runner.model.ids import DTYPE_SEPARATOR, TestId
from runner.model.messages import headline
from runner.model.records import NOT_RUN, Attempt, Outcome, Record


class Support(str, Enum):
    """What one test says about its operator and dtype."""

    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    """The test did not run: PyTorch skipped it, the table deselected it, or the run ended first."""


def support_of(attempts: Sequence[Attempt]) -> Support:
    """The last attempt that ran decides. A failure that PyTorch expects is still a failure."""
    attempt = _last_that_ran(attempts)
    if attempt is None:
        return Support.SKIPPED
    return Support.PASSED if has_passed(attempt) else Support.FAILED


def _last_that_ran(attempts: Sequence[Attempt]) -> Attempt | None:
    for attempt in reversed(attempts):
        if attempt.outcome not in NOT_RUN:
            return attempt
    return None


@dataclass(frozen=True)
class Score:
    """How some tests fared."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    @property
    def ran(self) -> int:
        """The denominator of the pass rate."""
        return self.passed + self.failed


@dataclass(frozen=True)
class Cause:
    """An error, and the failing tests that its fix would win."""

    text: str
    tests: int
    ops: Sequence[str]
    """The operators of those tests, the most frequent first."""
    dtypes: Sequence[str]


@dataclass(frozen=True)
class Scorecard:
    """A test with several dtypes counts under each of them, and once under its operator."""

    cells: Mapping[tuple[str, str], Score] = field(default_factory=dict)
    """By operator and dtype, one of which may be empty. A pair that has no test is absent."""
    by_op: Mapping[str, Score] = field(default_factory=dict)
    by_dtype: Mapping[str, Score] = field(default_factory=dict)
    total: Score = Score()
    """All tests that have an operator or a dtype."""
    causes: Sequence[Cause] = ()
    """The largest first."""
    others: int = 0
    """How many tests have neither an operator nor a dtype."""
    unknown: int = 0
    """How many tests may have them, but come from a source that did not record them."""


def scorecard(results: Iterable[Record | Result]) -> Scorecard:
    counts: Counter[tuple[str, str, Support]] = Counter()
    failures: list[tuple[TestId, Attempt]] = []
    others = unknown = 0
    for result in results:
        test = result.id
        if test.op or test.dtype:
            support = support_of(result.attempts)
            counts[test.op, test.dtype, support] += 1
            if support is Support.FAILED and (attempt := _last_that_ran(result.attempts)):
                failures.append((test, attempt))
        elif not test.is_file:
            others += test.knows_operator
            unknown += not test.knows_operator
    cells: dict[tuple[str, str], Score] = {}
    by_op: dict[str, Score] = {}
    by_dtype: dict[str, Score] = {}
    for (op, dtypes, support), number in counts.items():
        score = Score(**{support.value: number})
        by_op[op] = by_op.get(op, Score()) + score
        for dtype in dtypes.split(DTYPE_SEPARATOR):
            cells[op, dtype] = cells.get((op, dtype), Score()) + score
            by_dtype[dtype] = by_dtype.get(dtype, Score()) + score
    ops, dtypes_in_order = sorted(by_op), in_order(by_dtype)
    pairs = itertools.product(ops, dtypes_in_order)
    return Scorecard(
        cells={pair: cells[pair] for pair in pairs if pair in cells},
        by_op={op: by_op[op] for op in ops},
        by_dtype={dtype: by_dtype[dtype] for dtype in dtypes_in_order},
        total=sum(by_op.values(), Score()),
        causes=_ranked_causes(failures),
        others=others,
        unknown=unknown,
    )


def _ranked_causes(failures: Iterable[tuple[TestId, Attempt]]) -> list[Cause]:
    """A failure that PyTorch expects is left out, because no fix to a backend would win it."""
    grouped: dict[str, list[tuple[str, TestId]]] = {}
    for test, attempt in failures:
        if attempt.outcome is not Outcome.EXPECTED_FAILURE:
            text = headline(attempt.message) or attempt.outcome.value
            grouped.setdefault(same_cause(text, test.op), []).append((text, test))
    causes = []
    for with_one_cause in grouped.values():
        label = cause_label((text, test.op) for text, test in with_one_cause)
        tests = [test for _, test in with_one_cause]
        ops = by_frequency(test.op for test in tests)
        causes.append(Cause(label, len(tests), ops, dtypes_by_frequency(tests)))
    return sorted(causes, key=lambda cause: (-cause.tests, cause.text))


def by_frequency(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(names).most_common() if name]


def dtypes_by_frequency(tests: Iterable[TestId]) -> list[str]:
    return by_frequency(itertools.chain.from_iterable(test.dtypes for test in tests))
