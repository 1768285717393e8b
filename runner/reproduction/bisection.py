"""Finding the earlier tests that make a test fail, by running it after fewer and fewer of them."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from runner.model.ids import TestId
from runner.support.text import count

MOST_CULPRITS = 5
_Fails = Callable[[Sequence[TestId]], bool]


class Answer(Enum):
    FOUND = auto()
    TOO_MANY = auto()
    """It takes more than `MOST_CULPRITS` tests, as when memory fills up."""
    FAILS_ALONE = auto()
    UNRELIABLE = auto()
    NEVER_FAILS = auto()


@dataclass(frozen=True)
class Bisection:
    answer: Answer
    culprits: Sequence[TestId] = ()

    def __str__(self) -> str:
        tests = count(len(self.culprits), "earlier test")
        match self.answer:
            case Answer.FOUND:
                return f"it passes alone, and fails after {tests}"
            case Answer.TOO_MANY:
                return f"it fails after {tests} together; look for something that they use up"
            case Answer.FAILS_ALONE:
                return "it fails alone, so no earlier test is to blame"
            case Answer.UNRELIABLE:
                return "it does not fail reliably; measure how often with --repeat 20"
            case Answer.NEVER_FAILS:
                return (
                    "it passes here, alone and after its predecessors, so it does not fail "
                    "reliably; try --repeat 20"
                )


def find_culprits(before: Sequence[TestId], fails: _Fails) -> Bisection:
    """`fails` runs some of the tests `before`, then the test, and says whether the test failed.

    A binary search finds the shortest start of `before` after which the test still fails. The last
    test of that start is a culprit. If the culprits so far do not make the test fail by themselves,
    the search goes on among the tests before them.

    `fails` is called about log2(n) times for each culprit, and five times to rule out chance.
    """
    alone = {fails([]), fails([])}
    if True in alone:
        return Bisection(Answer.UNRELIABLE if False in alone else Answer.FAILS_ALONE)
    if not before or not fails(before):
        return Bisection(Answer.NEVER_FAILS)
    suspects, culprits = list(before), list[TestId]()
    while suspects and len(culprits) < MOST_CULPRITS:
        last = _last_needed(suspects, culprits, fails)
        suspects, culprits = suspects[:last], [suspects[last], *culprits]
        if fails(culprits):
            is_steady = fails(culprits)
            return Bisection(Answer.FOUND, culprits) if is_steady else Bisection(Answer.UNRELIABLE)
    if suspects and all(fails(suspects + culprits) for _ in range(2)):
        return Bisection(Answer.TOO_MANY, suspects + culprits)
    return Bisection(Answer.UNRELIABLE)


def _last_needed(suspects: list[TestId], culprits: list[TestId], fails: _Fails) -> int:
    """The last index of the shortest prefix of `suspects` that still makes the test fail."""
    ends = range(len(suspects) - 1)  # After all suspects, the test is known to fail.
    return bisect.bisect_left(ends, True, key=lambda end: fails(suspects[: end + 1] + culprits))
