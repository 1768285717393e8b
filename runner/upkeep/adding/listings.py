"""Which findings `add` lists, with which entry, and where that entry applies."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.judge.causes import cause_of
from runner.judge.results import Result, judge_runs
from runner.judge.unstable_files import over_the_limit
from runner.judge.verdict import Status
from runner.model.behaviour import Behaviour
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.runs import RunInfo
from runner.model.selectors import Expect
from runner.support.text import one_line, without_folders
from runner.table.conditions import Clause
from runner.table.model import Table
from runner.upkeep.adding.wanted_entry import WantedEntry, entry_for
from runner.upkeep.conditions import where_needed
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import Family
from runner.upkeep.tracks import Track, tracks_of

_WRONG = (Status.REGRESSION, Status.RECOVERED, Status.XPASS)
_where_needed = functools.cache(where_needed)  # Many findings share few conditions.
_SUITE_SWITCHES = (
    "PYTORCH_TEST_WITH_SLOW",
    "PYTORCH_TEST_WITH_DYNAMO",
    "PYTORCH_TEST_WITH_INDUCTOR",
)


@dataclass(frozen=True, eq=False, slots=True)
class Listing:
    """One track with the entry that it is to get."""

    track: Track
    entry: WantedEntry
    when: Clause
    reason: str
    serves_others: bool = False
    """Whether the entry must also suit tracks that no condition can tell from this one."""


class Listings:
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
        self._evidence, self._roots, self._lists_any_flake = evidence, roots, lists_any_flake
        self.results = list(judge_runs(evidence.runs, table, every_file=True))
        self._unstable, _ = over_the_limit(evidence.runs, self.results)
        self._findings: dict[tuple[int | None, TestId, str], Result] = {}
        for result in self.results:
            if result.status in _WRONG and is_chosen(result.id):
                self._findings[result.run, result.id, result.variant] = result
        tests = {result.id for result in self._findings.values()}
        self.tracks = tracks_of(evidence.sightings(tests.__contains__))
        """Of each test that has a finding."""
        self.to_list: list[Listing] = []
        self.one_offs: list[Track] = []
        """The flakes that were seen once, and failed no run."""
        self.recoveries: list[Track] = []
        """The tests that failed on an earlier night, and have passed since."""
        self.fixed: list[Track] = []
        """The tests that pass under a `fail` entry, which no further entry can settle."""
        self.spared: dict[Family, None] = {}
        """The silent families that a condition leaves out."""
        self._plain_condition = functools.cache(self._least_condition)
        for test in sorted(self.tracks):
            for track in self.tracks[test]:
                if any(self._findings_on(track, ever=True)):
                    track.is_known_flake = evidence.is_flaky_in_history(track)
            for track in self.tracks[test]:
                self._sort(track, table)

    def _findings_on(self, track: Track, *, ever: bool = False) -> Iterator[Result]:
        for sighting in track.ran if ever else track.current:
            if finding := self._findings.get((sighting.source.number, track.test, track.variant)):
                yield finding

    def _sort(self, track: Track, table: Table) -> None:
        findings = list(self._findings_on(track))
        if not findings:
            if any(self._findings_on(track, ever=True)) and track.state is Behaviour.PASSING:
                self.recoveries.append(track)
            return
        latest, entry = findings[-1], entry_for([track])
        if entry == WantedEntry(Expect.FLAKY):
            # Only the history has seen it fail, so it keeps the errors of its `fail` line.
            lines = track.ran[-1].winners(table)
            errors = (error for line in lines for error in line.entry.fields.errors)
            entry = WantedEntry(Expect.FLAKY, tuple(dict.fromkeys(errors)))
        if latest.status is Status.XPASS and latest.entry and track.state is Behaviour.PASSING:
            self.fixed.append(track)
        elif entry and (self._lists_any_flake or len(findings) > 1 or self._fails_its_run(latest)):
            self.to_list.append(self._listing(track, entry, latest))
        elif entry:
            self.one_offs.append(track)

    def _fails_its_run(self, finding: Result) -> bool:
        if finding.status is not Status.RECOVERED or self._evidence.runs[finding.run].info.strict:
            return True
        return (finding.run, finding.id.file) in self._unstable

    def _listing(self, track: Track, entry: WantedEntry, finding: Result) -> Listing:
        """The entry applies on the track's platform, but not where it may not suit the test."""
        facts, tracks = track.facts, self.tracks[track.test]
        plain = self._plain_condition(finding.run, track.test.file, facts)
        names = tuple(plain.as_dict())
        families = self._evidence.families
        silent = families.silent_about(track, tracks, in_one_suite="suite" in names)
        if len(tracks) == 1 and not silent:  # A new backend may have 100,000 such failures.
            return Listing(track, entry, plain, _reason(finding))
        silent = {family: theirs for family, theirs in silent.items() if plain.holds(theirs)}
        others = [other for other in tracks if other is not track and plain.holds(other.facts)]
        rivals = [other for other in others if not self._suits(entry, other)]
        alike = tuple(other.facts for other in others if other.ran)
        unlike = (*(rival.facts for rival in rivals), *silent.values())
        when = _where_needed(facts, names, alike, unlike)
        for family, theirs in silent.items():
            if not when.holds(theirs):
                self.spared[family] = None
        if any(rival.ran and when.holds(rival.facts) for rival in rivals):
            covered = [other for other in others if other.ran and when.holds(other.facts)]
            entry = entry_for([track, *covered]) or entry
            return Listing(track, entry, when, _reason(finding), serves_others=True)
        return Listing(track, entry, when, _reason(finding))

    def _suits(self, entry: WantedEntry, other: Track) -> bool:
        """Whether an entry that was written for one track would do no harm on another."""
        if not other.ran:
            return other.was_tried
        wanted = entry_for([other])
        if wanted is None:
            return entry.expect is Expect.PASS
        # A finding gets an entry of its own. Anywhere else, the new entry could win over an old.
        has_own_entry = any(self._findings_on(other)) and wanted.expect is entry.expect
        return has_own_entry or entry.allows_all_of(wanted)

    def _least_condition(self, run: int, file: str, facts: Facts) -> Clause:
        """The condition of an entry if no other track or family stands against it."""
        names = ["platform", "backend"]
        if _is_about_its_suite(file, self._evidence.runs[run].info, self._roots):
            names.append("suite")
        return where_needed(facts, [name for name in names if facts.get(name)], (), ())


def _is_about_its_suite(file: str, info: RunInfo, roots: Sequence[Path]) -> bool:
    """Whether the same id means another test in other suites, or runs there in another way."""
    flags = info.files[file].flags if file in info.files else ()
    return (
        info.has_root
        or (file in info.files and any((root / file).is_file() for root in roots))
        or not {"--inductor", "--dynamo"}.isdisjoint(flags)
        or any(switch in info.environment for switch in _SUITE_SWITCHES)
    )


def _reason(finding: Result) -> str:
    if finding.status is not Status.XPASS:
        return _as_reason(cause_of(finding))
    return (
        "Passes at times" if finding.entry else "Passes here, although PyTorch expects it to fail"
    )


@functools.lru_cache(maxsize=4096)
def _as_reason(cause: str) -> str:
    return one_line(re.sub(r"\*{5,}", "****", without_folders(cause)), 160).strip()
