"""What the runs say about each line of the table: where its tests are fixed, and where not."""

import functools
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from runner.judge.verdict import DEFAULT_MIN_PASSES
from runner.model.behaviour import Behaviour
from runner.model.facts import Facts, release
from runner.model.records import FAILURES, that_count
from runner.model.selectors import MODULE, Expect, Selector
from runner.table.model import Rule, Table
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import Family
from runner.upkeep.tracks import Sighting, Track, passes_in, tracks_of

MIN_PASSES_OF_A_FLAKE = 30
"""A test that fails one run in ten passes this many in a row less than one time in twenty."""


class LineEvidence:
    """The tracks of the tests for which one line wins."""

    def __init__(self, rule: Rule, sightings: Sequence[Sighting], evidence: Evidence) -> None:
        self.rule, self.extent = rule, evidence.extent
        self.runs = {s.source for s in sightings if that_count(s.attempts)}
        self._evidence = evidence
        self.by_test = tracks_of(sightings)
        self.silent: dict[Family, Facts] = {}
        """The families on which the line applies, and that have no result for one of its tests."""

    @property
    def tracks(self) -> list[Track]:
        return [track for tracks in self.by_test.values() for track in tracks]

    @functools.cached_property
    def facts(self) -> list[Facts]:
        return facts_of(sighting for track in self.tracks for sighting in track.sightings)

    @functools.cached_property
    def is_complete(self) -> bool:
        """Whether the runs show every test that the line names."""
        return all(map(self._is_whole_id, self.tracks)) or self.extent.shows_all_of(self.rule)

    def _is_whole_id(self, track: Track) -> bool:
        if self.rule.expect is Expect.SKIP and not self.rule.selector.name:
            return False  # A skipped file stands for its tests too.
        exact = Selector.of(track.test)
        spellings = {exact, exact._replace(cls=exact.cls or MODULE)}
        return not spellings.isdisjoint(self.rule.selectors_for(track.facts))

    def set_silent_families_aside(self, table: Table) -> None:
        rule, in_one_suite = self.rule, bool(self.rule.entry.condition.values("suite"))
        for tracks in self.by_test.values():
            for track in (track for track in tracks if track.was_tried):
                silent = self._evidence.families.silent_about(
                    track, tracks, in_one_suite=in_one_suite, listed_as=rule.expect
                )
                for family, facts in silent.items():
                    if rule in table.under(facts).winners(track.test, track.variant):
                        self.silent[family] = facts
        families = {facts.family for facts in self.silent.values()}
        for test, tracks in list(self.by_test.items()):
            self.by_test[test] = [track for track in tracks if track.facts.family not in families]
            if not self.by_test[test]:
                del self.by_test[test]

    def passes_needed(self, track: Track, min_passes: int | None) -> int:
        """A `min_passes` from the user holds for a flake too."""
        is_flaky = self.rule.expect is Expect.FLAKY or is_a_flake(track)
        return min_passes or (MIN_PASSES_OF_A_FLAKE if is_flaky else DEFAULT_MIN_PASSES)

    def passes_since_failure(self, track: Track) -> int:
        """The passes that speak for a fix. They go on across releases on the same machines."""
        if not track.streak or self.fails_in_the_gate(track):
            return 0
        by_suite = {track.suite: passes_in(track.streak)}
        for other in self.by_test[track.test]:
            if other is not track and self._speaks_for(other, track):
                by_suite[other.suite] = by_suite.get(other.suite, 0) + passes_in(other.streak)
        return max(by_suite.values())

    def _speaks_for(self, other: Track, track: Track) -> bool:
        """A release that is tested beside one that failed may never have had the failure."""
        own, theirs = track.facts, other.facts
        if (other.variant, theirs.machines) != (track.variant, own.machines) or not other.ran:
            return False
        if other.suite != track.suite:
            return not track.failures and not self.rule.entry.condition.values("suite")
        is_later = release(theirs.release) > release(own.release)
        has_taken_over = is_later and other.ran[0].source.start > track.ran[-1].source.start
        return not track.failures or has_taken_over

    def fails_in_the_gate(self, track: Track) -> bool:
        """A probe runs a test apart from its neighbours, so its passes do not outweigh this."""
        in_gates = [sighting for sighting in track.ran if not sighting.source.is_probe]
        if self.rule.expect is Expect.SKIP or not in_gates:
            return False
        return any(attempt.outcome in FAILURES for attempt in in_gates[-1].failures)

    def is_fixed(self, track: Track, min_passes: int | None) -> bool:
        passes = self.passes_since_failure(track)
        return passes > 0 and passes >= self.passes_needed(track, min_passes)

    def split(
        self, tracks: Sequence[Track], min_passes: int | None
    ) -> tuple[list[Facts], list[Facts]]:
        """The facts under which these tracks are fixed, and those under which they are not."""
        fixed: list[Facts] = []
        unfixed: list[Facts] = []
        for track in tracks:
            shown = facts_of(track.streak) if self.is_fixed(track, min_passes) else []
            fixed += shown
            unfixed += [facts for facts in facts_of(track.sightings) if facts not in shown]
        unfixed = list(dict.fromkeys(unfixed))
        return [facts for facts in dict.fromkeys(fixed) if facts not in unfixed], unfixed


def is_a_flake(track: Track) -> bool:
    return bool(track.failures) and track.state is Behaviour.FLAKY


def facts_of(sightings: Iterable[Sighting]) -> list[Facts]:
    return list(dict.fromkeys(sighting.facts for sighting in sightings))


def evidence_for(rules: Sequence[Rule], evidence: Evidence, table: Table) -> list[LineEvidence]:
    """For each of the rules under which something was tried, in their order."""
    sightings: dict[Rule, list[Sighting]] = {r: [] for r in rules if r.expect is not Expect.PASS}
    for sighting in evidence.sightings(Table(list(sightings)).on_any_machine.matches):
        for rule in sighting.winners(table):
            if rule in sightings:
                sightings[rule].append(_under(rule, sighting))
    lines = []
    for rule, own in sightings.items():
        line = LineEvidence(rule, own, evidence)
        if line.runs:
            line.set_silent_families_aside(table)
            lines.append(line)
    return lines


def _under(rule: Rule, sighting: Sighting) -> Sighting:
    """A skip may be what keeps a test from making its file crash at exit."""
    if rule.expect is not Expect.SKIP or sighting.test.is_file:
        return sighting
    failures = sighting.source.failures_of_files.get(sighting.test.file, ())
    return replace(sighting, suspected_of=failures)
