"""What the runs say about each line of the table: where its tests are fixed, and where not."""

import functools
from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from runner.judge.verdict import DEFAULT_MIN_PASSES
from runner.model.behaviour import Behaviour
from runner.model.facts import Facts, release
from runner.model.nights import Night
from runner.model.records import FAILURES, that_count
from runner.model.selectors import MODULE, Expect, OpFilter, Selector
from runner.table.model import Rule, Table
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import Family
from runner.upkeep.tracks import Sighting, Track, passes_in, tracks_of

MIN_PASSES_OF_A_FLAKE = 30
"""A test that fails one run in ten passes this many in a row less than one time in twenty."""


class LineEvidence:
    """The tracks of the tests for which one line wins."""

    def __init__(self, rule: Rule, sightings: Sequence[Sighting], evidence: Evidence) -> None:
        self.rule = rule
        self.runs = {sighting.source for sighting in sightings if that_count(sighting.attempts)}
        """The runs in which one of the tests was tried."""
        self._evidence = evidence
        self._names_a_suite = bool(rule.entry.condition.values("suite"))
        self.by_test = tracks_of(sightings)
        self.silent: dict[Facts, Family] = {}
        """The families on which the line applies, and that have no result for one of its tests.
        Each stands here once for each suite and backend."""

    @property
    def tracks(self) -> list[Track]:
        return list(chain.from_iterable(self.by_test.values()))

    @functools.cached_property
    def facts(self) -> list[Facts]:
        """The distinct facts of the runs that have one of the tests."""
        return _facts_of(chain.from_iterable(track.sightings for track in self.tracks))

    @functools.cached_property
    def is_complete(self) -> bool:
        """Whether the runs show every test that the line names."""
        return all(map(self._names_exactly, self.tracks)) or self.shows_all()

    def shows_all(self, only: OpFilter | None = None) -> bool:
        """Whether the runs have every test of the line, or those with `only`.

        A run on a family where the line does not apply may have more, but says nothing of them.
        """
        return self._evidence.extent.shows_all_of(self._nights, self.rule, only)

    @functools.cached_property
    def _nights(self) -> list[Night]:
        families = {facts.family for facts in self.facts}
        return [night for night in self._evidence.nights if night.info.facts.family in families]

    def _names_exactly(self, track: Track) -> bool:
        """Whether the line is the whole id of the track's test, and so names no other."""
        if self.rule.expect is Expect.SKIP and not self.rule.selector.name:
            return False  # A skipped file stands for its tests too.
        exact = Selector.of(track.test)
        spellings = {exact, exact._replace(cls=exact.cls or MODULE)}
        return not spellings.isdisjoint(self.rule.selectors_for(track.facts))

    def set_silent_families_aside(self, table: Table) -> None:
        """Find the silent families, and drop their tracks: they keep the line as it is."""
        for tracks in self.by_test.values():
            for track in tracks:
                if track.was_tried:
                    self._note_silent_families(track, table)
        silent = {facts.family for facts in self.silent}
        remaining = {}
        for test, tracks in self.by_test.items():
            if kept := [track for track in tracks if track.facts.family not in silent]:
                remaining[test] = kept
        self.by_test = remaining

    def _note_silent_families(self, track: Track, table: Table) -> None:
        silent = self._evidence.families.silent_about(
            track,
            self.by_test[track.test],
            in_one_suite=self._names_a_suite,
            listed_as=self.rule.expect,
        )
        for family, facts in silent.items():
            if self.rule in table.under(facts).winners(track.test, track.variant):
                self.silent[facts] = family

    def passes_needed(self, track: Track, min_passes: int | None) -> int:
        """The passes that prove a fix. A `min_passes` from the user holds for a flake too."""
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
        """Whether the passes of another suite or release on the same machines count for a track."""
        is_comparable = (
            other.variant == track.variant and other.facts.machines == track.facts.machines
        )
        if not is_comparable or not other.ran:
            return False
        if other.suite != track.suite:
            return not track.failures and not self._names_a_suite
        # A release that is tested beside one that failed may never have had the failure. It counts
        # only if it has taken that one's place.
        is_later = release(other.facts.release) > release(track.facts.release)
        has_taken_over = is_later and other.ran[0].source.start > track.ran[-1].source.start
        return not track.failures or has_taken_over

    def fails_in_the_gate(self, track: Track) -> bool:
        """Whether the test failed in its latest ordinary run.

        A probe runs a test apart from its neighbours, so its passes do not outweigh this.
        """
        in_gates = [sighting for sighting in track.ran if not sighting.source.is_probe]
        if self.rule.expect is Expect.SKIP or not in_gates:
            return False
        return any(attempt.outcome in FAILURES for attempt in in_gates[-1].failures)

    def is_fixed(self, track: Track, min_passes: int | None) -> bool:
        passes = self.passes_since_failure(track)
        return passes > 0 and passes >= self.passes_needed(track, min_passes)

    def fixed_and_unfixed(
        self, tracks: Sequence[Track], min_passes: int | None
    ) -> tuple[list[Facts], list[Facts]]:
        """The facts under which these tracks are fixed, and those under which they are not."""
        fixed: list[Facts] = []
        unfixed: list[Facts] = []
        for track in tracks:
            proven = _facts_of(track.streak) if self.is_fixed(track, min_passes) else []
            fixed += proven
            unfixed += [facts for facts in _facts_of(track.sightings) if facts not in proven]
        unfixed = list(dict.fromkeys(unfixed))
        return [facts for facts in dict.fromkeys(fixed) if facts not in unfixed], unfixed


def is_a_flake(track: Track) -> bool:
    return bool(track.failures) and track.state is Behaviour.FLAKY


def _facts_of(sightings: Iterable[Sighting]) -> list[Facts]:
    return list(dict.fromkeys(sighting.facts for sighting in sightings))


def evidence_for(rules: Sequence[Rule], evidence: Evidence, table: Table) -> list[LineEvidence]:
    """The evidence for each of the rules under which some test was tried, in their order."""
    prunable = [rule for rule in rules if rule.expect is not Expect.PASS]
    by_rule: dict[Rule, list[Sighting]] = {rule: [] for rule in prunable}
    for sighting in evidence.sightings(Table(prunable).on_any_machine.matches):
        for rule in sighting.winners(table):
            if rule in by_rule:
                by_rule[rule].append(_with_suspicions(sighting, rule))
    lines = []
    for rule, sightings in by_rule.items():
        line = LineEvidence(rule, sightings, evidence)
        if line.runs:
            line.set_silent_families_aside(table)
            lines.append(line)
    return lines


def _with_suspicions(sighting: Sighting, rule: Rule) -> Sighting:
    """Charge a skipped test with its file's failures: its skip may prevent a crash at exit."""
    if rule.expect is not Expect.SKIP or sighting.test.is_file:
        return sighting
    failures = sighting.source.failures_of_files.get(sighting.test.file, ())
    return replace(sighting, suspected_of=failures)
