"""The families of machines that a table serves, and those of them that are silent about a test.

A family is known if `counts/` has a file for it, or if one of the nights ran on it. The nights of a
history are among those. A family is silent about a test if it may run the test, but the given runs
have no result for it from that family.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.changes import Change, Earlier
from runner.model.facts import Facts, family_label, minor_version
from runner.model.ids import TestId
from runner.model.nights import Night
from runner.model.selectors import Expect
from runner.store.plain_junit import JUNIT_SUITE
from runner.support.files import shown
from runner.support.text import some
from runner.table.counts import CountsFolder
from runner.upkeep.extent import Extent
from runner.upkeep.tracks import Track


@dataclass(eq=False)
class Family:
    """All that is known of one family of machines."""

    facts: dict[str, str]
    suites: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    """The test files that it is known to run."""
    counts_files: list[Path] = field(default_factory=list)
    nights: list[Night] = field(default_factory=list)
    absent_tests: set[TestId] = field(default_factory=set)
    """Tests that it does not have, as a comparison with one of its nights has shown."""

    def note_suite_and_files(self, night: Night) -> None:
        self.suites.add(night.info.suite)
        for run in night.runs:
            self.files.update(run.info.files)

    def runs_suite(self, suite: str) -> bool:
        """Plain JUnit does not say which suite it is from, so it may be from any."""
        return suite in self.suites or JUNIT_SUITE in (suite, *self.suites)


class Families:
    def __init__(self, nights: Sequence[Night], counts: CountsFolder, extent: Extent) -> None:
        self._extent = extent
        self._known: dict[tuple[str, ...], Family] = {}
        self.besides = functools.cache(self._besides)
        for night in nights:
            family = self._family_with(night.info.facts)
            family.nights.append(night)
            family.note_suite_and_files(night)
        self._on_sample = any(night.info.sample for night in nights)
        for subject, file in counts.files.items():
            if self._on_sample or not subject.sample:
                family = self._family_with(subject.facts)
                family.counts_files.append(file.path)
                family.suites.add(subject.facts.suite or "")
                family.files.update(file.lines.counts)
        for night in nights:
            for run in night.runs:
                self._note_absent_tests(run.earlier)

    def add_from_history(self, night: Night) -> None:
        """Know the family of a night whose results are not at hand."""
        if self._on_sample or not night.info.sample:
            self._family_with(night.info.facts).note_suite_and_files(night)

    def _family_with(self, facts: Facts) -> Family:
        return self._known.setdefault(facts.family, Family(family_facts(facts)))

    def _note_absent_tests(self, comparisons: Sequence[Earlier]) -> None:
        """A test that is new since an earlier run is absent from that run's family.

        A renamed test is not. An entry by operator or dtype would reach it under its old name.
        """
        for earlier in comparisons:
            if family := self._known.get(earlier.facts.family):
                new = [label.id for label in earlier.labels if label.change is Change.NEW_TEST]
                family.absent_tests.update(new)

    def _besides(self, facts: Facts) -> dict[Family, Facts]:
        """The other families. Each has `facts` where its own are not known, such as its runtime."""
        others = {}
        for family in self._known.values():
            facts_there = facts.updated(family.facts)
            if facts_there.family != facts.family:
                others[family] = facts_there
        # Where some facts are unknown and just one family agrees with the rest, it is this family.
        lookalikes = [family for family in others if facts.may_be_family_of(others[family])]
        if len(lookalikes) == 1:
            del others[lookalikes[0]]
        return others

    def silent_about(
        self,
        track: Track,
        tracks: Sequence[Track],
        *,
        in_one_suite: bool,
        listed_as: Expect | None = None,
    ) -> dict[Family, Facts]:
        """The families besides the track's that may run its test, but have no result for it.

        `tracks` are all of that test. `in_one_suite` says that the edit applies only to the track's
        suite, and `listed_as` is the kind of line that it would change.
        """
        silent = {}
        tracks = [other for other in tracks if other.variant == track.variant]
        for family, facts in self.besides(track.facts).items():
            runs_it_in_any_suite = track.test.file in family.files and not in_one_suite
            if not (family.runs_suite(track.suite) or runs_it_in_any_suite):
                continue
            its_tracks = [
                other for other in tracks if self._known.get(other.facts.family) is family
            ]
            if any(other.was_tried for other in its_tracks):
                continue
            if its_tracks or not self._lacks(family, track, listed_as):
                silent[family] = facts
        return silent

    def _lacks(self, family: Family, track: Track, listed_as: Expect | None) -> bool:
        """Whether a family with no record of the test certainly has no such test."""
        test, file = track.test, track.test.file
        for night in reversed(family.nights):
            may_hide_it = listed_as is Expect.SKIP and night.may_lack_skipped_tests
            is_owed = night.coverage.owes(test) and night.coverage.has_finished(file)
            if night.info.suite != track.suite or may_hide_it or not is_owed:
                continue
            if file in self._extent.collected_files(night):
                return not test.is_file
            # A file may be lost only for a while, and would then need its lines again.
            return not (listed_as or night.coverage.files_matching(file))
        # A comparison is older than the family's nights, and the test may have come since.
        return not family.nights and test in family.absent_tests


def family_facts(facts: Facts) -> dict[str, str]:
    """Those of the facts that make a family, as far as they are known."""
    values = {"platform": facts.platform, "arch": facts.arch, "os": facts.os, **facts.own}
    values |= {"python": minor_version(facts.python), "torch": facts.release}
    return {name: value for name, value in values.items() if value}


def name_of(family: Family, others: Iterable[Facts]) -> str:
    """The fewest facts that tell a family from the others, such as `gfx950` or `torch 2.8`."""
    rounded = [facts.updated(family_facts(facts)) for facts in others]
    facts = rounded[0].updated(family.facts)
    return family_label(facts, [facts, *rounded]) or " ".join(family.facts.values())


def remarks_on_spared(spared: Iterable[Family], nights: Sequence[Night]) -> Iterator[str]:
    """A line for each family that an edit has left out for lack of evidence."""
    for family in spared:
        others = [night.info.facts for night in nights if night not in family.nights]
        name = name_of(family, others or [Facts()])
        steps = ["leave out its runs and any --history"] if family.nights else []
        if family.counts_files:
            steps.append(f"delete {some([shown(path) for path in family.counts_files], 10)}")
        yield (
            f"{name} keeps what it has, as no run shows these tests there; give one that does, or "
            f"if it is retired, {', and '.join(steps)}"
        )
