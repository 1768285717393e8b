"""Turning items into edits of the table, with every item accounted for."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.importers.items import Item, Reason, SourceList, Substrings
from runner.importers.resolve import Resolution, Resolver
from runner.model.facts import RANGE_FACTS
from runner.model.selector_index import Index
from runner.model.selectors import Expect, Selector, glob
from runner.support.errors import UserError
from runner.support.text import count, one_line, some
from runner.table.conditions import Clause, Condition
from runner.table.editor import Edits
from runner.table.loader import parse_selector
from runner.table.model import EntryFields, Rule, Table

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
class _Row:
    """One line that the table is to have."""

    selector: Selector
    fields: EntryFields

    @property
    def key(self) -> object:
        """Two lines with the same key name the same tests on the same machines."""
        return _key(self.selector, Condition((self.fields.when,)))


@dataclass(frozen=True)
class _Resolved:
    item: Item
    resolution: Resolution
    rows: list[_Row]


def _rows_of(resolved: Sequence[_Resolved]) -> Iterator[_Row]:
    for outcome in resolved:
        yield from outcome.rows


def merge(
    skip_list: SourceList, table: Table, resolver: Resolver, into: Destination
) -> tuple[Edits, list[str]]:
    """The edits that bring the items into the table, and remarks. The last one counts the items."""
    _require_fitting_issue(skip_list, into.issue)
    resolved = list(_resolve(skip_list, resolver, into))
    merger = _Merger(table, into, skip_list, mirrors=into.replace and not skip_list.doubts)
    new = merger.take(resolved)
    remarks = [*skip_list.remarks, *_unnarrowed(resolved, resolver), *_freed(resolved)]
    account = (
        f"{count(len(resolved) + skip_list.dropped, 'item')}: {new:,} new, {len(resolved) - new:,} "
        f"already listed, {skip_list.dropped:,} not imported"
    )
    if into.replace:
        account += f"; {count(len(merger.removed), 'line')} removed"
    if into.replace and skip_list.doubts:
        remarks.append(
            f"--replace removes nothing, because the source was not read whole: "
            f"{some(list(dict.fromkeys(skip_list.doubts)))}; correct it, and import it again"
        )
    return merger.edits(), [*dict.fromkeys(remarks), account]


class _Merger:
    """Decides which rows are new and, where the file mirrors the source, which old lines go."""

    def __init__(self, table: Table, into: Destination, skip_list: SourceList, *, mirrors: bool):
        self._into, self._skip_list = into, skip_list
        path = into.path.resolve()
        in_file = {entry for entry in table.entries if entry.path.resolve() == path}
        mirrored = in_file if mirrors else set()
        self._in_file = [rule for rule in table.rules if rule.entry in in_file]
        self._mirrored = self._in_file if mirrors else []
        self._old = {_key(r.selector, Condition((r.entry.fields.when,))): r for r in self._mirrored}
        self._listed_elsewhere = {
            _key(rule.selector, rule.entry.condition): rule
            for rule in table.rules
            if rule.entry not in mirrored
        }
        self._taken: dict[object, _Row] = {}
        self._kept: set[Rule] = set()
        self._added: dict[EntryFields, list[Selector]] = {}

    @property
    def removed(self) -> list[Rule]:
        return [rule for rule in self._mirrored if rule not in self._kept]

    def take(self, resolved: Sequence[_Resolved]) -> int:
        """Take in all items, and return how many of them gave a new line."""
        # If two issues list one test, its line stays where it is, whatever the order of the dump.
        for row in _rows_of(resolved):
            before = None if row.key in self._listed_elsewhere else self._old.get(row.key)
            if before and _as_imported(before.entry.fields) == row.fields:
                self._kept.add(before)
                self._taken[row.key] = row
        new_items = 0
        for outcome in resolved:
            added = [self._add(row, outcome.item.place) for row in outcome.rows]
            new_items += any(added)
        return new_items

    def edits(self) -> Edits:
        edits = Edits()
        removed = self.removed
        for rule in removed:
            edits.remove(rule)
        last_lines = self._last_line_of_each_issue(set(removed))
        for fields, selectors in self._added.items():
            if last := last_lines.get(_as_imported(fields)):
                for selector in selectors:
                    edits.rename(last, selector, keeps_old=True)
            else:
                edits.add(self._into.path, fields, selectors)
        return edits

    def _last_line_of_each_issue(self, removed: set[Rule]) -> dict[EntryFields, Rule]:
        """A new test of a known issue goes below this line, so that the issue keeps one entry."""
        return {
            _as_imported(rule.entry.fields): rule
            for rule in self._in_file
            if rule.entry.fields.issue and rule not in removed and not rule.selector.only
        }

    def _add(self, row: _Row, place: str) -> bool:
        """Add a line for the row unless it has one, and say whether it needed one."""
        if rule := self._listed_elsewhere.get(row.key):
            if rule.expect is not row.fields.expect:
                stays = f"{row.selector} stays '{rule.expect.value}', as {rule.place} says"
                self._skip_list.remark(place, stays)
            return False
        if other := self._taken.get(row.key):
            if row.fields.issue and other.fields.issue not in ("", row.fields.issue):
                self._skip_list.remark(
                    place, f"{row.selector} is listed under {other.fields.issue}"
                )
            return False
        self._taken[row.key] = row
        before = self._old.get(row.key)
        own = before.entry.fields if before else EntryFields("", added=self._into.today)
        fields = dataclasses.replace(row.fields, added=own.added, owner=own.owner)
        self._added.setdefault(fields, []).append(row.selector)
        return True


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


def _resolve(skip_list: SourceList, resolver: Resolver, into: Destination) -> Iterator[_Resolved]:
    elsewhere = []
    for item in skip_list.items:
        try:
            resolution = resolver.resolve(item.target)
            selectors = [parse_selector(str(selector)) for selector in resolution.selectors]
        except ValueError as error:
            skip_list.drop(item.place, str(error))
            continue
        reason, issue = one_line(item.reason.text).strip(), _issue_of(item.reason, into.issue)
        all_fields = [
            EntryFields(reason, item.expect, when=when, issue=issue)
            for clause in item.conditions
            if (when := _narrowed(clause, into.when)) is not None
        ]
        if all_fields:
            rows = [_Row(*pair) for pair in itertools.product(selectors, all_fields)]
            yield _Resolved(item, resolution, rows)
        else:
            elsewhere.append(str(item.target))
    if elsewhere:
        why = f"{count(len(elsewhere), 'item')} for other machines than --when names"
        skip_list.leave_out("", f"{why}: {', '.join(elsewhere)}", len(elsewhere))


def _narrowed(clause: Clause, when: Mapping[str, Sequence[str]]) -> Clause | None:
    """The clause that holds where both `clause` and `when` do. None if they never both hold."""
    if not when:
        return clause
    own = clause.as_dict()
    shared = {name: _common(name, own[name], when[name]) for name in own.keys() & when.keys()}
    return Clause.of({**own, **when, **shared}) if all(shared.values()) else None


def _common(fact: str, first: Sequence[str], second: Sequence[str]) -> list[str]:
    """The values of a fact that two lists of patterns or ranges both allow."""
    pairs = list(itertools.product(first, second))
    if fact not in RANGE_FACTS:
        return [b if glob(a, b) else a for a, b in pairs if glob(a, b) or glob(b, a)]
    ranges = (a if a == b else f"{a},{b}" for a, b in pairs)
    return [both for both in ranges if Condition((Clause.of({fact: [both]}),)).can_hold()]


def _key(selector: Selector, condition: Condition) -> object:
    """The key does not depend on whether a condition stands in the entry or at the file's top."""
    tests = frozenset(test for clause in condition.when for test in clause.tests)
    return selector, tests, condition.unless


def _as_imported(fields: EntryFields) -> EntryFields:
    """An entry's fields, without those that no source can give."""
    return dataclasses.replace(fields, added="", owner="")


def _unnarrowed(resolved: Sequence[_Resolved], resolver: Resolver) -> Iterator[str]:
    """One remark that lists every name which is still a substring or a prefix."""
    wide = [outcome.item for outcome in resolved if outcome.resolution.is_wide]
    if not wide:
        return
    why = "matched no known test" if resolver.knows_tests else "could not be looked up in a run"
    lines = [
        f"{count(len(wide), 'name')} {why}. Such a name stays a pattern, and may skip more tests "
        "than its author meant:",
        *(f"  {item.place}: {item.target}" for item in wide),
        "To narrow them, import again with --replace. Give the checkout with --pytorch, or a run "
        "of torchgate with --run.",
    ]
    if any(isinstance(item.target, Substrings) for item in wide):
        lines.append(
            "Some tests that such a name hid will now run: those that matched only in their file's "
            "name, in other capitals, or in the middle of their own name."
        )
    yield "\n".join(lines)


def _freed(resolved: Sequence[_Resolved]) -> Iterator[str]:
    """A remark for each item by which the source left out other tests by accident."""
    hiding = [outcome for outcome in resolved if outcome.resolution.once_hidden]
    if not hiding:
        return
    imported: Index[None] = Index()
    for row in _rows_of(resolved):
        imported.add(row.selector, Expect.SKIP, None)
    for outcome in hiding:
        if freed := [test for test in outcome.resolution.once_hidden if not imported.matches(test)]:
            noun = "file" if all(test.is_file for test in freed) else "test"
            yield (
                f"'{outcome.item.target}' also hid {count(len(freed), noun)}, which will now run: "
                f"{some(freed)}"
            )
