"""What becomes of each line of the table, given its evidence."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from runner.model.ids import TestId
from runner.model.selector_index import Index
from runner.model.selectors import Expect, OpFilter, Selector
from runner.table.model import Rule, TableLine
from runner.upkeep.pruning.fates import Fates, as_pass, fates_of
from runner.upkeep.pruning.line_evidence import LineEvidence
from runner.upkeep.pruning.narrowing import fixed_region, unproven_facts, within, without
from runner.upkeep.pruning.summary import summary
from runner.upkeep.pruning.trimming import Trim, trim, without_names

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
    """What `prune` does with one line. With only a rule and a reason, the line is kept."""

    rule: Rule
    why: str
    replacements: Sequence[TableLine] = ()
    removes_line: bool = False
    """Whether the line goes as it stands. With a `trim`, a part of it may stay."""
    trim: Trim | None = None
    """How a line with `ops` or `dtypes` shrinks. The shrunken line is not among `replacements`."""

    @property
    def changes_table(self) -> bool:
        return self.removes_line or bool(self.replacements)

    @property
    def leaves_a_trimmed_line(self) -> bool:
        """Whether the line has `ops` or `dtypes`, and goes on covering some of them."""
        if self.trim is None:
            return False
        return bool(without_names(self.rule.selector.only, self.trim.dropped))

    @property
    def action(self) -> Action:
        if not self.changes_table:
            return Action.KEPT
        if not self.replacements:
            return Action.NARROWED if self.leaves_a_trimmed_line else Action.REMOVED
        fields, selector = self.replacements[0]
        if selector == self.rule.selector and fields.expect is not self.rule.expect:
            return Action.NOW_FAIL if fields.expect is Expect.FAIL else Action.NOW_PASS
        return Action.NARROWED


def decide(
    line: LineEvidence, min_passes: int | None = None, *, skip_to_fail: bool = False
) -> Decision:
    """A line whose tests all fare alike changes as a whole. Otherwise it is broken up."""
    rule = line.rule
    fates, pass_lines = fates_of(line, min_passes, skip_to_fail=skip_to_fail)
    why = summary(line, fates, min_passes)
    distinct_fates = set(fates.values())
    is_unchanged = distinct_fates <= {rule.entry.fields}

    if len(distinct_fates) == 1 and not is_unchanged and line.is_complete:
        [fate] = distinct_fates
        new_lines = [TableLine(fate, rule.selector)] if fate else []
        decision = Decision(rule, why, [*new_lines, *pass_lines], removes_line=True)
    elif rule.selector.only:
        decision = _trimmed(line, fates, why)
    elif is_unchanged:
        is_fixed = fates and all(line.is_fixed(track, min_passes) for track in line.tracks)
        decision = Decision(rule, f"{why}; {_NO_UNLESS}" if is_fixed else why)
    elif line.is_complete:
        decision = _spelt_out(rule, fates, pass_lines, why)
    else:
        decision = _with_exceptions(rule, fates, why)

    # The pieces of a line with `{device}` would cover only the devices that ran.
    is_broken_up = decision.removes_line and (len(distinct_fates) > 1 or decision.trim is not None)
    if is_broken_up and rule.has_placeholder and "platform" in unproven_facts(rule, line.facts):
        return Decision(rule, f"{why}; other devices may still need it")
    if line.silent:
        return _sparing_silent_families(decision, line, min_passes)
    return decision


def _spelt_out(rule: Rule, fates: Fates, pass_lines: Sequence[TableLine], why: str) -> Decision:
    """Replace a line whose tests fare differently by a line for each test that still needs one."""
    if fates.get(TestId(rule.selector.file)):
        return Decision(rule, f"{why}; the file itself is not clean yet")
    lines = [TableLine(fate, Selector.of(test)) for test, fate in fates.items() if fate]
    return Decision(rule, why, [*lines, *pass_lines], removes_line=True)


def _with_exceptions(rule: Rule, fates: Fates, why: str) -> Decision:
    """The rule may name tests that no run shows, so it stays, and exact entries override it."""
    fixed = [test for test, fate in fates.items() if fate is None and _can_override(rule, test)]
    if not fixed:
        return Decision(rule, f"{why}; probe all of it with --entry {rule.place}")
    passing = as_pass(rule, f"Fixed, unlike other tests of {rule.selector}")
    exceptions = [TableLine(passing, Selector.of(test)) for test in fixed]
    return Decision(rule, f"{why}; {_INCOMPLETE}", exceptions)


def _can_override(rule: Rule, test: TestId) -> bool:
    """Whether a `pass` line with the test's exact name would win over the rule."""
    if rule.has_placeholder:
        return rule.selector.has_wildcard and bool(rule.selector.name)
    index: Index[str] = Index()
    index.add(rule.selector, rule.expect, "rule")
    index.add(Selector.of(test), Expect.PASS, "exception")
    return index.winners(test) == ["exception"]


def _trimmed(line: LineEvidence, fates: Fates, why: str) -> Decision:
    """Take what is fixed out of a line's `ops` and `dtypes`."""
    rule = line.rule
    trimmed = trim(rule, fates, line.shows_all)
    lines = list(trimmed.relisted)
    if trimmed.still_covered:
        passing = as_pass(rule, "Fixed, unlike other tests with its operator or dtype")
        lines += [TableLine(passing, Selector.of(test)) for test in trimmed.still_covered]
        why += f"; {_INCOMPLETE}"
    return Decision(rule, why, lines, removes_line=bool(trimmed.dropped), trim=trimmed)


def _sparing_silent_families(
    decision: Decision, line: LineEvidence, min_passes: int | None
) -> Decision:
    """Limit a decision to the families that have evidence. The others keep the line as it is.

    They keep its whole selector, which may name tests that only they have.
    """
    rule, fields = line.rule, line.rule.entry.fields
    if not decision.changes_table:
        return Decision(rule, decision.why)

    replacements = decision.replacements
    decided_for = line.facts
    keeping_the_line = list(line.silent)
    if _only_narrows_the_condition(decision):
        # One line can then serve both the silent families and those where the test still fails.
        decided_for, unfixed = line.fixed_and_unfixed(line.tracks, min_passes)
        keeping_the_line = [*unfixed, *keeping_the_line]
        replacements = replacements[1:]

    region = fixed_region(rule, decided_for, keeping_the_line)
    elsewhere = without(fields, region, keeping_the_line)
    if not region or not elsewhere or (elsewhere == fields and decision.removes_line):
        return Decision(rule, f"{decision.why}; {_NO_UNLESS}")

    lines = []
    for replacement in replacements:
        if replacement.fields.expect is rule.expect:
            lines.append(replacement)
        else:
            lines.append(TableLine(within(replacement.fields, region), replacement.selector))
    lines += [TableLine(elsewhere, selector) for selector in _taken_away(decision)]
    # A name that has no test on these families may have one on the silent ones.
    trimmed = decision.trim and dataclasses.replace(decision.trim, idle=OpFilter())
    return dataclasses.replace(decision, replacements=lines, trim=trimmed)


def _only_narrows_the_condition(decision: Decision) -> bool:
    """Whether the same line with another condition takes its place, beside any `pass` lines."""
    if not decision.replacements:
        return False
    first, *others = decision.replacements
    if any(other.fields.expect is not Expect.PASS for other in others):
        return False
    return first.fields.expect is decision.rule.expect and first.selector == decision.rule.selector


def _taken_away(decision: Decision) -> list[Selector]:
    """Selectors for all that the decision takes from its line."""
    selector = decision.rule.selector
    if not (decision.trim and decision.leaves_a_trimmed_line):
        return [selector] if decision.removes_line else []
    dropped = decision.trim.dropped
    selectors = []
    if dropped.ops:
        selectors.append(selector.limited_to(selector.only._replace(ops=dropped.ops)))
    if dropped.dtypes:
        selectors.append(selector.limited_to(selector.only._replace(dtypes=dropped.dtypes)))
    return selectors
