"""Turning items into edits of the table, with every item accounted for."""

import dataclasses
from collections.abc import Iterator, Sequence

from runner.importers.items import SourceList, Substrings
from runner.importers.resolver import Resolver
from runner.importers.rows import Destination, ResolvedItem, Row, line_key, resolve_items, rows_of
from runner.model.selector_index import Index
from runner.model.selectors import Expect, Selector
from runner.support.text import count, some
from runner.table.editor import Edits
from runner.table.model import EntryFields, Rule, Table


def merge(
    skip_list: SourceList, table: Table, resolver: Resolver, into: Destination
) -> tuple[Edits, list[str]]:
    """The edits that bring the items into the table, and remarks. The last one counts the items."""
    resolved = resolve_items(skip_list, resolver, into)
    merger = _Merger(table, into, skip_list, mirrors=into.replace and not skip_list.doubts)
    new = merger.take(resolved)

    remarks = list(skip_list.remarks)
    remarks += _remarks_on_wide_names(resolved, resolver)
    remarks += _remarks_on_freed_tests(resolved)
    if into.replace and skip_list.doubts:
        remarks.append(
            f"--replace removes nothing, because the source was not read whole: "
            f"{some(list(dict.fromkeys(skip_list.doubts)))}; correct it, and import it again"
        )
    totals = (
        f"{count(len(resolved) + skip_list.dropped, 'item')}: {new:,} new, {len(resolved) - new:,} "
        f"already listed, {skip_list.dropped:,} not imported"
    )
    if into.replace:
        totals += f"; {count(len(merger.removed), 'line')} removed"
    return merger.edits(), [*dict.fromkeys(remarks), totals]


class _Merger:
    """Decides which rows are new and, where the file mirrors the source, which old lines go."""

    def __init__(self, table: Table, into: Destination, skip_list: SourceList, *, mirrors: bool):
        self._into, self._skip_list = into, skip_list
        path = into.path.resolve()
        entries_in_file = {entry for entry in table.entries if entry.path.resolve() == path}
        self._in_file = [rule for rule in table.rules if rule.entry in entries_in_file]
        self._replaceable = self._in_file if mirrors else []
        """The lines that go unless the source still has them."""

        self._replaceable_by_key: dict[object, Rule] = {}
        self._permanent_by_key: dict[object, Rule] = {}
        for rule in table.rules:
            if mirrors and rule.entry in entries_in_file:
                self._replaceable_by_key[Row(rule.selector, rule.entry.fields).key] = rule
            else:
                self._permanent_by_key[line_key(rule.selector, rule.entry.condition)] = rule

        self._taken: dict[object, Row] = {}
        """The rows that have a line by now, by their keys."""
        self._kept: set[Rule] = set()
        self._added: dict[EntryFields, list[Selector]] = {}

    @property
    def removed(self) -> list[Rule]:
        return [rule for rule in self._replaceable if rule not in self._kept]

    def take(self, resolved: Sequence[ResolvedItem]) -> int:
        """Take in all items, and return how many of them gave a new line."""
        # Unchanged lines come first. So if two issues list one test, its line stays where it is,
        # whatever the order of the dump.
        for row in rows_of(resolved):
            if row.key in self._permanent_by_key:
                continue
            old = self._replaceable_by_key.get(row.key)
            if old and _as_imported(old.entry.fields) == row.fields:
                self._kept.add(old)
                self._taken[row.key] = row
        new_items = 0
        for item, _, rows in resolved:
            are_new = [self._add(row, item.place) for row in rows]
            if any(are_new):
                new_items += 1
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

    def _add(self, row: Row, place: str) -> bool:
        """Add a line for the row unless it has one, and say whether it needed one."""
        if rule := self._permanent_by_key.get(row.key):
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
        fields = dataclasses.replace(row.fields, added=self._into.today)
        if old := self._replaceable_by_key.get(row.key):  # The line keeps its date and its owner.
            fields = dataclasses.replace(
                fields, added=old.entry.fields.added, owner=old.entry.fields.owner
            )
        self._added.setdefault(fields, []).append(row.selector)
        return True


def _as_imported(fields: EntryFields) -> EntryFields:
    """An entry's fields, without those that no source can give."""
    return dataclasses.replace(fields, added="", owner="")


def _remarks_on_wide_names(resolved: Sequence[ResolvedItem], resolver: Resolver) -> Iterator[str]:
    """One remark that lists every name which is still a substring or a prefix."""
    wide = [item for item, resolution, _ in resolved if resolution.is_wide]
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


def _remarks_on_freed_tests(resolved: Sequence[ResolvedItem]) -> Iterator[str]:
    """A remark for each item by which the source left out other tests by accident."""
    if not any(resolution.once_hidden for _, resolution, _ in resolved):
        return
    imported: Index[None] = Index()
    for row in rows_of(resolved):
        imported.add(row.selector, Expect.SKIP, None)
    for item, resolution, _ in resolved:
        if freed := [test for test in resolution.once_hidden if not imported.matches(test)]:
            noun = "file" if all(test.is_file for test in freed) else "test"
            yield (
                f"'{item.target}' also hid {count(len(freed), noun)}, which will now run: "
                f"{some(freed)}"
            )
