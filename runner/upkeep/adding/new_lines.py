"""From listings to lines of the table, each of which names its test and no other."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.judge.causes import same_cause
from runner.judge.entry_errors import errors_naming
from runner.model.ids import TestId
from runner.model.selectors import Expect, Selector
from runner.table.conditions import Condition
from runner.table.model import EntryFields, Rule, Table
from runner.upkeep.adding.exact_selectors import ExactSelectors
from runner.upkeep.adding.listing import Listing
from runner.upkeep.adding.operator_groups import OperatorEntry
from runner.upkeep.adding.wanted_entry import WantedEntry, current_attempts
from runner.upkeep.proposal import NewLine, Proposal


class NewLines:
    """Writes the lines for listings. Listings with one cause and condition share an entry."""

    def __init__(
        self, table: Table, into: Path, given: EntryFields, selectors: ExactSelectors
    ) -> None:
        """`given` are the fields that every new entry gets."""
        self._table, self._into, self._given, self._selectors = table, into, given, selectors
        self._fields: dict[object, EntryFields] = {}
        self.remarks: list[str] = []

    def by_name(self, listings: Sequence[Listing]) -> Iterator[Proposal]:
        for listing in listings:
            try:
                selector = self._selectors.selector_for(listing.track.test)
            except ValueError as error:
                self.remarks.append(f"a test was not listed: {error}; list it with a wildcard")
            else:
                yield from self._proposals(listing, selector)

    def by_operator(self, entry: OperatorEntry) -> Proposal:
        fields = self._fields_for(entry.listings[0])
        lines = [NewLine(self._into, fields, selector) for selector in entry.selectors]
        return Proposal(added=lines)

    def _fields_for(self, listing: Listing) -> EntryFields:
        """The fields of the listing's entry. The first listing of an entry gives it its reason."""
        entry, reason = listing.entry, listing.reason
        cause = entry.errors or same_cause(reason, listing.track.test.op)
        key = (entry.expect, cause, listing.when)
        if key not in self._fields:
            self._fields[key] = dataclasses.replace(
                self._given,
                reason=self._given.reason or reason,
                expect=entry.expect,
                errors=entry.errors,
                when=listing.when,
            )
        return self._fields[key]

    def _proposals(self, listing: Listing, selector: Selector) -> Iterator[Proposal]:
        """One, or none if no new line can help."""
        track, expect = listing.track, listing.entry.expect
        condition = Condition((listing.when,) if listing.when else ())
        replaced, staying = [], []
        for rule in track.ran[-1].winners(self._table):
            # A line for the same test and condition with another `expect` would be in conflict.
            is_same_line = rule.selector == selector and rule.entry.condition == condition
            if is_same_line and rule.expect is not expect:
                replaced.append(rule)
            else:
                staying.append(rule)
        if expect is Expect.FAIL and any(_beats_a_fail(rule, track.test) for rule in staying):
            attempts = current_attempts(track)
            if attempts[-1].before_tests:
                why = f"{track.test} fails before its tests, which `flaky` does not excuse"
                self.remarks.append(f"{why}; change {staying[0].place} to `expect: fail`")
                return
            entry = WantedEntry(Expect.FLAKY, errors_naming(attempts))
            listing = dataclasses.replace(listing, entry=entry)
        fields = self._fields_for(listing)
        added = [NewLine(self._into, fields, selector), *self._exceptions(selector, fields)]
        yield Proposal(replaced, added)

    def _exceptions(self, selector: Selector, fields: EntryFields) -> Iterator[NewLine]:
        """A `*` in a test's id is a wildcard in the table, so other tests under it get `pass`."""
        if selector.has_wildcard:
            self.remarks.append(f"the * in {selector} is a wildcard, and may cover other tests")
            reason = f"Passes, although the wildcard in {selector} covers it"
            passing = dataclasses.replace(fields, reason=reason, expect=Expect.PASS, errors=())
            for test in self._selectors.healthy_under(selector):
                yield NewLine(self._into, passing, Selector.of(test))


def _beats_a_fail(rule: Rule, test: TestId) -> bool:
    """Whether a `flaky` line names the test so exactly that no `fail` line can override it."""
    selector = rule.selector
    is_exact = not (selector.has_wildcard or selector.only) and selector.name != test.cls
    return rule.expect is Expect.FLAKY and (is_exact or test.is_file)
