"""Turning items into new entries, with every item accounted for."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.importers.items import Item, SourceList
from runner.importers.resolve import Resolver
from runner.model.ids import TestId
from runner.model.selectors import Expect, Index, Selector
from runner.support.text import count, one_line, some
from runner.table.conditions import Clause, Condition
from runner.table.editor import Edits
from runner.table.loader import parse_selector
from runner.table.model import EntryFields, Rule, Table


@dataclass
class Imported:
    edits: Edits = field(default_factory=Edits)
    remarks: list[str] = field(default_factory=list)
    new: int = 0
    known: int = 0
    dropped: int = 0

    @property
    def account(self) -> str:
        total = count(self.new + self.known + self.dropped, "item")
        return (
            f"{total}: {self.new:,} new, {self.known:,} already listed, {self.dropped:,} not "
            "imported"
        )


def merge(
    found: SourceList,
    table: Table,
    resolver: Resolver,
    into: Path,
    when: Mapping[str, Sequence[str]],
    today: str,
) -> Imported:
    listed: dict[object, Rule | None] = {
        (r.selector, _flat(r.entry.condition)): r for r in table.rules
    }
    groups: dict[EntryFields, list[Selector]] = {}
    assumed: list[str] = []
    hidden: dict[str, list[TestId]] = {}
    everything: Index[None] = Index()
    result = Imported()
    for item in list(found.items):
        resolution = resolver.resolve(item.target)
        try:
            selectors = [parse_selector(str(selector)) for selector in resolution.selectors]
        except ValueError as error:
            found.drop(item.place, str(error))
            continue
        assumed += [str(item.target)] * resolution.is_assumed
        if resolution.once_hidden:
            hidden[str(item.target)] = resolution.once_hidden
        if not (all_fields := list(_fields(item, when, today))):
            found.drop(item.place, f"{item.target} is for other machines than --when names")
            continue
        is_new = False
        for fields, selector in itertools.product(all_fields, selectors):
            everything.add(selector, Expect.SKIP, None)
            key = (selector, (frozenset(fields.when.tests), ()))
            if key not in listed:
                listed[key], is_new = None, True
                groups.setdefault(fields, []).append(selector)
            elif (rule := listed[key]) and rule.expect is not item.expect:
                found.remark(
                    item.place, f"{selector} stays '{rule.expect.value}', as {rule.place} says"
                )
        result.new += is_new
        result.known += not is_new
    for fields, selectors in groups.items():
        result.edits.add(into, fields, selectors)
    result.dropped = found.dropped
    result.remarks = [*dict.fromkeys(found.remarks), *_assumption(assumed, resolver)]
    for name, tests in hidden.items():
        if freed := [test for test in tests if not everything.matches(test)]:
            result.remarks.append(
                f"'{name}' also hid {count(len(freed), 'test')}, which will now run: {some(freed)}"
            )
    return result


def _flat(condition: Condition) -> tuple[frozenset[object], tuple[Clause, ...]]:
    """The same for a condition that is spread over a file and its entry, and one that is not."""
    return frozenset(test for clause in condition.when for test in clause.tests), condition.unless


def _fields(item: Item, when: Mapping[str, Sequence[str]], today: str) -> Iterator[EntryFields]:
    for clause in item.conditions:
        ours = clause.as_dict()
        shared = {
            name: [v for v in ours[name] if v in when[name]] for name in ours.keys() & when.keys()
        }
        if not all(shared.values()):
            continue
        whole = Clause.of({**ours, **when, **shared}) if when else clause
        yield EntryFields(
            one_line(item.reason).strip(), item.expect, when=whole, issue=item.issue, added=today
        )


def _assumption(assumed: list[str], resolver: Resolver) -> Iterator[str]:
    if assumed:
        why = (
            f"are not among the known tests ({some(assumed)})"
            if resolver.knows_tests
            else "could not be looked up without --run or --pytorch"
        )
        yield (
            f"{count(len(assumed), 'name')} {why}. The old list matched substrings; it is assumed "
            "that each name which starts with 'test' and does not end in '_' is a test's whole "
            "name, so tests with longer names will now run"
        )
