"""The kernel that most likely broke, from the calls of the tests that newly fail.

Of the kernels whose failures chance cannot explain, the one with the best score is a suspect. Its
failures are then set aside, and the rest may point to another kernel.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass

from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.ids import ResultKey
from runner.model.runs import Run
from runner.operators.kernels.file_calls import SightingKind
from runner.operators.kernels.lookup import kernel_records_of
from runner.operators.kernels.packing import unpacked_files
from runner.store.kernel_records import record_name
from runner.support.text import count

_MOST_CAUSES = 3
_MOST_TIED = 3
"""More kernels than this with the same evidence are a crowd, and none is named."""
_FEWEST_FAILURES = 2
_MOST_CHANCE = 0.01
"""How often failures that are picked at random may point as clearly to some kernel."""
_WEIGHT_OF_UNLIKELY = 0.5


@dataclass(frozen=True)
class Suspect:
    kernel: str
    failing: int
    """How many of the tests that newly fail call it."""
    passing: int
    """How many of the tests that pass call it."""
    newly_failing: int
    """How many tests newly fail, among those that the record has."""
    runs: Sequence[int]
    """The numbers of the runs with its failures."""

    def __str__(self) -> str:
        share = "all" if self.failing == self.newly_failing else f"{self.failing:,} of the"
        others = count(self.passing, "that passes", "that pass") if self.passing else "no other"
        return (
            f"{self.kernel}: called by {share} {self.newly_failing:,} tests that newly fail, and "
            f"by {others}"
        )


@dataclass(frozen=True, eq=False)
class Failure:
    """A test that newly fails."""

    kernels: frozenset[str]
    run: int = 0
    message: str = ""


def find_suspects(
    runs: Sequence[Run], results: Sequence[Result], newly_failing: Collection[Result]
) -> list[Suspect]:
    """`newly_failing` are some of `results`."""
    if len(newly_failing) < _FEWEST_FAILURES or not any(run.kernels for run in runs):
        return []
    names = [record_name(run.info) for run in runs]
    telling: dict[tuple[str, ResultKey], list[Result]] = {}
    for result in (*newly_failing, *(r for r in results if r.status is Status.PASSED)):
        key = names[result.run], ResultKey(result.id, result.variant)
        telling.setdefault(key, []).append(result)

    failures, passes, registered = [], Counter[frozenset[str]](), set[str]()
    for name, record in kernel_records_of(runs).items():
        registered.update(record.registered.split())
        for _, file in unpacked_files(record):
            for test, calls in file.tests.items():
                if not calls.kernels and calls.sighting in (
                    SightingKind.PARTIAL,
                    SightingKind.NOT_RUN,
                ):
                    continue
                for result in telling.get((name, test), ()):
                    if result.status is Status.PASSED:
                        passes[calls.kernels] += 1
                    else:
                        message = result.attempts[-1].message
                        failures.append(Failure(calls.kernels, result.run, message))
    return rank(failures, passes, registered)


def rank(
    failures: Sequence[Failure], passes: Mapping[frozenset[str], int], registered: Set[str]
) -> list[Suspect]:
    """`passes` says how many passing tests call each set of kernels.

    A kernel is a likelier suspect if the errors name it, or if the device has `registered` it. The
    others only call further kernels, and a port seldom changes them.
    """
    passing = Counter[str]()
    for kernels, number in passes.items():
        for kernel in kernels:
            passing[kernel] += number
    mentions = _mentions(failures)
    likely = registered | mentions.keys()
    suspects, unexplained = [], list(failures)
    for _ in range(_MOST_CAUSES):
        leaders = _leaders(unexplained, passing, sum(passes.values()), likely)
        leaders.sort(key=lambda kernel: -mentions[kernel])
        for kernel in leaders:
            callers = [failure for failure in failures if kernel in failure.kernels]
            runs = sorted({failure.run for failure in callers})
            suspects.append(Suspect(kernel, len(callers), passing[kernel], len(failures), runs))
        unexplained = [failure for failure in unexplained if failure.kernels.isdisjoint(leaders)]
    return suspects


def _leaders(
    failures: Sequence[Failure], passing: Counter[str], passes: int, likely: Set[str]
) -> list[str]:
    """The kernels that explain the failures best. None if the evidence is weak."""
    failing = Counter[str]()
    for failure in failures:
        failing.update(failure.kernels)
    # Each kernel is another opportunity for a coincidence.
    most_chance = _MOST_CHANCE / max(len(failing.keys() | passing.keys()), 1)
    scores = {}
    for kernel, hits in failing.items():
        callers = hits + passing[kernel]
        chance = _log_chance(hits, len(failures), callers, len(failures) + passes)
        if hits >= _FEWEST_FAILURES and chance <= math.log(most_chance):
            weight = 1 if kernel in likely else _WEIGHT_OF_UNLIKELY
            scores[kernel] = weight * _score(hits, callers)
    best_score = max(scores.values(), default=0)
    leaders = sorted(kernel for kernel, score in scores.items() if score == best_score)
    return leaders if len(leaders) <= _MOST_TIED else []


def _score(hits: int, callers: int) -> float:
    """High if many failures call a kernel, and few of its callers pass.

    Ochiai's score has the square of the hits. But a wrong value goes unnoticed in most tests, and
    the square then favours some rarer kernel that only a part of the failures call.
    """
    return hits**3 / callers


def _log_chance(hits: int, failures: int, callers: int, tests: int) -> float:
    """A bound on the chance that at least `hits` of some random failures are among the callers."""
    return _log_ways(failures, hits) + _log_ways(callers, hits) - _log_ways(tests, hits)


def _log_ways(total: int, picked: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(picked + 1) - math.lgamma(total - picked + 1)


def _mentions(failures: Sequence[Failure]) -> Counter[str]:
    """For each kernel: how many of the failures that call it have its name in their error."""
    mentions = Counter[str]()
    for failure in failures:
        words = set(re.findall(r"\w+", failure.message))
        mentions.update(kernel for kernel in failure.kernels if kernel.rpartition("::")[2] in words)
    return mentions
