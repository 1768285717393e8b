"""What one test did on one family of machines, night after night.

A `Sighting` is one test in one run. A `Track` is all sightings of a test on one family.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from runner.history.marks import mark_of
from runner.history.timeline import Timeline
from runner.model.behaviour import Behaviour, behaviour_of, has_passed, telling_attempts
from runner.model.facts import Facts, minor_version
from runner.model.ids import ResultKey, TestId
from runner.model.nights import Night
from runner.model.records import FAILURES, Attempt, Record, that_count, that_ran
from runner.model.runs import Run, RunKind
from runner.table.model import Rule, Table

ResultInRun = tuple[int | None, TestId, str]
"""What identifies a result among several runs: the run's number, the test and the variant."""


@dataclass(frozen=True, eq=False)
class RecordSource:
    """Records that are evidence: a run's own, or those that it has kept of an earlier release."""

    run: Run
    night: Night
    facts: Facts
    start: float
    records: Sequence[Record]
    run_number: int | None = None
    """The run's position among the given runs. None for records that it has only kept."""

    @functools.cached_property
    def suite_and_family(self) -> tuple[str, tuple[str, ...]]:
        return self.run.info.suite, self.facts.family

    @property
    def is_probe(self) -> bool:
        return self.run.info.kind is RunKind.PROBE

    @functools.cached_property
    def failures_of_files(self) -> dict[str, list[Attempt]]:
        """How each file failed outside its tests, if it did."""
        failures: dict[str, list[Attempt]] = {}
        for record in self.records:
            if record.id.is_file:
                failures[record.id] = [
                    attempt for attempt in record.attempts if attempt.outcome in FAILURES
                ]
        return failures


class Sighting(Struct, frozen=True, gc=False):
    """One test in one run. It has no attempts if the table skipped it, or if it went missing."""

    test: TestId
    variant: str
    attempts: tuple[Attempt, ...]
    source: RecordSource
    suspected_of: Sequence[Attempt] = ()
    """Failures of its file that the test may have caused."""

    @property
    def key(self) -> ResultInRun:
        return self.source.run_number, self.test, self.variant

    @property
    def facts(self) -> Facts:
        """The facts as an edit names them."""
        return _in_round_numbers(self.source.facts, self.variant)

    @property
    def failures(self) -> list[Attempt]:
        """The attempts that did not pass, including those that PyTorch expects to fail."""
        own = [attempt for attempt in telling_attempts(self.attempts) if not has_passed(attempt)]
        return [*own, *self.suspected_of]

    @property
    def passes(self) -> int:
        """The independent passes. A gate's retry follows at once, so it adds none."""
        passes = sum(map(has_passed, telling_attempts(self.attempts)))
        return passes if self.source.is_probe else min(passes, 1)

    def winners(self, table: Table) -> list[Rule]:
        """The lines of the table that decide this result."""
        return table.under(self.source.facts).winners(self.test, self.variant)


@functools.cache
def _in_round_numbers(facts: Facts, variant: str) -> Facts:
    """Nightly builds and patch releases of one version are evidence for the same thing."""
    versions = {}
    for name in ("torch", "runtime", "python"):
        if version := minor_version(facts.get(name)):
            versions[name] = version
    return facts.for_variant(variant).updated(versions)


class Track:
    """The sightings of one test under one variant, in one suite, on one family."""

    def __init__(self, sightings: list[Sighting]) -> None:
        self.sightings = sorted(sightings, key=lambda sighting: sighting.source.start)
        self.latest = self.sightings[-1]
        self.test, self.variant = self.latest.test, self.latest.variant
        self.suite, self.facts = self.latest.source.run.info.suite, self.latest.facts
        self.ran = [sighting for sighting in self.sightings if that_ran(sighting.attempts)]
        """The sightings in which the test was executed, the oldest first."""
        self.is_known_flake = False
        """Whether nights that are not among the sightings show that the test is flaky."""

    @property
    def was_tried(self) -> bool:
        """Whether the test has a result, if only that PyTorch skips it."""
        return bool(self.ran) or any(that_count(sighting.attempts) for sighting in self.sightings)

    @functools.cached_property
    def timeline(self) -> Timeline:
        """The nights on which the test ran. As in the history, a probe does not overrule them."""
        in_gates = [sighting for sighting in self.ran if not sighting.source.is_probe]
        nights: dict[float, Night] = {}
        attempts: dict[float, list[Attempt]] = {}
        for sighting in in_gates or self.ran or [self.latest]:
            # A test is in one run of each night. Runs of one time have no order, and count as one.
            source = sighting.source
            nights[source.start] = Night([source.run])
            attempts.setdefault(source.start, []).extend(sighting.attempts)
        marks = "".join(map(mark_of, attempts.values()))
        return Timeline(ResultKey(self.test, self.variant), list(nights.values()), marks)

    @property
    def state(self) -> Behaviour:
        if self.is_known_flake:
            return Behaviour.FLAKY
        if len(self.ran) == 1:  # A new backend may have 100,000 failures, each of one night.
            return behaviour_of(self.ran[0].attempts)
        return self.timeline.state()

    @property
    def current(self) -> list[Sighting]:
        """The sightings that show today's state: none from before a break or a fix."""
        if len(self.ran) < 2 or self.state is Behaviour.FLAKY:
            return self.ran
        since = self.timeline.since.start
        return [sighting for sighting in self.ran if sighting.source.start >= since]

    @functools.cached_property
    def failures(self) -> list[Attempt]:
        failures = []
        for sighting in self.ran:
            failures += sighting.failures
        return failures

    @functools.cached_property
    def streak(self) -> list[Sighting]:
        """The sightings since the last failure."""
        times = [sighting.source.start for sighting in self.ran if sighting.failures]
        last_failure = max(times, default=-math.inf)
        return [sighting for sighting in self.ran if sighting.source.start > last_failure]


def tracks_of(sightings: Iterable[Sighting]) -> dict[TestId, list[Track]]:
    """For each test: a track for each variant, suite and family."""
    groups: dict[tuple[TestId, str, object], list[Sighting]] = {}
    for sighting in sightings:
        key = (sighting.test, sighting.variant, sighting.source.suite_and_family)
        groups.setdefault(key, []).append(sighting)
    tracks: dict[TestId, list[Track]] = {}
    for group in groups.values():
        tracks.setdefault(group[0].test, []).append(Track(group))
    return tracks


def passes_in(sightings: Iterable[Sighting]) -> int:
    return sum(sighting.passes for sighting in sightings)


def failures_in(sightings: Iterable[Sighting]) -> int:
    """The independent failures. As with passes, only a probe can have more than one."""
    failures = 0
    for sighting in sightings:
        own = len(sighting.failures)
        failures += own if sighting.source.is_probe else min(own, 1)
    return failures
