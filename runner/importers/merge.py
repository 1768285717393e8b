"""Turning items into edits of the table, with every item accounted for."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.importers.items import Item, Prefix, SourceList
from runner.importers.resolve import Resolution, Resolver
from runner.model.facts import RANGE_FACTS
from runner.model.selectors import Expect, Index, Selector, glob
from runner.support.text import count, one_line, some
from runner.table.conditions import Clause, Condition
from runner.table.editor import Edits
from runner.table.loader import parse_selector
from runner.table.model import EntryFields, Rule, Table


@dataclass(frozen=True)
class Destination:
    path: Path
    today: str
    when: Mapping[str, Sequence[str]]
    """A condition for every entry, on top of the source's own."""
    replace: bool = False
    """Whether the file is to hold what the source has, and nothing else."""


@dataclass(frozen=True)
class _Resolved:
    item: Item
    resolution: Resolution
    rows: list[tuple[Selector, EntryFields]]


def merge(
    found: SourceList, table: Table, resolver: Resolver, into: Destination
) -> tuple[Edits, list[str]]:
    """The edits, and the remarks, of which the last accounts for every item."""
    resolved = list(_resolve(found, resolver, into.when))
    path = into.path.resolve()
    mirrored = {e for e in table.entries if into.replace and e.path.resolve() == path}
    old = {_key(r.selector, r.entry.fields): r for r in table.rules if r.entry in mirrored}
    listed: dict[object, Rule | None] = {
        (r.selector, _flat(r.entry.condition)): r for r in table.rules if r.entry not in mirrored
    }
    kept: set[Rule] = set()
    groups: dict[EntryFields, list[Selector]] = {}
    new = 0
    for one in resolved:
        is_new = False
        for selector, fields in one.rows:
            key = _key(selector, fields)
            if key not in listed:
                listed[key], before = None, old.get(key)
                if before and _as_imported(before.entry.fields) == fields:
                    kept.add(before)
                    continue
                own = before.entry.fields if before else EntryFields("", added=into.today)
                fields = dataclasses.replace(fields, added=own.added, owner=own.owner)
                groups.setdefault(fields, []).append(selector)
                is_new = True
            elif (rule := listed[key]) and rule.expect is not fields.expect:
                stays = f"{selector} stays '{rule.expect.value}', as {rule.place} says"
                found.remark(one.item.place, stays)
        new += is_new
    edits = Edits()
    removed = [rule for rule in table.rules if rule.entry in mirrored and rule not in kept]
    for rule in removed:
        edits.remove(rule)
    for fields, selectors in groups.items():
        edits.add(into.path, fields, selectors)
    account = (
        f"{count(len(resolved) + found.dropped, 'item')}: {new:,} new, {len(resolved) - new:,} "
        f"already listed, {found.dropped:,} not imported"
    ) + (f"; {count(len(removed), 'line')} removed" if into.replace else "")
    notes = [*_assumptions(resolved, resolver), *_freed(resolved)]
    return edits, [*dict.fromkeys([*found.remarks, *notes]), account]


def _resolve(
    found: SourceList, resolver: Resolver, when: Mapping[str, Sequence[str]]
) -> Iterator[_Resolved]:
    elsewhere = []
    for item in found.items:
        try:
            resolution = resolver.resolve(item.target)
            selectors = [parse_selector(str(selector)) for selector in resolution.selectors]
        except ValueError as error:
            found.drop(item.place, str(error))
            continue
        reason = one_line(item.reason.text).strip()
        all_fields = [
            EntryFields(reason, item.expect, when=whole, issue=item.reason.issue)
            for clause in item.conditions
            if (whole := _narrowed(clause, when)) is not None
        ]
        if all_fields:
            yield _Resolved(item, resolution, list(itertools.product(selectors, all_fields)))
        else:
            elsewhere.append(str(item.target))
    if elsewhere:
        why = f"{count(len(elsewhere), 'item')} for other machines than --when names"
        found.drop("", f"{why}: {some(elsewhere)}", len(elsewhere))


def _narrowed(clause: Clause, when: Mapping[str, Sequence[str]]) -> Clause | None:
    """The clause that holds where both do, or None if there is no such place."""
    if not when:
        return clause
    ours = clause.as_dict()
    shared = {name: _both(name, ours[name], when[name]) for name in ours.keys() & when.keys()}
    return Clause.of({**ours, **when, **shared}) if all(shared.values()) else None


def _both(fact: str, ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    pairs = list(itertools.product(ours, theirs))
    if fact not in RANGE_FACTS:
        return [b if glob(a, b) else a for a, b in pairs if glob(a, b) or glob(b, a)]
    ranges = (a if a == b else f"{a},{b}" for a, b in pairs)
    return [both for both in ranges if Condition((Clause.of({fact: [both]}),)).can_hold()]


def _key(selector: Selector, fields: EntryFields) -> object:
    return selector, (frozenset(fields.when.tests), ())


def _flat(condition: Condition) -> tuple[frozenset[object], tuple[Clause, ...]]:
    """The same for a condition that is spread over a file and its entry, and one that is not."""
    return frozenset(test for clause in condition.when for test in clause.tests), condition.unless


def _as_imported(fields: EntryFields) -> EntryFields:
    """Less what no source can say."""
    return dataclasses.replace(fields, added="", owner="")


def _assumptions(resolved: Sequence[_Resolved], resolver: Resolver) -> Iterator[str]:
    assumed = [one.item.target for one in resolved if one.resolution.is_assumed]
    for is_prefix, meaning in (
        (False, "substrings; it is assumed that each name which starts with 'test' and"),
        (True, "prefixes; it is assumed that each name which"),
    ):
        if names := [str(target) for target in assumed if isinstance(target, Prefix) == is_prefix]:
            why = (
                f"not among the known tests ({some(names)})"
                if resolver.knows_tests
                else "not looked up, for lack of --run or --pytorch"
            )
            yield (
                f"{count(len(names), 'name was', 'names were')} {why}. The old list matched "
                f"{meaning} does not end in '_' is whole, so tests with longer names will now run"
            )


def _freed(resolved: Sequence[_Resolved]) -> Iterator[str]:
    """The tests that the source left out by accident."""
    hiding = [one for one in resolved if one.resolution.once_hidden]
    imported: Index[None] = Index()
    for selector, _ in (row for one in resolved for row in one.rows) if hiding else ():
        imported.add(selector, Expect.SKIP, None)
    for one in hiding:
        if freed := [test for test in one.resolution.once_hidden if not imported.matches(test)]:
            yield (
                f"'{one.item.target}' also hid {count(len(freed), 'test')}, which will now run: "
                f"{some(freed)}"
            )
