"""Parity: which tests pass on a reference platform and not here, and why.

Each test that passes on the reference is paired with its *twin* here: the test that has the same id
apart from the device. A twin that is absent or does not pass is a *gap*.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from runner.compare.neutral_ids import facts_with_platform, neutral_id
from runner.judge.causes import cause_of
from runner.judge.results import Result, judge_runs
from runner.judge.run_groups import by_suite
from runner.judge.verdict import Status
from runner.model.behaviour import has_passed
from runner.model.coverage import Coverage
from runner.model.records import that_ran
from runner.model.runs import Run
from runner.model.selectors import Selector
from runner.support.text import one_line
from runner.table.model import Table

_ACCELERATOR_BACKEND = re.compile(r"(?<=^dist-)(?!gloo|mpi)[^-]+")

_Key = tuple[str, str, str]
"""A suite, an id and a variant."""


class GapCause(str, Enum):
    TABLE = "our table"
    UPSTREAM = "skipped by PyTorch"
    EXCLUDED = "excluded file"
    FAILING = "failing"
    NOT_INSTANTIATED = "not instantiated for this device"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Gap:
    reference: str
    """The test's id on the reference."""
    here: str
    """The id of its twin. Empty if it has none."""
    suite: str
    variant: str
    cause: GapCause
    detail: str


class GapCount(NamedTuple):
    """How many gaps have one cause and one detail."""

    cause: GapCause
    detail: str
    tests: int


@dataclass(frozen=True)
class Parity:
    passing_there: int
    gaps: list[Gap]
    files_to_generalise: list[str]
    """Files with tests for the reference's device, and none for ours."""

    @property
    def percentage(self) -> float:
        """Rounded down, so that 100 means all."""
        return (1000 * (self.passing_there - len(self.gaps)) // self.passing_there) / 10

    @property
    def headline(self) -> str:
        both = self.passing_there - len(self.gaps)
        return (
            f"{self.percentage}% parity: {both:,} of the {self.passing_there:,} tests that pass "
            "on the reference pass here"
        )

    def counts(self) -> list[GapCount]:
        """In the order of `GapCause`, and within a cause the largest first."""
        numbers = Counter((gap.cause, one_line(gap.detail, 120)) for gap in self.gaps)
        counts = [GapCount(cause, detail, tests) for (cause, detail), tests in numbers.items()]
        return sorted(counts, key=lambda count: (list(GapCause).index(count.cause), -count.tests))


class _FileInSuite(NamedTuple):
    suite: str
    """Empty unless the runs are paired suite by suite."""
    name: str


@dataclass(frozen=True)
class _Pairable:
    """A result, with the names under which it can be paired with one of another platform."""

    result: Result
    file: _FileInSuite
    neutral_id: str

    @property
    def plain_key(self) -> _Key:
        variant = _ACCELERATOR_BACKEND.sub("accelerator", self.result.variant)
        return self.file.suite, self.result.id, variant

    @property
    def keys(self) -> list[_Key]:
        """The plain id is a key too, since a CPU test on the reference is the same test here."""
        suite, plain_id, variant = self.plain_key
        return [(suite, test, variant) for test in dict.fromkeys((self.neutral_id, plain_id))]


def compare(runs: Sequence[Run], reference: Sequence[Run], table: Table) -> Parity:
    per_suite = _pairs_suite_by_suite(runs, reference)
    here = _pairables(runs, table, per_suite=per_suite)
    there = _pairables(reference, Table(), per_suite=per_suite)
    of_files = {test.file: test.result for test in here if test.result.id.is_file}
    run_in_full = _files_run_in_full(here, runs)
    reasons = {rule.place: rule.entry.fields.reason for rule in table.rules}

    passing = {test.plain_key: test for test in there if _passes(test.result)}
    gaps = []
    for test, twin in _not_passing_here(passing.values(), here):
        cause, detail = _cause(twin or of_files.get(test.file), test.file in run_in_full, reasons)
        result, twin_id = test.result, twin.id if twin else ""
        detail = detail or test.file.name
        gaps.append(Gap(result.id, twin_id, result.suite, result.variant, cause, detail))

    to_generalise = set()
    for file in (_with_device_tests(there) - _with_device_tests(here)) & run_in_full:
        was_collected = file not in of_files or of_files[file].status is Status.EMPTY
        if was_collected:
            to_generalise.add(file.name)
    return Parity(len(passing), gaps, sorted(to_generalise))


def _pairs_suite_by_suite(runs: Sequence[Run], reference: Sequence[Run]) -> bool:
    """One suite is compared with one suite whatever their names, and plain JUnit has no suite."""
    has_several = any(len({run.info.suite for run in side}) > 1 for side in (runs, reference))
    return has_several and not any(run.info.is_plain_junit for run in (*runs, *reference))


def _pairables(runs: Sequence[Run], table: Table, *, per_suite: bool) -> list[_Pairable]:
    facts = [facts_with_platform(run) for run in runs]
    pairables = []
    for result in judge_runs(runs, table):
        file = _FileInSuite(result.suite if per_suite else "", result.id.file)
        pairables.append(_Pairable(result, file, neutral_id(result.id, facts[result.run])))
    return pairables


def _passes(result: Result) -> bool:
    if result.status in (Status.FLAKY, Status.DESELECTED):
        return False
    ran = that_ran(result.attempts)
    return bool(ran) and has_passed(ran[-1])


def _files_run_in_full(here: Sequence[_Pairable], runs: Sequence[Run]) -> set[_FileInSuite]:
    """Only in these files does the absence of a test prove that the test does not exist here."""
    coverages: dict[int, Coverage] = {}  # By the `id()` of a run.
    for group in by_suite(runs):
        coverages |= dict.fromkeys(map(id, group), Coverage.of(group))
    in_full = set()
    for file, number in {(test.file, test.result.run) for test in here}:
        if coverages[id(runs[number])].has_all_of(Selector(file.name)):
            in_full.add(file)
    return in_full


def _not_passing_here(
    passing: Iterable[_Pairable], here: Sequence[_Pairable]
) -> Iterator[tuple[_Pairable, Result | None]]:
    """Each of these results whose twin here does not pass, with that twin if there is one."""
    by_key: dict[_Key, list[Result]] = {}
    for test in here:
        for key in test.keys:
            by_key.setdefault(key, []).append(test.result)
    for test in passing:
        twins = next((by_key[key] for key in test.keys if key in by_key), [])
        failing = [twin for twin in twins if not _passes(twin)]
        if failing:
            yield test, failing[0]
        elif not twins:
            yield test, None


def _with_device_tests(tests: Sequence[_Pairable]) -> set[_FileInSuite]:
    return {test.file for test in tests if test.neutral_id != test.result.id}


def _cause(
    result: Result | None, file_was_run: bool, reasons: dict[str, str]
) -> tuple[GapCause, str]:
    """The cause of a gap, and any detail. `result` is the twin's, or else that of its file."""
    if result is None or result.status is Status.EMPTY:
        return (GapCause.NOT_INSTANTIATED if file_was_run else GapCause.NOT_RUN), ""
    if result.status is Status.SKIPPED:
        reason = result.attempts[-1].message.partition("\n")[0]
        return GapCause.UPSTREAM, reason or "no reason given"
    if result.entry and result.status in (Status.DESELECTED, Status.XFAIL, Status.FLAKY):
        return GapCause.TABLE, reasons[str(result.entry)]
    if result.status is Status.XFAIL:
        return GapCause.UPSTREAM, "expected failure"
    if result.status is Status.EXCLUDED:
        return GapCause.EXCLUDED, ""
    if result.status is Status.MISSING:
        return GapCause.NOT_RUN, ""
    return GapCause.FAILING, cause_of(result)
