"""What stored runs say about each line of the table."""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from runner.compare.earlier import partial_info, runs_of_earlier_releases
from runner.history.reader import History
from runner.judge.partial import speaks_for_whole_file
from runner.model.behaviour import has_passed
from runner.model.facts import Facts, minor_version, release
from runner.model.ids import TestId, backend_of
from runner.model.records import FAILURES, NOT_RUN, Attempt, Outcome, Record
from runner.model.runs import Run, RunKind
from runner.model.selectors import Expect, Index, OpFilter
from runner.store.plain_junit import run_key
from runner.table.model import Rule, Table
from runner.upkeep.pruning.extent import Extent
from runner.upkeep.releases import other_releases

VERSIONS = ("torch", "runtime")
"""The facts that move on from night to night, while the machines stay the same."""


@dataclass
class PassTally:
    """The passes and failures of one test, under one set of facts and one variant."""

    test: TestId
    variant: str
    facts: Facts
    passes: list[float] = field(default_factory=list)
    """The time of each independent pass."""
    failures: list[Attempt] = field(default_factory=list)
    """Every attempt that ran and did not pass."""
    failed_at: float = -math.inf
    """The time of the latest failure."""
    streak: int = 0
    """The passes since the last failure, on these machines."""
    latest_in_the_gate: tuple[float, bool] = (-math.inf, False)
    """The time of the latest ordinary run that ran the test, and whether the test failed there."""
    surprises_pytorch: bool = False
    """Whether the test passes although PyTorch expects a failure, and so needs `expect: pass`."""
    was_tried: bool = False

    @property
    def fails_in_the_gate(self) -> bool:
        """A probe runs a test apart from its neighbours, so its passes do not outweigh this."""
        return self.latest_in_the_gate[1]

    @property
    def is_left_to_pytorch(self) -> bool:
        """Whether PyTorch skips the test or expects it to fail, so that it needs no entry."""
        is_expected = all(each.outcome is Outcome.EXPECTED_FAILURE for each in self.failures)
        return self.was_tried and is_expected and not self.passes

    def is_fixed(self, min_passes: int) -> bool:
        return self.streak >= min_passes


@dataclass
class Evidence:
    tallies: dict[tuple[str, str, Facts], PassTally] = field(default_factory=dict)
    runs: set[str] = field(default_factory=set)
    is_complete: bool = False
    """Whether the runs show every test that the rule names."""
    shows_all_of: Callable[[OpFilter], bool] = lambda only: False
    """Whether the runs show all of the rule's tests that have certain operators and dtypes."""
    unseen_releases: Sequence[str] = ()
    """The releases that the rule applies to, and of which no run shows any of its tests."""

    @property
    def facts(self) -> list[Facts]:
        return [tally.facts for tally in self.tallies.values()]

    def tally(self, test: TestId, variant: str, facts: Facts) -> PassTally:
        key = (test, variant, _context(facts, variant))
        return self.tallies.get(key) or self.tallies.setdefault(key, PassTally(*key))

    def by_test(self) -> dict[TestId, list[PassTally]]:
        tests: dict[TestId, list[PassTally]] = {}
        for tally in self.tallies.values():
            tests.setdefault(tally.test, []).append(tally)
        return tests


def with_history(runs: Sequence[Run], history: History, index: Index[Rule]) -> list[Run]:
    """The runs, and the history's other runs with just the tests that the index names."""
    given = {run_key(run.info) for run in runs}
    stored = [run for run in history.runs if run_key(run.info) not in given]
    files = [file for file in history.files if any(index.in_file(file))]
    return [*runs, *history.with_records(stored, index.matches, files)]


def gather(runs: Sequence[Run], table: Table) -> dict[Rule, Evidence]:
    """The evidence for each rule, from the tests for which the rule wins. Give each run once.

    A rule under which nothing ran is left out.
    """
    given = {run.info.facts.release for run in runs}
    runs = [*runs, *runs_of_earlier_releases(runs)]
    runs = [*runs, *_unseen_releases(runs, table)]
    found: dict[Rule, Evidence] = {}
    for run in runs:
        _take_in(run, runs, table, found)
    extent = Extent(runs)
    for rule, evidence in found.items():
        evidence.is_complete = extent.shows_all_of(rule)
        evidence.shows_all_of = functools.partial(extent.shows_all_with, rule)
        _set_streaks(evidence.tallies.values())
        if not rule.entry.condition.values("suite"):
            _share_across_suites(evidence.tallies.values())
        _add_silent_families(rule, evidence, extent, table)
        tallies = evidence.tallies.values()
        seen = given | {tally.facts.release for tally in tallies if tally.was_tried}
        evidence.unseen_releases = sorted({tally.facts.release for tally in tallies} - seen)
    return {rule: evidence for rule, evidence in found.items() if evidence.runs}


def _take_in(run: Run, runs: Sequence[Run], table: Table, found: dict[Rule, Evidence]) -> None:
    """Count each record of the run towards the rules that win for it."""
    expectations, time = table.under(run.info.facts), run.info.start
    files = {record.id.file: record for record in run.records if record.id.is_file}
    for record in run.records:
        for rule in expectations.winners(record.id, record.variant):
            if rule.expect is not Expect.PASS and _is_telling(record, rule, run, runs):
                evidence = found.get(rule) or found.setdefault(rule, Evidence())
                # Only a skip keeps a test from running, and so from harming its file.
                file = files.get(record.id.file) if rule.expect is Expect.SKIP else None
                _count(evidence, run, time, record, file)
                if rule.expect is not Expect.SKIP and run.info.kind is not RunKind.PROBE:
                    _count_in_the_gate(evidence, run, time, record)


def _is_telling(record: Record, rule: Rule, run: Run, runs: Sequence[Run]) -> bool:
    """A file's own failure may come from tests that this run left out."""
    is_clean_end = record.id.is_file and any(map(has_passed, record.attempts))
    if not is_clean_end or rule.expect is Expect.SKIP:
        return True
    has_failed = any(attempt.outcome in FAILURES for attempt in record.attempts)
    return has_failed or speaks_for_whole_file(record.id, run, runs)


def _add_silent_families(rule: Rule, evidence: Evidence, extent: Extent, table: Table) -> None:
    """A family that lost a test's file, or its shard, has shown no fix. Give it an empty tally."""
    for tally in list(evidence.tallies.values()):
        for facts in extent.families_without(tally.test.file, tally.facts.suite):
            if rule in table.under(facts).winners(tally.test, tally.variant):
                evidence.tally(tally.test, tally.variant, facts)


def _unseen_releases(runs: Sequence[Run], table: Table) -> list[Run]:
    """An empty run for each other release that the table serves: nothing is fixed there yet."""
    seen = {(run.info.suite, run.info.family): run for run in runs}
    unseen = {
        (run.info.suite, facts.family): Run(partial_info(run.info, facts), [], run.folder)
        for run in seen.values()
        for facts in other_releases(run.info.facts, table)
        if not run.info.sample
    }
    return [run for key, run in unseen.items() if key not in seen]


@functools.cache
def machines(facts: Facts) -> Facts:
    """The facts less the versions."""
    return facts.updated(dict.fromkeys(VERSIONS, ""))


@functools.cache
def _context(facts: Facts, variant: str) -> Facts:
    """Nightly builds and patch releases of one version are evidence for the same thing."""
    versions = {name: minor_version(facts.get(name)) for name in (*VERSIONS, "python")}
    return facts.updated(
        {"backend": backend_of(variant), **{k: v for k, v in versions.items() if v}}
    )


def _count(evidence: Evidence, run: Run, time: float, record: Record, file: Record | None) -> None:
    tally = evidence.tally(record.id, record.variant, run.info.facts)
    passes = sum(map(has_passed, record.attempts))
    # A gate confirms an XPASS at once on the same machine, which says little about flakiness.
    tally.passes += [time] * (passes if run.info.kind is RunKind.PROBE else min(passes, 1))
    tally.surprises_pytorch |= any(a.outcome is Outcome.UNEXPECTED_SUCCESS for a in record.attempts)
    failures = [a for a in record.attempts if not (a.outcome in NOT_RUN or has_passed(a))]
    if file and file is not record and record.ran:  # The test may be why its file crashes at exit.
        failures += [attempt for attempt in file.attempts if attempt.outcome in FAILURES]
    if failures:
        tally.failures += failures
        tally.failed_at = max(tally.failed_at, time)
    if record.attempts:
        tally.was_tried = True
        evidence.runs.add(run.info.id)


def _count_in_the_gate(evidence: Evidence, run: Run, time: float, record: Record) -> None:
    if record.ran:
        tally = evidence.tally(record.id, record.variant, run.info.facts)
        has_failed = any(attempt.outcome in FAILURES for attempt in record.attempts)
        tally.latest_in_the_gate = max(tally.latest_in_the_gate, (time, has_failed))


def _set_streaks(tallies: Iterable[PassTally]) -> None:
    """A streak goes on across versions.

    A failure ends the streak for its own release of torch, on its runtime and on older ones.
    """
    series: dict[tuple[str, str, Facts], list[PassTally]] = {}
    for tally in tallies:
        series.setdefault((tally.test, tally.variant, machines(tally.facts)), []).append(tally)
    for versions in series.values():
        for tally in versions:
            ours = [t for t in versions if t.facts.release == tally.facts.release]
            ended = max(t.failed_at for t in ours if _runtime(t) >= _runtime(tally))
            if any(time > ended for time in tally.passes) and not tally.fails_in_the_gate:
                counted = versions if ended == -math.inf else ours + _successors(ours, versions)
                passes = (time > max(ended, t.failed_at) for t in counted for time in t.passes)
                tally.streak = sum(passes)


def _successors(ours: Sequence[PassTally], versions: Sequence[PassTally]) -> list[PassTally]:
    """The tallies of the later releases that took over from ours.

    A release that is tested beside ours may never have had the failure, so its passes show no fix.
    """
    last_pass = max(time for tally in ours for time in tally.passes)
    later = (t for t in versions if release(t.facts.release) > release(ours[0].facts.release))
    return [tally for tally in later if all(time > last_pass for time in tally.passes)]


def _share_across_suites(tallies: Collection[PassTally]) -> None:
    """Too few passes in one suite do not hold up a fix that another shows on the same machines."""

    def key(tally: PassTally) -> object:
        return tally.test, tally.variant, _in_any_suite(tally.facts)

    longest = {key(tally): tally.streak for tally in sorted(tallies, key=lambda t: t.streak)}
    for tally in tallies:
        if tally.passes and not tally.failures:
            tally.streak = longest[key(tally)]


@functools.cache
def _in_any_suite(facts: Facts) -> Facts:
    return facts.updated({"suite": ""})


def _runtime(tally: PassTally) -> tuple[int, ...]:
    return release(tally.facts.runtime or "")
