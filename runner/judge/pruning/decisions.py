"""What becomes of each line of the table, given its evidence."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from runner.judge.error_text import steady_errors
from runner.judge.guard import NewLine, Proposal
from runner.judge.pruning.evidence import Evidence, Tally
from runner.judge.pruning.narrowing import unproven, what_remains
from runner.judge.verdict import DEFAULT_MIN_PASSES
from runner.model.ids import TestId
from runner.model.selectors import MODULE, Expect, Index, Selector
from runner.support.text import count
from runner.table.model import EntryFields, Rule

MIN_PASSES_OF_A_FLAKE = 30
"""A test that fails one run in ten passes this many in a row less than one time in twenty."""


class Action(Enum):
    KEPT = "kept"
    REMOVED = "removed"
    NARROWED = "narrowed"
    NOW_FAIL = "now fail"
    NOW_PASS = "now pass"


@dataclass(frozen=True)
class Decision:
    rule: Rule
    action: Action
    why: str
    replacements: Sequence[tuple[EntryFields, Selector]] = ()
    removes_line: bool = False

    @property
    def changes_table(self) -> bool:
        return self.removes_line or bool(self.replacements)

    def as_proposal(self) -> Proposal:
        lines = [NewLine(self.rule.entry.path, *line) for line in self.replacements]
        return Proposal([self.rule] if self.removes_line else [], lines)


_Fates = dict[TestId, EntryFields | None]
"""For each of a rule's tests: the fields under which it stays listed, or None if it goes."""


def decide(
    rule: Rule, evidence: Evidence, min_passes: int | None = None, *, skip_to_fail: bool = False
) -> Decision:
    """`min_passes` is the number that the user has stated, which then holds for every entry."""
    fields = rule.entry.fields
    if min_passes is None:
        min_passes = MIN_PASSES_OF_A_FLAKE if rule.expect is Expect.FLAKY else DEFAULT_MIN_PASSES
    fates: _Fates = {}
    for test, tallies in evidence.by_test().items():
        fates[test] = what_remains(rule, tallies, min_passes)
        if any(tally.surprises_pytorch for tally in tallies):  # unlisted, it would be an XPASS
            passing = dataclasses.replace(fields, expect=Expect.PASS, errors=())
            fates[test] = fields if fates[test] else passing
        elif fates[test] == fields and skip_to_fail:
            fates[test] = _as_failure(rule, tallies, min_passes)
    why, kinds = _summary(evidence, fates, min_passes), set(fates.values())
    if kinds == {fields}:
        if all(tally.is_fixed(min_passes) for tally in evidence.tallies.values()):
            why += "; no `unless` can say where it is fixed, so narrow it yourself"
        return Decision(rule, Action.KEPT, why)
    if not (evidence.is_complete or _names_only(rule, evidence)):
        return _with_exceptions(rule, fates, why)
    if len(kinds) == 1:  # all alike, so the selector stays whole
        left = [(kind, rule.selector) for kind in kinds if kind]
        return Decision(rule, _action(fields, kinds.pop()), why, left, removes_line=True)
    if "platform" in unproven(rule, evidence.facts) and rule.has_placeholder:
        return Decision(rule, Action.KEPT, f"{why}; its tests' names would not cover other devices")
    if fates.get(TestId(rule.selector.file)):
        return Decision(rule, Action.KEPT, f"{why}; the file itself is not clean yet")
    left = [(fate, Selector.of(test)) for test, fate in fates.items() if fate]
    return Decision(rule, Action.NARROWED, why, left, removes_line=True)


def _names_only(rule: Rule, evidence: Evidence) -> bool:
    """Whether the rule is one test's whole id, and so cannot name any that the runs lack."""

    def is_its_id(tally: Tally) -> bool:
        exact = Selector.of(tally.test)
        spellings = {exact, exact._replace(cls=exact.cls or MODULE)}
        return not spellings.isdisjoint(rule.selectors_for(tally.facts))

    is_about_one = bool(rule.selector.name) or rule.expect is not Expect.SKIP
    return is_about_one and all(map(is_its_id, evidence.tallies.values()))


def _action(before: EntryFields, after: EntryFields | None) -> Action:
    if after is None:
        return Action.REMOVED
    if after.expect is before.expect:
        return Action.NARROWED
    return Action.NOW_FAIL if after.expect is Expect.FAIL else Action.NOW_PASS


def _with_exceptions(rule: Rule, fates: _Fates, why: str) -> Decision:
    """The rule may name tests that no run shows, so it stays, and exact entries override it."""
    reason = f"Fixed, unlike other tests of {rule.selector}"
    passing = dataclasses.replace(rule.entry.fields, reason=reason, expect=Expect.PASS, errors=())
    fixed = [test for test, fate in fates.items() if fate is None and _can_override(rule, test)]
    if not fixed:
        return Decision(rule, Action.KEPT, f"{why}; probe all of it with --entry {rule.place}")
    why += "; the runs may not show all of its tests"
    return Decision(rule, Action.NARROWED, why, [(passing, Selector.of(test)) for test in fixed])


def _can_override(rule: Rule, test: TestId) -> bool:
    if rule.has_placeholder:
        return rule.selector.has_wildcard and bool(rule.selector.name)
    index: Index[bool] = Index()
    index.add(rule.selector, rule.expect, False)
    index.add(Selector.of(test), Expect.PASS, True)
    return index.winners(test) == [True]


def _as_failure(rule: Rule, tallies: list[Tally], times: int) -> EntryFields:
    fields = rule.entry.fields
    if unproven(rule, [tally.facts for tally in tallies]):
        return fields
    errors = steady_errors([attempt for tally in tallies for attempt in tally.failures])
    is_steady = all(not tally.passes and len(tally.failures) >= times for tally in tallies)
    if fields.expect is not Expect.SKIP or errors is None or not is_steady:
        return fields
    return dataclasses.replace(fields, expect=Expect.FAIL, errors=errors)


def _summary(evidence: Evidence, fates: _Fates, min_passes: int) -> str:
    tallies = evidence.tallies.values()
    passes, failures = sum(len(t.passes) for t in tallies), sum(len(t.failures) for t in tallies)
    text = f"{count(passes, 'pass', 'passes')} and {count(failures, 'failure')}"
    text += f" in {count(len(evidence.runs), 'run')}"
    places = {" ".join(filter(None, (f.platform, f.arch, f.backend))) for f in evidence.facts}
    if any(places):
        text += f" ({', '.join(sorted(places))})"
    if any(tally.fails_in_the_gate and tally.passes for tally in tallies):
        text += ", but it fails in the latest ordinary run"
    if len(fates) > 1:
        return f"{text}, {list(fates.values()).count(None)} of {len(fates)} results fixed"
    if all(tally.is_fixed(min_passes) for tally in tallies):
        return f"{text}, {min(t.streak for t in tallies)} since it failed" if failures else text
    if failures:
        streak = min(tally.streak for tally in tallies)
        return f"{text}, {streak} since it failed, needs {min_passes}" if streak else text
    return f"{text}, needs {min_passes}" if passes else f"{text}, as PyTorch skips it"
