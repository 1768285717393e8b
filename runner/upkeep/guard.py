"""The guard through which `add`, `prune` and `check` pass every edit of the table.

A command proposes changes. The guard judges the runs that the command was given under the table as
it would then be, and withholds each proposal that would hide a healthy test or turn a result red.
So a mistake in a command's reasoning costs an edit, and never a verdict.
"""

from collections.abc import Container, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from runner.judge.verdict import Status, fails_the_gate, judge
from runner.model.ids import ResultKey, TestId
from runner.model.records import FAILURES, that_count, that_ran
from runner.model.selector_index import Index
from runner.model.selectors import Expect
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.editor import Edits
from runner.table.model import EntryFields, Rule, Table, for_any_device
from runner.upkeep.evidence import Evidence
from runner.upkeep.proposal import Proposal, edits_for
from runner.upkeep.tracks import Sighting

_FINDINGS = {
    Status.REGRESSION: "a regression",
    Status.XPASS: "an XPASS",
    Status.RECOVERED: "recovered, which fails a strict run",
}


@dataclass(frozen=True)
class SafeEdits:
    edits: Edits
    table: Table
    """The table as it will be."""
    withheld: dict[Proposal, str]
    """For each proposal that is not among the edits: the harm that it would have done."""
    settled: Set[TestId] = frozenset()
    """The tests of the proposals whose every result is then an expected failure or a skip."""

    @property
    def remarks(self) -> list[str]:
        harms = list(self.withheld.values())
        left_out = count(len(harms), "change was", "changes were")
        return [f"{left_out} left out, because otherwise {some(harms)}"] if harms else []


class _ProposedLine(NamedTuple):
    proposal: Proposal
    fields: EntryFields


def guarded(
    proposals: Sequence[Proposal], evidence: Evidence, table: Table, after: Edits | None = None
) -> SafeEdits:
    """Edit `table` by the harmless proposals.

    If `table` is itself the outcome of edits that are not written yet, `after` holds those edits.
    """
    if not proposals:
        return SafeEdits(after or Edits(), table, {})
    index = _index_of(proposals)
    sightings = list(evidence.sightings(index.matches))
    withheld: dict[Proposal, str] = {}
    # Withholding one proposal can make another harmful, so this repeats until none is.
    while True:
        edits = edits_for([proposal for proposal in proposals if proposal not in withheld], after)
        edited = edits.applied_to(table)
        unsettled = _unsettled_tests(sightings, edited)
        at_risk = [sighting for sighting in sightings if sighting.test in unsettled]
        harms: dict[Proposal, str] = {}
        for effect in _effects(at_risk, table, edited):
            for proposal in effect.causes(index, withheld):
                if (harm := effect.harm(proposal)) and not effect.is_overtaken(evidence):
                    harms.setdefault(proposal, harm)
        if not harms:
            settled = {sighting.test for sighting in sightings} - unsettled
            return SafeEdits(edits, edited, withheld, settled)
        withheld |= harms


def _unsettled_tests(sightings: Sequence[Sighting], edited: Table) -> set[TestId]:
    """The tests that need a closer look. After `add`, most results are simply `xfail`."""
    tests = set()
    for sighting in sightings:
        if judge(sighting.attempts, sighting.winners(edited)) not in (Status.XFAIL, Status.SKIPPED):
            tests.add(sighting.test)
    return tests


def _effects(sightings: Sequence[Sighting], table: Table, edited: Table) -> Iterator["_Effect"]:
    by_test: dict[TestId, list[Sighting]] = {}
    for sighting in sightings:
        by_test.setdefault(sighting.test, []).append(sighting)
    for same_test in by_test.values():
        for sighting in same_test:
            yield _Effect(sighting, same_test, table, edited)


class _Effect:
    """One result, as the table judges it today and as the edited table would."""

    def __init__(
        self, sighting: Sighting, same_test: Sequence[Sighting], table: Table, edited: Table
    ) -> None:
        """`same_test` are all sightings of the result's test."""
        self._sighting, self._same_test = sighting, same_test
        old_lines, new_lines = sighting.winners(table), sighting.winners(edited)
        self._before = judge(sighting.attempts, old_lines)
        self._after = judge(sighting.attempts, new_lines)
        old_fields = {rule.entry.fields for rule in old_lines}
        new_fields = {rule.entry.fields for rule in new_lines}
        self._changed_fields = old_fields ^ new_fields
        self._becomes_flaky = _is_flaky(new_lines) and not _is_flaky(old_lines)

    def causes(self, index: Index[_ProposedLine], withheld: Container[Proposal]) -> list[Proposal]:
        """The proposals that take away the result's line, or that bring its new one.

        If the status changes and no line is plainly the cause, all that name the test are suspect.
        """
        if not self._changed_fields and self._before is self._after:
            return []
        matches = index.matches(self._sighting.test)
        suspects = [line for line in matches if line.proposal not in withheld]
        plain_causes = [line for line in suspects if line.fields in self._changed_fields]
        return [line.proposal for line in plain_causes or suspects]

    def harm(self, proposal: Proposal) -> str:
        """What is wrong with the effect, if anything."""
        before, after = self._before, self._after
        strict = self._sighting.source.run.info.strict
        if fails_the_gate(after, strict=strict) and not fails_the_gate(before, strict=strict):
            return f"{self._where} would become {_FINDINGS[after]}"
        if self._hides_a_healthy_test(proposal):
            return f"{self._where} would be hidden, although it did not fail"
        return ""

    def _hides_a_healthy_test(self, proposal: Proposal) -> bool:
        """Whether a result that did not fail would be skipped, or be called flaky for no reason."""
        if not that_count(self._sighting.attempts) or _has_failed(self._sighting):
            return False
        if self._after is Status.DESELECTED and self._before is not Status.DESELECTED:
            return True
        if proposal.renamed:
            return False  # A flake keeps its entry under a new name, although it mostly passes.
        is_newly_excused = self._becomes_flaky and self._before is Status.PASSED
        return is_newly_excused and not any(map(_has_failed, self._same_test))

    @property
    def _where(self) -> str:
        key = ResultKey(self._sighting.test, self._sighting.variant)
        return f"{key} in {shown(self._sighting.source.run.folder)}"

    def is_overtaken(self, evidence: Evidence) -> bool:
        """Whether a later run of the same suite and family has made this result outdated.

        A probe runs a test apart from its neighbours, so a probe never overtakes an ordinary run.
        """
        sighting, source = self._sighting, self._sighting.source
        if self._before is Status.DESELECTED and not source.is_probe:
            # The test will not run again, so any later run of its file overtakes it.
            file = sighting.test.file
            others = [other for other in evidence.sources if file in other.run.info.files]
        else:
            same = [other for other in self._same_test if other.variant == sighting.variant]
            others = [other.source for other in same if that_ran(other.attempts)]
        for other in others:
            if other.suite_and_family != source.suite_and_family:
                continue
            if other.start > source.start and (source.is_probe or not other.is_probe):
                return True
        return False


def _is_flaky(winners: Sequence[Rule]) -> bool:
    return bool(winners) and winners[0].expect is Expect.FLAKY


def _has_failed(sighting: Sighting) -> bool:
    return any(attempt.outcome in FAILURES for attempt in sighting.attempts)


def _index_of(proposals: Iterable[Proposal]) -> Index[_ProposedLine]:
    """The proposals' lines, to be looked up by test, whatever their conditions and the device."""
    index: Index[_ProposedLine] = Index()
    for proposal in proposals:
        for fields, selector in proposal.lines:
            index.add(for_any_device(selector), fields.expect, _ProposedLine(proposal, fields))
    return index
