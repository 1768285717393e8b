"""From the decisions about single lines to changes of the table."""

from collections.abc import Iterator, Sequence

from runner.model.selectors import OpFilter
from runner.table.model import Entry, Rule, Table
from runner.upkeep.guard import NewLine, Proposal
from runner.upkeep.pruning.decisions import Decision
from runner.upkeep.pruning.trimming import shared_drop, without


def proposals_for(decisions: Sequence[Decision], table: Table) -> dict[Rule, Proposal]:
    """The proposal for each line that changes. Lines that share `ops` or `dtypes` share one."""
    proposals = {}
    by_rule = {each.rule: each for each in decisions}
    with_lists: dict[Entry, list[Rule]] = {}
    for rule in table.rules:
        if rule.selector.only:
            with_lists.setdefault(rule.entry, []).append(rule)
        elif (each := by_rule.get(rule)) and each.changes_table:
            proposals[rule] = Proposal([rule] * each.removes_line, list(_new_lines(each)))
    for rules in with_lists.values():
        ours = [by_rule[rule] for rule in rules if rule in by_rule]
        changing = [each.rule for each in ours if each.changes_table]
        proposals |= dict.fromkeys(changing, _for_one_entry(rules, ours)) if changing else {}
    return proposals


def _new_lines(decision: Decision) -> Iterator[NewLine]:
    return (NewLine(decision.rule.entry.path, *line) for line in decision.replacements)


def _for_one_entry(rules: Sequence[Rule], decisions: Sequence[Decision]) -> Proposal:
    """The proposal for all lines of an entry that has `ops` or `dtypes`.

    A name that no line needs is deleted from the entry's lists. A line that needs still fewer names
    than the others moves to an entry of its own.
    """
    only, entry = rules[0].selector.only, rules[0].entry
    trims = {each.rule: each.trim for each in decisions if each.trim}
    removed = [
        each.rule
        for each in decisions
        if each.removes_line and not (each.trim and without(only, each.trim.dropped))
    ]
    added = [line for each in decisions for line in _new_lines(each)]
    staying = [rule for rule in rules if rule not in removed]
    shared = without(only, shared_drop(staying, trims)) or only
    for rule in list(staying):
        own = without(only, trims[rule].dropped if rule in trims else OpFilter()) or only
        if not own.includes(shared):
            staying.remove(rule)
            removed.append(rule)
            added.append(NewLine(entry.path, entry.fields, rule.selector.limited_to(own)))
    return Proposal(removed, added, narrowed=[(rule, shared) for rule in staying if shared != only])
