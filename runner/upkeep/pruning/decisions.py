"""What becomes of each line of the table, given its evidence."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from runner.judge.error_text import steady_errors
from runner.judge.verdict import DEFAULT_MIN_PASSES
from runner.model.ids import TestId
from runner.model.selectors import MODULE, Expect, Index, Selector
from runner.support.text import count, some
from runner.table.conditions import Clause
from runner.table.model import EntryFields, Rule
from runner.upkeep.pruning.evidence import Evidence, PassTally
from runner.upkeep.pruning.narrowing import unproven, what_remains
from runner.upkeep.pruning.trimming import Fates, Trim, trim, without

MIN_PASSES_OF_A_FLAKE = 30
"""A test that fails one run in ten passes this many in a row less than one time in twenty."""

_Line = tuple[EntryFields, Selector]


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
    replacements: Sequence[_Line] = ()
    removes_line: bool = False
    trim: Trim | None = None
    """How a line with `ops` or `dtypes` shrinks. The shrunken line is not among `replacements`."""

    @property
    def changes_table(self) -> bool:
        return self.removes_line or bool(self.replacements)


def decide(
    rule: Rule, evidence: Evidence, min_passes: int | None = None, *, skip_to_fail: bool = False
) -> Decision:
    """Decide what becomes of one line. A `min_passes` from the user holds for `flaky` lines too."""
    fields = rule.entry.fields
    if min_passes is None:
        min_passes = MIN_PASSES_OF_A_FLAKE if rule.expect is Expect.FLAKY else DEFAULT_MIN_PASSES
    fates, passing_lines = _fates(rule, evidence, min_passes, skip_to_fail=skip_to_fail)
    why, kinds = _summary(evidence, fates, min_passes), set(fates.values())
    changes_whole = evidence.is_complete and len(kinds) == 1 and kinds != {fields}
    if rule.selector.only and not changes_whole:
        return _trimmed(rule, evidence, fates, why)
    if kinds == {fields}:
        if all(tally.is_fixed(min_passes) for tally in evidence.tallies.values()):
            why += "; no `unless` can say where it is fixed, so narrow it yourself"
        return Decision(rule, Action.KEPT, why)
    if not (evidence.is_complete or _names_only(rule, evidence)):
        return _with_exceptions(rule, fates, why)
    if len(kinds) == 1:  # All of its tests fare alike, so the selector stays whole.
        left = [(kind, rule.selector) for kind in kinds if kind] + passing_lines
        return Decision(rule, _action(fields, kinds.pop()), why, left, removes_line=True)
    return _spelt_out(rule, evidence, fates, passing_lines, why)


def _spelt_out(
    rule: Rule, evidence: Evidence, fates: Fates, passing_lines: Sequence[_Line], why: str
) -> Decision:
    """Replace a line whose tests fare differently by a line for each test that still needs one."""
    fields = rule.entry.fields
    if _is_needed_on_other_devices(rule, evidence):
        return Decision(rule, Action.KEPT, f"{why}; other devices may still need it")
    if fates.get(TestId(rule.selector.file)):
        return Decision(rule, Action.KEPT, f"{why}; the file itself is not clean yet")
    left = [*((fate, Selector.of(test)) for test, fate in fates.items() if fate), *passing_lines]
    if evidence.unseen_releases:  # On those, the selector may name tests that no run shows.
        when = Clause.of({**fields.when.as_dict(), "torch": evidence.unseen_releases})
        left.append((dataclasses.replace(fields, when=when), rule.selector))
    return Decision(rule, Action.NARROWED, why, left, removes_line=True)


def _is_needed_on_other_devices(rule: Rule, evidence: Evidence) -> bool:
    """Whether a line with `{device}` also applies on platforms that no run shows."""
    return rule.has_placeholder and "platform" in unproven(rule, evidence.facts)


def _fates(
    rule: Rule, evidence: Evidence, min_passes: int, *, skip_to_fail: bool
) -> tuple[Fates, list[_Line]]:
    """What becomes of each of the rule's tests, and the `pass` lines that some need besides."""
    fields = rule.entry.fields
    passing = dataclasses.replace(fields, expect=Expect.PASS, errors=())
    fates: dict[TestId, EntryFields | None] = {}
    passing_lines = []
    for test, tallies in evidence.by_test().items():
        if rule.selector.only and all(tally.is_left_to_pytorch for tally in tallies):
            continue  # Otherwise a test that never runs would keep nearly every operator listed.
        fate = what_remains(rule, tallies, min_passes)
        # Where PyTorch expects a passing test to fail, the test would be an XPASS with no line.
        if not any(tally.surprises_pytorch for tally in tallies):
            is_unchanged = fate == fields and skip_to_fail
            fate = _as_failure(rule, tallies, min_passes) if is_unchanged else fate
        elif fate is None:
            fate = passing
        elif fate != fields and not (rule.selector.has_wildcard or rule.selector.only):
            passing_lines.append((passing, Selector.of(test)))
        else:
            fate = fields
        fates[test] = fate
    return fates, passing_lines


def _trimmed(rule: Rule, evidence: Evidence, fates: Fates, why: str) -> Decision:
    """Take what is fixed out of a line's `ops` and `dtypes`."""
    found = trim(rule, fates, evidence.shows_all_of)
    if found.dropped and _is_needed_on_other_devices(rule, evidence):
        return Decision(rule, Action.KEPT, f"{why}; other devices may still need it")
    lines = list(found.relisted)
    if found.still_covered:
        reason = "Fixed, unlike other tests with its operator or dtype"
        passing = dataclasses.replace(
            rule.entry.fields, reason=reason, expect=Expect.PASS, errors=()
        )
        lines += [(passing, Selector.of(test)) for test in found.still_covered]
        why += "; the runs may not show all of its tests"
    is_left = lines or without(rule.selector.only, found.dropped)
    action = Action.NARROWED if is_left else Action.REMOVED
    action = action if lines or found.dropped else Action.KEPT
    return Decision(rule, action, why, lines, bool(found.dropped), found)


def _names_only(rule: Rule, evidence: Evidence) -> bool:
    """Whether the rule is one test's whole id, and so cannot name any that the runs lack."""

    def is_its_id(tally: PassTally) -> bool:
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


def _with_exceptions(rule: Rule, fates: Fates, why: str) -> Decision:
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


def _as_failure(rule: Rule, tallies: list[PassTally], times: int) -> EntryFields:
    """The fields of a `fail` entry for a skip that always fails in one way, or else the skip's."""
    fields = rule.entry.fields
    if unproven(rule, [tally.facts for tally in tallies]):
        return fields
    errors = steady_errors([attempt for tally in tallies for attempt in tally.failures])
    is_steady = all(not tally.passes and len(tally.failures) >= times for tally in tallies)
    if fields.expect is not Expect.SKIP or errors is None or not is_steady:
        return fields
    return dataclasses.replace(fields, expect=Expect.FAIL, errors=errors)


def _summary(evidence: Evidence, fates: Fates, min_passes: int) -> str:
    """The evidence in words: what the runs showed, and how far that is from a fix."""
    if len(fates) > 1:
        fixed = list(fates.values()).count(None)
        return f"{_what_ran(evidence)}, {fixed} of {len(fates)} results fixed"
    return ", ".join([_what_ran(evidence), *_progress(list(evidence.tallies.values()), min_passes)])


def _what_ran(evidence: Evidence) -> str:
    tallies = evidence.tallies.values()
    passes, failures = sum(len(t.passes) for t in tallies), sum(len(t.failures) for t in tallies)
    text = f"{count(passes, 'pass', 'passes')} and {count(failures, 'failure')}"
    text += f" in {count(len(evidence.runs), 'run')}"
    places = {" ".join(filter(None, (f.platform, f.arch, f.backend))) for f in evidence.facts}
    if any(places):
        text += f" ({', '.join(sorted(places))})"
    tried = {tally.facts.release for tally in tallies if tally.was_tried}
    if untried := sorted({tally.facts.release for tally in tallies} - tried):
        text += f", none on torch {some(untried)}"
    if any(tally.fails_in_the_gate and tally.passes for tally in tallies):
        text += ", but it fails in the latest ordinary run"
    return text


def _progress(tallies: Sequence[PassTally], min_passes: int) -> Iterator[str]:
    """For a line with one test: its passes since it last failed, and how many it needs."""
    streak = min((tally.streak for tally in tallies), default=min_passes)
    has_failed = any(tally.failures for tally in tallies)
    if has_failed and not streak:
        return
    if has_failed:
        yield f"{streak} since it failed"
    if streak < min_passes:
        has_passed = any(tally.passes for tally in tallies)
        yield f"needs {min_passes}" if has_passed else "as PyTorch skips it"
