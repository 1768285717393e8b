"""`prune`: removing from the table what the evidence shows to be fixed, and no more."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.plugin.selectors import Expect, Index, Selector
from runner.reports import markdown
from runner.table.editor import Edits
from runner.table.model import Rule, Terms
from runner.text import count
from runner.upkeep.evidence import Evidence, Tally
from runner.upkeep.narrowing import unproven, what_remains
from runner.upkeep.probe import steady_error


@dataclass(frozen=True)
class Decision:
    rule: Rule
    action: str
    why: str
    replacements: Sequence[tuple[Terms, Selector]] = ()
    removes_line: bool = False

    @property
    def changes_table(self) -> bool:
        return self.removes_line or bool(self.replacements)


@dataclass
class _Split:
    """A rule's tests, by what is to become of them."""

    fixed: list[str] = field(default_factory=list)
    changed: dict[str, Terms] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)


def decide(rule: Rule, evidence: Evidence, min_passes: int, *, skip_to_fail: bool) -> Decision:
    split, terms = _Split(), rule.entry.terms
    tests = evidence.by_test()
    for test, tallies in tests.items():
        remaining = what_remains(rule, tallies, min_passes)
        if remaining == terms and skip_to_fail:
            remaining = _as_failure(rule, tallies, min_passes)
        if remaining is None:
            split.fixed.append(test)
        elif remaining == terms:
            split.kept.append(test)
        else:
            split.changed[test] = remaining
    why = _summary(evidence, split, min_passes)
    if not (split.fixed or split.changed):
        return Decision(rule, "kept", why)
    names_one = not rule.selector.has_wildcard and all(_is_named(rule, t) for t in tests.values())
    # Its tests' own names would not cover other devices, as the placeholder does.
    is_portable = "{device}" in str(rule.selector).lower()
    is_mixed = bool(split.kept) or bool(split.fixed and split.changed)
    if not (evidence.is_complete or names_one) or (
        is_portable and is_mixed and unproven(rule, [t.facts for t in evidence.tallies.values()])
    ):
        return _with_exceptions(rule, split, why)
    outcomes = {
        *split.changed.values(),
        *([None] if split.fixed else []),
        *([terms] if split.kept else []),
    }
    if len(outcomes) == 1:  # all alike, so the selector stays whole
        left = [(new, rule.selector) for new in outcomes if new]
        return Decision(rule, _action(terms, left), why, left, removes_line=True)
    if (
        any("::" not in test for test in (*split.kept, *split.changed))
        and rule.expect is Expect.SKIP
        and rule.selector.file in tests
    ):
        return Decision(rule, "kept", f"{why}; the file itself is not clean yet")
    left = [(terms, Selector.of(test)) for test in split.kept]
    left += [(new, Selector.of(test)) for test, new in split.changed.items()]
    return Decision(rule, "narrowed", why, left, removes_line=True)


def _is_named(rule: Rule, tallies: list[Tally]) -> bool:
    """Whether the rule is about this test alone, and not about its class, file or parameters."""
    tally = tallies[0]
    is_whole_id = any(str(selector) == tally.test for selector in rule.spelt_for(tally.facts))
    return is_whole_id and ("::" in tally.test or rule.expect is not Expect.SKIP)


def _action(before: Terms, left: Sequence[tuple[Terms, Selector]]) -> str:
    if not left:
        return "removed"
    return "narrowed" if left[0][0].expect is before.expect else f"now {left[0][0].expect.value}"


def _with_exceptions(rule: Rule, split: _Split, why: str) -> Decision:
    """The rule may name tests that no run shows, so it stays, and exact entries override it."""
    reason = f"Fixed, unlike other tests of {rule.selector}"
    passing = dataclasses.replace(rule.entry.terms, reason=reason, expect=Expect.PASS, errors=())
    exceptions = [(passing, Selector.of(test)) for test in split.fixed if _can_override(rule, test)]
    if exceptions:
        return Decision(
            rule, "narrowed", f"{why}; the runs may not show all of its tests", exceptions
        )
    return Decision(rule, "kept", f"{why}; probe all of it with --entry {rule.place}")


def _can_override(rule: Rule, test: str) -> bool:
    index: Index[bool] = Index()
    spelling = str(rule.selector).replace("{device}", "").replace("{DEVICE}", "")
    if spelling != str(rule.selector) and not rule.selector.has_wildcard:
        return False
    index.add(rule.selector, rule.expect, False)
    index.add(Selector.of(test), Expect.PASS, True)
    return "::" in test and index.winners(test) == [True]


def _as_failure(rule: Rule, tallies: list[Tally], times: int) -> Terms:
    terms = rule.entry.terms
    if unproven(rule, [tally.facts for tally in tallies]):
        return terms
    error = steady_error([attempt for tally in tallies for attempt in tally.failures])
    is_steady = all(not tally.passes and len(tally.failures) >= times for tally in tallies)
    if terms.expect is not Expect.SKIP or error is None or not is_steady:
        return terms
    return dataclasses.replace(terms, expect=Expect.FAIL, errors=(error,) if error else ())


def _summary(evidence: Evidence, split: _Split, min_passes: int) -> str:
    tallies = evidence.tallies.values()
    passes, failures = sum(t.passes for t in tallies), sum(len(t.failures) for t in tallies)
    parts = [
        f"{count(passes, 'pass', 'passes')} and {count(failures, 'failure')} in "
        f"{count(len(evidence.runs), 'run')}"
    ]
    if (total := len(split.fixed) + len(split.changed) + len(split.kept)) > 1:
        parts.append(f"{len(split.fixed)} of {total} results fixed")
    elif split.kept and not failures:
        is_proven = all(tally.is_fixed(min_passes) for tally in tallies)
        needs = f"needs {min_passes}" if passes else "it never ran"
        parts.append(
            "no `unless` can say where it is fixed; narrow it yourself" if is_proven else needs
        )
    places = {
        " ".join(filter(None, (t.facts.platform, t.facts.arch, t.facts.backend))) for t in tallies
    }
    return ", ".join(parts) + (f" ({', '.join(sorted(places))})" if any(places) else "")


def edits_for(decisions: Sequence[Decision]) -> Edits:
    edits = Edits()
    added: dict[tuple[Path, Terms], list[Selector]] = {}
    for decision in decisions:
        if decision.removes_line:
            edits.remove(decision.rule)
        for terms, selector in decision.replacements:
            added.setdefault((decision.rule.entry.path, terms), []).append(selector)
    for (path, terms), selectors in added.items():
        edits.add(path, terms, selectors)
    return edits


def as_markdown(decisions: Sequence[Decision], min_passes: int) -> Iterator[str]:
    changed = [decision for decision in decisions if decision.changes_table]
    yield f"### Evidence for {count(len(changed), 'change')} to the table"
    yield ""
    yield (
        "A test counts as fixed after "
        f"{count(min_passes, 'independent pass', 'independent passes')} and no failure."
    )
    yield ""
    rows = (
        (d.action, *map(markdown.code, (str(d.rule.selector), d.rule.place, d.why)))
        for d in sorted(decisions, key=lambda decision: not decision.changes_table)
    )
    yield from markdown.table(("Decision", "Test", "Line", "Evidence"), rows)
