"""The lines that a source's items ask for, each with its reason, issue and condition."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from runner.importers.items import Item, Reason, SourceList
from runner.importers.resolver import Resolution, Resolver
from runner.model.facts import RANGE_FACTS
from runner.model.selectors import Selector, glob
from runner.support.errors import UserError
from runner.support.text import count, one_line
from runner.table.conditions import Clause, Condition
from runner.table.loader import parse_selector
from runner.table.model import EntryFields

_NUMBER = "{number}"


@dataclass(frozen=True)
class Destination:
    """The file that gets the entries, and what the user has asked for each of them."""

    path: Path
    today: str
    when: Mapping[str, Sequence[str]]
    """A condition for every entry, on top of the source's own."""
    replace: bool = False
    """Whether the file is to hold what the source has, and nothing else."""
    issue: str = ""
    """The entries' issue. `{number}` in it stands for the number of each issue of a dump."""


@dataclass(frozen=True)
class Row:
    """One line that the table is to have."""

    selector: Selector
    fields: EntryFields

    @property
    def key(self) -> object:
        return line_key(self.selector, Condition((self.fields.when,)))


def line_key(selector: Selector, condition: Condition) -> object:
    """Two lines with the same key name the same tests on the same machines.

    The key does not depend on whether a condition stands in the entry or at the file's top.
    """
    when = frozenset(itertools.chain.from_iterable(clause.tests for clause in condition.when))
    return selector, when, condition.unless


class ResolvedItem(NamedTuple):
    item: Item
    resolution: Resolution
    rows: list[Row]


def rows_of(resolved: Sequence[ResolvedItem]) -> Iterator[Row]:
    for _, _, rows in resolved:
        yield from rows


def resolve_items(
    skip_list: SourceList, resolver: Resolver, into: Destination
) -> list[ResolvedItem]:
    """The items that have rows. Each of the others is named in a remark of `skip_list`."""
    _require_fitting_issue(skip_list, into.issue)
    resolved = []
    for_other_machines = []
    for item in skip_list.items:
        try:
            resolution = resolver.resolve(item.target)
            selectors = [parse_selector(str(selector)) for selector in resolution.selectors]
        except ValueError as error:
            skip_list.drop(item.place, str(error))
            continue
        if entries := _entries_for(item, into):
            pairs = itertools.product(selectors, entries)
            rows = [Row(selector, fields) for selector, fields in pairs]
            resolved.append(ResolvedItem(item, resolution, rows))
        else:
            for_other_machines.append(str(item.target))
    if number := len(for_other_machines):
        why = f"{count(number, 'item')} for other machines than --when names"
        skip_list.leave_out("", f"{why}: {', '.join(for_other_machines)}", number)
    return resolved


def _entries_for(item: Item, into: Destination) -> list[EntryFields]:
    """An entry for each of the item's conditions that can hold together with `--when`."""
    reason = one_line(item.reason.text).strip()
    issue = _issue_of(item.reason, into.issue)
    entries = []
    for clause in item.conditions:
        when = _intersection(clause, into.when)
        if when is not None:
            entries.append(EntryFields(reason, item.expect, when=when, issue=issue))
    return entries


def _require_fitting_issue(skip_list: SourceList, issue: str) -> None:
    numbers = {item.reason.number for item in skip_list.items}
    if _NUMBER in issue and 0 in numbers:
        raise UserError(
            f"--issue has {_NUMBER}, but {skip_list.path} has tests that stand under no issue's "
            "number; give a dump in which each issue starts with 'Issue #N: title'"
        )
    if issue and _NUMBER not in issue and len(numbers) > 1:
        raise UserError(
            f"{skip_list.path} holds several issues, and --issue would give them all one address; "
            f"write {_NUMBER} in it, as in https://github.com/OWNER/REPO/issues/{_NUMBER}"
        )


def _issue_of(reason: Reason, given: str) -> str:
    """A link in the source's own comment is more precise than `--issue`."""
    if given and (reason.number or not reason.issue):
        return given.replace(_NUMBER, str(reason.number))
    return reason.issue


def _intersection(clause: Clause, when: Mapping[str, Sequence[str]]) -> Clause | None:
    """The clause that holds where both `clause` and `when` do. None if they never both hold."""
    if not when:
        return clause
    own = clause.as_dict()
    shared = {}
    for name in own.keys() & when.keys():
        shared[name] = _common_values(name, own[name], when[name])
    return Clause.of({**own, **when, **shared}) if all(shared.values()) else None


def _common_values(fact: str, first: Sequence[str], second: Sequence[str]) -> list[str]:
    """The values of a fact that two lists of patterns or ranges both allow."""
    common = []
    for one, other in itertools.product(first, second):
        if fact in RANGE_FACTS:
            both = one if one == other else f"{one},{other}"
            if Condition((Clause.of({fact: [both]}),)).can_hold():
                common.append(both)
        elif glob(one, other):
            common.append(other)
        elif glob(other, one):
            common.append(one)
    return common
