"""From listings to lines of the table, each of which names its test and no other."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.judge.error_text import errors_naming, same_cause
from runner.model.ids import TestId
from runner.model.selectors import Expect, Selector
from runner.table.conditions import Condition
from runner.table.model import EntryFields, Rule, Table
from runner.upkeep.adding.by_operator import OperatorEntry
from runner.upkeep.adding.conditions import Listing
from runner.upkeep.adding.needs import Need
from runner.upkeep.guard import NewLine, Proposal
from runner.upkeep.naming import Names


class Entries:
    """Writes the lines for listings. Listings with one cause and condition share an entry."""

    def __init__(self, table: Table, into: Path, given: EntryFields, names: Names) -> None:
        """`given` are the fields that every new entry gets."""
        self._table, self._into, self._given, self._names = table, into, given, names
        self._fields: dict[object, EntryFields] = {}
        self.remarks: list[str] = []

    def by_name(self, listings: Sequence[Listing]) -> Iterator[Proposal]:
        for listing in listings:
            try:
                selector = self._names.selector_for(listing.observation.result.id)
            except ValueError as error:
                self.remarks.append(f"a test was not listed: {error}; list it with a wildcard")
            else:
                yield self._proposal(listing, selector)

    def by_operator(self, entry: OperatorEntry) -> Proposal:
        fields = self.fields_for(entry.listings[0])
        return Proposal(added=[NewLine(self._into, fields, each) for each in entry.selectors])

    def fields_for(self, listing: Listing) -> EntryFields:
        need, reason = listing.need, listing.reason
        cause = need.errors or same_cause(reason, listing.observation.result.op)
        key = (need.expect, cause, listing.when)
        if key not in self._fields:
            self._fields[key] = dataclasses.replace(
                self._given,
                reason=self._given.reason or reason,
                expect=need.expect,
                errors=need.errors,
                when=listing.when,
            )
        return self._fields[key]

    def _proposal(self, listing: Listing, selector: Selector) -> Proposal:
        result, winners = listing.observation.result, listing.observation.winners(self._table)
        ours = (selector, Condition((listing.when,) if listing.when else ()))
        # A line for the same test and condition with another `expect` would be in conflict.
        replaced = [
            rule
            for rule in winners
            if (rule.selector, rule.entry.condition) == ours
            and rule.expect is not listing.need.expect
        ]
        if listing.need.expect is Expect.FAIL and any(
            _beats_a_fail(rule, result.id) for rule in winners if rule not in replaced
        ):
            need = Need(Expect.FLAKY, errors_naming(result.attempts))
            listing = dataclasses.replace(listing, need=need)
        fields = self.fields_for(listing)
        added = [NewLine(self._into, fields, selector), *self._exceptions(selector, fields)]
        return Proposal(replaced, added)

    def _exceptions(self, selector: Selector, fields: EntryFields) -> Iterator[NewLine]:
        """A `*` in a test's id is a wildcard in the table, so other tests under it get `pass`."""
        if selector.has_wildcard:
            self.remarks.append(f"the * in {selector} is a wildcard, and may cover other tests")
            reason = f"Passes, although the wildcard in {selector} covers it"
            passing = dataclasses.replace(fields, reason=reason, expect=Expect.PASS, errors=())
            for test in self._names.healthy_under(selector):
                yield NewLine(self._into, passing, Selector.of(test))


def _beats_a_fail(rule: Rule, test: TestId) -> bool:
    """Whether a `flaky` line names the test so exactly that no `fail` line can override it."""
    selector = rule.selector
    is_exact = not (selector.has_wildcard or selector.only) and selector.name != test.cls
    return rule.expect is Expect.FLAKY and (is_exact or test.is_file)
