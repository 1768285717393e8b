"""Which findings `add` lists, with which entry, and where that entry applies."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from runner.judge.results import Result, judge_runs
from runner.judge.unstable_files import over_the_limit
from runner.judge.verdict import Status
from runner.model.behaviour import Behaviour
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.runs import RunInfo
from runner.model.selectors import Expect
from runner.table.conditions import Clause
from runner.table.model import Table
from runner.upkeep.adding.listing import Listing, reason_for
from runner.upkeep.adding.new_condition import new_condition
from runner.upkeep.adding.wanted_entry import WantedEntry, entry_for
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import Family
from runner.upkeep.tracks import ResultInRun, Sighting, Track, tracks_of

_FINDINGS = (Status.REGRESSION, Status.RECOVERED, Status.XPASS)
_SUITE_SWITCHES = (
    "PYTORCH_TEST_WITH_SLOW",
    "PYTORCH_TEST_WITH_DYNAMO",
    "PYTORCH_TEST_WITH_INDUCTOR",
)


class Triage:
    """The findings of the chosen tests, sorted by what `add` can do about them."""

    def __init__(
        self,
        evidence: Evidence,
        table: Table,
        is_chosen: Callable[[TestId], bool],
        roots: Sequence[Path],
        *,
        lists_any_flake: bool,
    ) -> None:
        """`roots` are those of the table's suites."""
        self._evidence, self._table = evidence, table
        self._roots, self._lists_any_flake = roots, lists_any_flake
        self._widest_condition = functools.cache(self._find_widest_condition)

        self.results = list(judge_runs(evidence.runs, table, every_file=True))
        self._unstable_files, _ = over_the_limit(evidence.runs, self.results)
        self._findings: dict[ResultInRun, Result] = {}
        for result in self.results:
            if result.status in _FINDINGS and is_chosen(result.id):
                self._findings[result.run, result.id, result.variant] = result
        tests = {result.id for result in self._findings.values()}
        self.tracks = tracks_of(evidence.sightings(tests.__contains__))
        """The tracks of each test that has a finding."""

        self.to_list: list[Listing] = []
        self.one_offs: list[Track] = []
        """The flakes that were seen once, and failed no run."""
        self.recoveries: list[Track] = []
        """The tests that failed on an earlier night, and have passed since."""
        self.fixed: list[Track] = []
        """The tests that pass under a `fail` entry, which no further entry can settle."""
        self.spared: dict[Family, None] = {}
        """The silent families that a condition leaves out, as an ordered set."""
        for test in sorted(self.tracks):
            with_findings = [track for track in self.tracks[test] if self._findings_in(track.ran)]
            # One track's entry depends on the states of the others, so all states come first.
            for track in with_findings:
                track.is_known_flake = evidence.is_flaky_in_history(track)
            for track in with_findings:
                self._sort(track)

    def _findings_in(self, sightings: Sequence[Sighting]) -> list[Result]:
        findings = []
        for sighting in sightings:
            if finding := self._findings.get(sighting.key):
                findings.append(finding)
        return findings

    def _sort(self, track: Track) -> None:
        """Put a track that has had a finding in the list that it belongs to, if any."""
        findings = self._findings_in(track.current)
        if not findings:
            if track.state is Behaviour.PASSING:
                self.recoveries.append(track)
            return
        latest = findings[-1]
        if latest.status is Status.XPASS and latest.entry and track.state is Behaviour.PASSING:
            self.fixed.append(track)
        elif entry := self._wanted_entry(track):
            if self._lists_any_flake or len(findings) > 1 or self._fails_its_run(latest):
                self.to_list.append(self._listing(track, entry, latest))
            else:
                self.one_offs.append(track)

    def _wanted_entry(self, track: Track) -> WantedEntry | None:
        entry = entry_for([track])
        if entry != WantedEntry(Expect.FLAKY, errors=()):
            return entry
        # Only the history has seen it fail, so it keeps the errors of its `fail` line.
        errors: list[str] = []
        for rule in track.ran[-1].winners(self._table):
            errors += rule.entry.fields.errors
        return WantedEntry(Expect.FLAKY, tuple(dict.fromkeys(errors)))

    def _fails_its_run(self, finding: Result) -> bool:
        if finding.status is not Status.RECOVERED or self._evidence.runs[finding.run].info.strict:
            return True
        return (finding.run, finding.id.file) in self._unstable_files

    def _listing(self, track: Track, entry: WantedEntry, finding: Result) -> Listing:
        """Find the entry's condition: the track's platform, less where the entry may do harm.

        That is on the test's other tracks that it does not suit, and on the silent families.
        """
        tracks, reason = self.tracks[track.test], reason_for(finding)
        widest = self._widest_condition(finding.run, track.test.file, track.facts)
        required = tuple(widest.as_dict())
        families = self._evidence.families
        silent = families.silent_about(track, tracks, in_one_suite="suite" in required)
        if len(tracks) == 1 and not silent:  # A new backend may have 100,000 such failures.
            return Listing(track, entry, widest, reason)

        silent = {family: facts for family, facts in silent.items() if widest.holds(facts)}
        others = [other for other in tracks if other is not track and widest.holds(other.facts)]
        unsuited = [other for other in others if not self._suits(entry, other)]
        ran_under = tuple(other.facts for other in others if other.ran)
        excluded = (*(other.facts for other in unsuited), *silent.values())
        when = new_condition(track.facts, required, ran_under, excluded)
        for family, facts in silent.items():
            if not when.holds(facts):
                self.spared[family] = None

        if any(other.ran and when.holds(other.facts) for other in unsuited):
            # No condition can leave that track out, so one entry has to suit them all.
            covered = [other for other in others if other.ran and when.holds(other.facts)]
            entry = entry_for([track, *covered]) or entry
            return Listing(track, entry, when, reason, serves_others=True)
        return Listing(track, entry, when, reason)

    def _suits(self, entry: WantedEntry, other: Track) -> bool:
        """Whether an entry that was written for one track would do no harm on another."""
        if not other.ran:
            return other.was_tried
        wanted = entry_for([other])
        if wanted is None:
            return entry.expect is Expect.PASS
        # A finding gets an entry of its own. Anywhere else, the new entry could win over an old.
        if self._findings_in(other.current) and wanted.expect is entry.expect:
            return True
        return entry.allows_all_of(wanted)

    def _find_widest_condition(self, run_number: int, file: str, facts: Facts) -> Clause:
        """The condition of an entry if no other track or family stands against it."""
        names = ["platform", "backend"]
        if _depends_on_suite(file, self._evidence.runs[run_number].info, self._roots):
            names.append("suite")
        return new_condition(facts, required=tuple(name for name in names if facts.get(name)))


def _depends_on_suite(file: str, info: RunInfo, roots: Sequence[Path]) -> bool:
    """Whether the same id means another test in other suites, or runs there in another way."""
    flags = info.files[file].flags if file in info.files else ()
    return (
        info.has_root
        or (file in info.files and any((root / file).is_file() for root in roots))
        or not {"--inductor", "--dynamo"}.isdisjoint(flags)
        or any(switch in info.environment for switch in _SUITE_SWITCHES)
    )
