"""Pairing each test that passes on the reference with its twin here."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from runner.judge.causes import cause_of
from runner.judge.results import Result, judge_runs
from runner.judge.run_groups import by_suite
from runner.judge.verdict import Status
from runner.model.behaviour import has_passed
from runner.model.coverage import Coverage
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.records import that_ran
from runner.model.runs import Run, RunKind
from runner.model.selectors import Selector
from runner.pytorch.platforms import PLATFORMS, platform_named
from runner.support.text import one_line
from runner.table.model import Table

_DEVICE_CLASS = re.compile(f"({'|'.join(end for p in PLATFORMS for end in p.class_endings)})$")
_ACCELERATOR_BACKEND = re.compile(r"(?<=^dist-)(?!gloo|mpi)[^-]+")


class CauseOfGaps(str, Enum):
    TABLE = "our table"
    UPSTREAM = "skipped by PyTorch"
    EXCLUDED = "excluded file"
    FAILING = "failing"
    NOT_INSTANTIATED = "not instantiated for this device"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Gap:
    reference: str
    here: str
    suite: str
    variant: str
    cause: CauseOfGaps
    detail: str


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

    def causes(self) -> list[tuple[str, str, str]]:
        counts = Counter((gap.cause, one_line(gap.detail, 120)) for gap in self.gaps)
        ordered = sorted(
            counts.items(), key=lambda item: (list(CauseOfGaps).index(item[0][0]), -item[1])
        )
        return [(cause.value, f"{number:,}", detail) for (cause, detail), number in ordered]


@dataclass(frozen=True)
class _Comparable:
    """A result, with the names under which it can be paired with one of another platform."""

    result: Result
    suite: str
    neutral: str

    @property
    def file(self) -> tuple[str, str]:
        return self.suite, self.result.id.file

    @property
    def keys(self) -> list[tuple[str, str, str]]:
        """The plain id is a key too, since a CPU test on the reference is the same test here."""
        variant = _ACCELERATOR_BACKEND.sub("accelerator", self.result.variant)
        return [
            (self.suite, test, variant) for test in dict.fromkeys((self.neutral, self.result.id))
        ]


def _comparables(runs: Sequence[Run], table: Table, *, per_suite: bool) -> list[_Comparable]:
    facts = [run.info.facts if run.info.facts.platform else _guess_facts(run) for run in runs]
    return [
        _Comparable(
            result, result.suite if per_suite else "", neutral_id(result.id, facts[result.run])
        )
        for result in judge_runs(runs, table)
    ]


def neutral_id(test: TestId, facts: Facts) -> str:
    """`TestFoo{DEVICE}::test_x_{device}_float32` for `TestFooCUDA::test_x_cuda_float32`."""
    file, cls, name = test.segments
    if not name or not facts.platform:
        return test
    platform = platform_named(facts.platform)
    for ending in platform.class_endings:
        if cls.endswith(ending):
            cls = cls.removesuffix(ending) + "{DEVICE}"
    # Parameters come before the device and may name devices too, so take the last mention.
    name = re.sub(rf"^(.*[_\[-]){re.escape(platform.device)}(?![A-Za-z0-9])", r"\1{device}", name)
    return "::".join(filter(None, (file, cls, name)))


def _guess_facts(run: Run) -> Facts:
    """Plain JUnit states no device, but its class names do."""
    endings = Counter(m[1] for r in run.records if (m := _DEVICE_CLASS.search(r.id.cls)))
    ending = next((name for name, _ in endings.most_common() if name != "CPU"), "CPU")
    if ending == "PRIVATEUSE1":
        names = (r.id.name for r in run.records if r.id.cls.endswith(ending))
        words = Counter(word for name in names for word in set(name.split("_")[2:]))
        return Facts(platform=words.most_common(1)[0][0] if words else None)
    return Facts(platform=ending.lower())


def _passes(result: Result) -> bool:
    ran = that_ran(result.attempts)
    return (
        bool(ran) and has_passed(ran[-1]) and result.status not in (Status.FLAKY, Status.DESELECTED)
    )


def compare(here: Sequence[Run], reference: Sequence[Run], table: Table) -> Parity:
    per_suite = _pairs_suite_by_suite(here, reference)
    ours = _comparables(here, table, per_suite=per_suite)
    theirs = _comparables(reference, Table(), per_suite=per_suite)
    own = {entry.file: entry.result for entry in ours if entry.result.id.is_file}
    whole = _files_run_in_full(ours, here)
    reasons = {rule.place: rule.entry.fields.reason for rule in table.rules}
    passing = {entry.keys[-1]: entry for entry in theirs if _passes(entry.result)}
    gaps = []
    for entry, twin in _not_passing_here(passing.values(), ours):
        cause, detail = _cause(twin or own.get(entry.file), entry.file in whole, reasons)
        there, name = entry.result, twin.id if twin else ""
        gaps.append(Gap(there.id, name, there.suite, there.variant, cause, detail or entry.file[1]))
    collected = {file for file in whole if file not in own or own[file].status is Status.EMPTY}
    lacking = (_with_device_tests(theirs) & collected) - _with_device_tests(ours)
    return Parity(len(passing), gaps, sorted({name for _, name in lacking}))


def _pairs_suite_by_suite(here: Sequence[Run], reference: Sequence[Run]) -> bool:
    """One suite is compared with one suite whatever their names, and plain JUnit has no suite."""
    has_several = any(len({run.info.suite for run in runs}) > 1 for runs in (here, reference))
    return has_several and all(run.info.kind is not RunKind.JUNIT for run in (*here, *reference))


def _files_run_in_full(ours: Sequence[_Comparable], here: Sequence[Run]) -> set[tuple[str, str]]:
    """Only in these files does the absence of a test prove that the test does not exist here."""
    coverages = {id(run): Coverage.of(group) for group in by_suite(here) for run in group}
    files = {(entry.file, id(here[entry.result.run])) for entry in ours}
    return {file for file, run in files if coverages[run].has_all_of(Selector(file[1]))}


def _not_passing_here(
    passing: Iterable[_Comparable], ours: Sequence[_Comparable]
) -> Iterator[tuple[_Comparable, Result | None]]:
    """Each of these results whose twin here does not pass, with that twin if there is one."""
    twins: dict[tuple[str, str, str], list[Result]] = {}
    for entry in ours:
        for key in entry.keys:
            twins.setdefault(key, []).append(entry.result)
    for entry in passing:
        found = next((twins[key] for key in entry.keys if key in twins), [])
        twin = next((result for result in found if not _passes(result)), None)
        if twin or not found:
            yield entry, twin


def _with_device_tests(entries: Sequence[_Comparable]) -> set[tuple[str, str]]:
    return {entry.file for entry in entries if entry.neutral != entry.result.id}


def _cause(
    result: Result | None, file_was_run: bool, reasons: dict[str, str]
) -> tuple[CauseOfGaps, str]:
    """`result` is the result of the test, or else the own result of the test's file."""
    if result is None or result.status is Status.EMPTY:
        return (CauseOfGaps.NOT_INSTANTIATED if file_was_run else CauseOfGaps.NOT_RUN), ""
    if result.status is Status.SKIPPED:
        return CauseOfGaps.UPSTREAM, result.attempts[-1].message.partition("\n")[
            0
        ] or "no reason given"
    if result.entry and result.status in (Status.DESELECTED, Status.XFAIL, Status.FLAKY):
        return CauseOfGaps.TABLE, reasons[str(result.entry)]
    if result.status is Status.XFAIL:
        return CauseOfGaps.UPSTREAM, "expected failure"
    if result.status in (Status.EXCLUDED, Status.MISSING):
        return (
            CauseOfGaps.EXCLUDED if result.status is Status.EXCLUDED else CauseOfGaps.NOT_RUN
        ), ""
    return CauseOfGaps.FAILING, cause_of(result)
