"""What becomes of each line of the table, given its evidence."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from runner.judge.entry_errors import steady_errors
from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.records import Outcome
from runner.model.selector_index import Index
from runner.model.selectors import Expect, OpFilter, Selector
from runner.table.model import EntryFields, Rule
from runner.upkeep.conditions import unproven, where_shown, within, without
from runner.upkeep.pruning.line_evidence import LineEvidence
from runner.upkeep.pruning.summary import summary
from runner.upkeep.pruning.trimming import Fates, Trim, less, trim
from runner.upkeep.tracks import Track, passes_in

_Line = tuple[EntryFields, Selector]
_NO_UNLESS = "no `unless` can say where it is fixed, so narrow it yourself"
_INCOMPLETE = "the runs may not show all of its tests"


class Action(Enum):
    KEPT = "kept"
    REMOVED = "removed"
    NARROWED = "narrowed"
    NOW_FAIL = "now fail"
    NOW_PASS = "now pass"


@dataclass(frozen=True)
class Decision:
    rule: Rule
    why: str
    replacements: Sequence[_Line] = ()
    removes_line: bool = False
    trim: Trim | None = None
    """How a line with `ops` or `dtypes` shrinks. The shrunken line is not among `replacements`."""

    @property
    def changes_table(self) -> bool:
        return self.removes_line or bool(self.replacements)

    @property
    def action(self) -> Action:
        if not self.changes_table:
            return Action.KEPT
        is_trimmed = self.trim is not None and less(self.rule.selector.only, self.trim.dropped)
        if not (self.replacements or is_trimmed):
            return Action.REMOVED
        for fields, selector in self.replacements[:1]:
            if selector == self.rule.selector and fields.expect is not self.rule.expect:
                return Action.NOW_FAIL if fields.expect is Expect.FAIL else Action.NOW_PASS
        return Action.NARROWED


def decide(
    line: LineEvidence, min_passes: int | None = None, *, skip_to_fail: bool = False
) -> Decision:
    rule = line.rule
    fates, passing_lines = _fates(line, min_passes, skip_to_fail=skip_to_fail)
    why, kinds = summary(line, fates, min_passes), set(fates.values())
    is_unchanged = kinds <= {rule.entry.fields}
    if len(kinds) == 1 and not is_unchanged and line.is_complete:
        whole = [(fields, rule.selector) for fields in kinds if fields]
        decision = Decision(rule, why, [*whole, *passing_lines], removes_line=True)
    elif rule.selector.only:
        decision = _trimmed(line, fates, why)
    elif is_unchanged:
        is_fixed = fates and all(line.is_fixed(track, min_passes) for track in line.tracks)
        decision = Decision(rule, f"{why}; {_NO_UNLESS}" if is_fixed else why)
    elif line.is_complete:
        decision = _spelt_out(rule, fates, passing_lines, why)
    else:
        decision = _with_exceptions(rule, fates, why)
    is_broken_up = decision.removes_line and (len(kinds) > 1 or decision.trim is not None)
    if is_broken_up and rule.has_placeholder and "platform" in unproven(rule, line.facts):
        return Decision(rule, f"{why}; other devices may still need it")
    if line.silent:
        return _sparing_silent_families(decision, line, min_passes)
    return decision


def _fates(
    line: LineEvidence, min_passes: int | None, *, skip_to_fail: bool
) -> tuple[Fates, list[_Line]]:
    """What becomes of each of the line's tests, and the `pass` lines that some need besides."""
    rule, fields = line.rule, line.rule.entry.fields
    fates: dict[TestId, EntryFields | None] = {}
    passing_lines = []
    for test, tracks in line.by_test.items():
        if rule.selector.only and all(map(_is_left_to_pytorch, tracks)):
            continue  # Otherwise a test that never runs would keep nearly every operator listed.
        fixed, unfixed = line.split(tracks, min_passes)
        part = where_shown(rule, fixed, unfixed)
        fate = without(fields, part, unfixed)
        if not any(map(_surprises_pytorch, tracks)):
            if skip_to_fail and fate == fields:
                fate = _as_failure(line, tracks, min_passes)
        elif fate is None:
            fate = _as_pass(rule)
        elif fate != fields and not (rule.selector.has_wildcard or rule.selector.only):
            passing_lines.append((within(_as_pass(rule), part or {}), Selector.of(test)))
        else:
            fate = fields
        fates[test] = fate
    return fates, passing_lines


def _is_left_to_pytorch(track: Track) -> bool:
    """Whether PyTorch skips the test or expects it to fail, so that it needs no entry."""
    is_expected = all(attempt.outcome is Outcome.EXPECTED_FAILURE for attempt in track.failures)
    return track.was_tried and is_expected and not passes_in(track.ran)


def _surprises_pytorch(track: Track) -> bool:
    """Whether the test passes where PyTorch expects a failure, and so needs `expect: pass`."""
    attempts = (attempt for sighting in track.ran for attempt in sighting.attempts)
    return any(attempt.outcome is Outcome.UNEXPECTED_SUCCESS for attempt in attempts)


def _as_pass(rule: Rule, reason: str = "") -> EntryFields:
    fields = rule.entry.fields
    reason = reason or fields.reason
    return dataclasses.replace(fields, reason=reason, expect=Expect.PASS, errors=())


def _as_failure(line: LineEvidence, tracks: Sequence[Track], min_passes: int | None) -> EntryFields:
    """The fields of a `fail` entry for a skip that always fails in one way, or else the skip's."""
    rule, fields = line.rule, line.rule.entry.fields
    if rule.expect is not Expect.SKIP or unproven(rule, [track.facts for track in tracks]):
        return fields
    for track in tracks:
        if passes_in(track.ran) or len(track.failures) < line.passes_needed(track, min_passes):
            return fields
    errors = steady_errors([attempt for track in tracks for attempt in track.failures])
    if errors is None:
        return fields
    return dataclasses.replace(fields, expect=Expect.FAIL, errors=errors)


def _spelt_out(rule: Rule, fates: Fates, passing_lines: Sequence[_Line], why: str) -> Decision:
    """Replace a line whose tests fare differently by a line for each test that still needs one."""
    if fates.get(TestId(rule.selector.file)):
        return Decision(rule, f"{why}; the file itself is not clean yet")
    lines = [(fate, Selector.of(test)) for test, fate in fates.items() if fate]
    return Decision(rule, why, [*lines, *passing_lines], removes_line=True)


def _with_exceptions(rule: Rule, fates: Fates, why: str) -> Decision:
    """The rule may name tests that no run shows, so it stays, and exact entries override it."""
    passing = _as_pass(rule, f"Fixed, unlike other tests of {rule.selector}")
    fixed = [test for test, fate in fates.items() if fate is None and _can_override(rule, test)]
    if not fixed:
        return Decision(rule, f"{why}; probe all of it with --entry {rule.place}")
    return Decision(rule, f"{why}; {_INCOMPLETE}", [(passing, Selector.of(test)) for test in fixed])


def _can_override(rule: Rule, test: TestId) -> bool:
    if rule.has_placeholder:
        return rule.selector.has_wildcard and bool(rule.selector.name)
    index: Index[bool] = Index()
    index.add(rule.selector, rule.expect, False)
    index.add(Selector.of(test), Expect.PASS, True)
    return index.winners(test) == [True]


def _trimmed(line: LineEvidence, fates: Fates, why: str) -> Decision:
    """Take what is fixed out of a line's `ops` and `dtypes`."""
    rule = line.rule
    trimmed = trim(rule, fates, lambda only: line.extent.shows_all_of(rule, only))
    lines = list(trimmed.relisted)
    if trimmed.still_covered:
        passing = _as_pass(rule, "Fixed, unlike other tests with its operator or dtype")
        lines += [(passing, Selector.of(test)) for test in trimmed.still_covered]
        why += f"; {_INCOMPLETE}"
    return Decision(rule, why, lines, removes_line=bool(trimmed.dropped), trim=trimmed)


def _sparing_silent_families(
    decision: Decision, line: LineEvidence, min_passes: int | None
) -> Decision:
    """The decision for the families that have evidence. The others keep the line as it is.

    They keep its whole selector, which may name tests that only they have.
    """
    rule, fields, silent = line.rule, line.rule.entry.fields, list(line.silent.values())
    if not decision.changes_table:
        return Decision(rule, decision.why)
    shown, unfixed, new_lines = line.facts, list[Facts](), decision.replacements
    kinds = [(new.expect, selector) for new, selector in new_lines]
    if kinds == [(rule.expect, rule.selector)]:  # One narrower line can serve all.
        (shown, unfixed), new_lines = line.split(line.tracks, min_passes), []
    part = where_shown(rule, shown, [*unfixed, *silent])
    rest = without(fields, part, [*unfixed, *silent])
    if not part or not rest or (rest == fields and decision.removes_line):
        return Decision(rule, f"{decision.why}; {_NO_UNLESS}")
    lines = []
    for new, selector in new_lines:
        lines.append((new if new.expect is rule.expect else within(new, part), selector))
    lines += [(rest, selector) for selector in _taken_away(decision)]
    trimmed = decision.trim and dataclasses.replace(decision.trim, idle=OpFilter())
    return dataclasses.replace(decision, replacements=lines, trim=trimmed)


def _taken_away(decision: Decision) -> list[Selector]:
    """Selectors for all that the decision takes from its line."""
    selector, only = decision.rule.selector, decision.rule.selector.only
    if not (decision.trim and less(only, decision.trim.dropped)):
        return [selector] if decision.removes_line else []
    ops, dtypes = decision.trim.dropped
    selectors = [selector.limited_to(only._replace(ops=ops))] if ops else []
    if dtypes:
        selectors.append(selector.limited_to(only._replace(dtypes=dtypes)))
    return selectors
