"""From the decisions about single lines to safe changes of the table."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.model.selectors import OpFilter
from runner.table.editor import Edits
from runner.table.model import Entry, Rule, Table
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import Family, remarks_on_spared
from runner.upkeep.guard import guarded
from runner.upkeep.proposal import NewLine, Proposal, ShorterLists
from runner.upkeep.pruning.decisions import Decision, decide
from runner.upkeep.pruning.line_evidence import LineEvidence
from runner.upkeep.pruning.trimming import names_no_line_needs, without_names


@dataclass(frozen=True)
class Pruning:
    edits: Edits
    decisions: list[Decision]
    remarks: list[str]


def prune(
    lines: Sequence[LineEvidence],
    evidence: Evidence,
    table: Table,
    min_passes: int | None,
    *,
    skip_to_fail: bool,
) -> Pruning:
    """Decide about each line, and make the changes that the guard lets through."""
    wanted = [decide(line, min_passes, skip_to_fail=skip_to_fail) for line in lines]
    proposals = proposals_for(wanted, table)
    safe = guarded(list(dict.fromkeys(proposals.values())), evidence, table)
    decisions = []
    spared: dict[Family, None] = {}
    for line, decision in zip(lines, wanted, strict=True):
        if line.rule in proposals and (harm := safe.withheld.get(proposals[line.rule])):
            decisions.append(Decision(line.rule, f"{decision.why}; without it, {harm}"))
            continue
        decisions.append(decision)
        if any(line.is_fixed(track, min_passes) for track in line.tracks) or decision.changes_table:
            spared |= dict.fromkeys(line.silent.values())
    return Pruning(safe.edits, decisions, list(remarks_on_spared(spared, evidence.nights)))


def proposals_for(decisions: Sequence[Decision], table: Table) -> dict[Rule, Proposal]:
    """The proposal for each line that changes. Lines that share `ops` or `dtypes` share one."""
    proposals = {}
    by_rule = {decision.rule: decision for decision in decisions}
    with_lists: dict[Entry, list[Rule]] = {}
    for rule in table.rules:
        if rule.selector.only:
            with_lists.setdefault(rule.entry, []).append(rule)
        elif (decision := by_rule.get(rule)) and decision.changes_table:
            removed = [rule] if decision.removes_line else []
            proposals[rule] = Proposal(removed, _new_lines(decision))
    for rules in with_lists.values():
        decided = [by_rule[rule] for rule in rules if rule in by_rule]
        if changing := [decision.rule for decision in decided if decision.changes_table]:
            proposals |= dict.fromkeys(changing, _for_one_entry(rules, decided))
    return proposals


def _new_lines(decision: Decision) -> list[NewLine]:
    path = decision.rule.entry.path
    return [NewLine(path, line.fields, line.selector) for line in decision.replacements]


def _for_one_entry(rules: Sequence[Rule], decisions: Sequence[Decision]) -> Proposal:
    """The proposal for all lines of an entry that has `ops` or `dtypes`.

    A name that no line needs is deleted from the entry's lists. A line that needs still fewer names
    than the others moves to an entry of its own.
    """
    only, entry = rules[0].selector.only, rules[0].entry
    trims = {decision.rule: decision.trim for decision in decisions if decision.trim}
    removed, added = [], []
    for decision in decisions:
        added += _new_lines(decision)
        if decision.removes_line and not decision.leaves_a_trimmed_line:
            removed.append(decision.rule)

    staying = [rule for rule in rules if rule not in removed]
    entry_lists = without_names(only, names_no_line_needs(staying, trims)) or only
    narrowed = []
    for rule in staying:
        dropped = trims[rule].dropped if rule in trims else OpFilter()
        own_lists = without_names(only, dropped) or only
        if not own_lists.includes(entry_lists):
            removed.append(rule)
            added.append(NewLine(entry.path, entry.fields, rule.selector.limited_to(own_lists)))
        elif entry_lists != only:
            narrowed.append(ShorterLists(rule, entry_lists))
    return Proposal(removed, added, narrowed=narrowed)
