"""The guard through which `add`, `prune` and `check` pass every edit of the table.

A command proposes changes. The guard judges the runs that the command was given under the table as
it would then be, and withholds each proposal that would hide a healthy test or turn a result red.
So a mistake in a command's reasoning costs an edit, and never a verdict.
"""

from collections.abc import Container, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

from runner.judge.verdict import Status, fails_the_gate, judge
from runner.model.ids import ResultKey, TestId
from runner.model.records import FAILURES, that_count, that_ran
from runner.model.selector_index import Index
from runner.model.selectors import Expect, Selector
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.editor import Edits
from runner.table.model import EntryFields, Rule, Table, any_device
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
    while True:
        edits = edits_for((p for p in proposals if p not in withheld), Edits(after))
        edited = edits.applied_to(table)
        harms: dict[Proposal, str] = {}
        exposed = _open_to_harm(sightings, edited)
        for effect in _effects([s for s in sightings if s.test in exposed], table, edited):
            for proposal in effect.causes(index, withheld):
                if (harm := effect.harm(proposal)) and not effect.is_overtaken(evidence):
                    harms.setdefault(proposal, harm)
        if not harms:
            return SafeEdits(edits, edited, withheld, {s.test for s in sightings} - exposed)
        withheld |= harms


def _open_to_harm(sightings: Sequence[Sighting], edited: Table) -> set[TestId]:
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
        self._sighting, self._same_test = sighting, same_test
        old, new = sighting.winners(table), sighting.winners(edited)
        self._then, self._now = judge(sighting.attempts, old), judge(sighting.attempts, new)
        self._changed = {rule.entry.fields for rule in old} ^ {rule.entry.fields for rule in new}
        self._becomes_flaky = _is_flaky(new) and not _is_flaky(old)

    def causes(
        self, index: Index[tuple[Proposal, EntryFields]], withheld: Container[Proposal]
    ) -> list[Proposal]:
        """The proposals that take away the result's line, or that bring its new one.

        If the status changes and no line is plainly the cause, all that name the test are suspect.
        """
        if not self._changed and self._then is self._now:
            return []
        matches = [
            match for match in index.matches(self._sighting.test) if match[0] not in withheld
        ]
        return [p for p, fields in matches if fields in self._changed] or [p for p, _ in matches]

    def harm(self, proposal: Proposal) -> str:
        """What is wrong with the effect, if anything."""
        sighting, then, now = self._sighting, self._then, self._now
        strict = sighting.source.run.info.strict
        if fails_the_gate(now, strict=strict) and not fails_the_gate(then, strict=strict):
            return f"{self._where} would become {_FINDINGS[now]}"
        if not that_count(sighting.attempts) or _has_failed(sighting):
            return ""
        # A flake keeps its entry under a new name, although most runs show it passing.
        is_excused = self._becomes_flaky and then is Status.PASSED and not proposal.renamed
        is_excused = is_excused and not any(map(_has_failed, self._same_test))
        if is_excused or (now is Status.DESELECTED and then is not now):
            return f"{self._where} would be hidden, although it did not fail"
        return ""

    @property
    def _where(self) -> str:
        sighting = self._sighting
        return (
            f"{ResultKey(sighting.test, sighting.variant)} in {shown(sighting.source.run.folder)}"
        )

    def is_overtaken(self, evidence: Evidence) -> bool:
        """Whether a later run of the same suite and family has made this result outdated.

        A probe runs a test apart from its neighbours, so a probe never overtakes an ordinary run.
        """
        sighting, source = self._sighting, self._sighting.source
        if self._then is Status.DESELECTED and not source.is_probe:
            # The test will not run again, so any later run of its file overtakes it.
            others = [o for o in evidence.sources if sighting.test.file in o.run.info.files]
        else:
            same = [other for other in self._same_test if other.variant == sighting.variant]
            others = [other.source for other in same if that_ran(other.attempts)]
        for other in others:
            is_later = other.place == source.place and other.start > source.start
            if is_later and (source.is_probe or not other.is_probe):
                return True
        return False


def _is_flaky(winners: Sequence[Rule]) -> bool:
    return bool(winners) and winners[0].expect is Expect.FLAKY


def _has_failed(sighting: Sighting) -> bool:
    return any(attempt.outcome in FAILURES for attempt in sighting.attempts)


def _index_of(proposals: Iterable[Proposal]) -> Index[tuple[Proposal, EntryFields]]:
    index: Index[tuple[Proposal, EntryFields]] = Index()
    for proposal in proposals:
        for selector, fields in proposal.lines:
            index.add(Selector.of(any_device(str(selector))), fields.expect, (proposal, fields))
    return index
