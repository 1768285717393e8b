"""The table in memory, and what it expects under given facts."""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.model.facts import Facts
from runner.model.ids import RUN_PER_BACKEND, TestId, backend_of
from runner.model.selector_index import Index
from runner.model.selectors import Expect, Selector
from runner.plugin.config import OTHER_BACKEND
from runner.pytorch.platforms import platform_named
from runner.support.document import Diagnostic
from runner.support.text import count, some
from runner.table.conditions import Clause, Condition
from runner.table.counts import CountsFolder


@dataclass(frozen=True)
class EntryFields:
    """All that an entry says apart from its tests."""

    reason: str
    expect: Expect = Expect.SKIP
    errors: tuple[str, ...] = ()
    when: Clause = field(default_factory=Clause)
    unless: Clause = field(default_factory=Clause)
    issue: str = ""
    owner: str = ""
    added: str = ""


class TableLine(NamedTuple):
    """What one line of the table says, wherever it stands."""

    fields: EntryFields
    selector: Selector


@dataclass(frozen=True, eq=False)
class Entry:
    """One item of `entries`, with where it stands."""

    fields: EntryFields
    condition: Condition
    """The entry's own conditions together with its file's."""
    path: Path
    file: str
    """`path` as it is shown."""
    line: int


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    """One selector of one entry. Users know it as a line of the table."""

    selector: Selector
    entry: Entry
    line: int
    column: int = 0

    @property
    def expect(self) -> Expect:
        return self.entry.fields.expect

    @property
    def place(self) -> str:
        return f"{self.entry.file}:{self.line}"

    def diagnostic(self, message: str) -> Diagnostic:
        """An error or a warning about this line."""
        return Diagnostic(self.entry.file, self.line, message)

    @property
    def has_placeholder(self) -> bool:
        text = self.selector.node_id
        return "{device}" in text or "{DEVICE}" in text

    def selectors_for(self, facts: Facts) -> list[Selector]:
        """The selector with the device filled in. Empty if it needs a device that is not known."""
        if not self.has_placeholder:
            return [self.selector]
        if facts.platform is None:
            return []
        platform = platform_named(facts.platform)
        text = self.selector.node_id.replace("{device}", platform.device)
        texts = dict.fromkeys(text.replace("{DEVICE}", end) for end in platform.class_endings)
        return [Selector.of(text).limited_to(self.selector.only) for text in texts]


def any_device(text: str) -> str:
    """The text with a wildcard in place of each `{device}` and `{DEVICE}`."""
    return text.replace("{device}", "*").replace("{DEVICE}", "*")


def for_any_device(selector: Selector) -> Selector:
    return Selector.of(any_device(str(selector)))


@dataclass(frozen=True)
class Table:
    """The rules of all files, whatever their conditions."""

    rules: Sequence[Rule] = ()
    counts: CountsFolder = field(default_factory=CountsFolder)
    """How many tests each file is known to run."""
    _views: dict[Facts, "Expectations"] = field(default_factory=dict, repr=False, compare=False)

    def under(self, facts: Facts) -> "Expectations":
        if facts not in self._views:
            self._views[facts] = Expectations(self, facts)
        return self._views[facts]

    def rules_under(self, all_facts: Sequence[Facts]) -> list[Rule]:
        """The rules that apply under any of these facts, with any backend."""
        rules: list[Rule] = []
        for facts in all_facts:
            for expectations in self.under(facts).for_every_backend():
                rules += expectations.rules
        return list(dict.fromkeys(rules))

    @property
    def entries(self) -> list[Entry]:
        return list(dict.fromkeys(rule.entry for rule in self.rules))

    @functools.cached_property
    def errors(self) -> list[str]:
        """Every text that an entry's `error` names, whatever the entry's conditions."""
        errors: set[str] = set()
        for entry in self.entries:
            errors.update(entry.fields.errors)
        return sorted(errors)

    @functools.cached_property
    def uses_operators(self) -> bool:
        """Whether any entry has `ops` or `dtypes`."""
        return any(rule.selector.only for rule in self.rules)

    @functools.cached_property
    def on_any_machine(self) -> Index[Rule]:
        """All rules, whatever their conditions and the device."""
        index: Index[Rule] = Index()
        for rule in self.rules:
            index.add(for_any_device(rule.selector), rule.expect, rule)
        return index

    def selectors_of(self, test: TestId) -> list[str]:
        """The selectors that match a test on some machine, with a wildcard for the device."""
        return [any_device(rule.selector.node_id) for rule in self.on_any_machine.matches(test)]

    def named(self, fact: str) -> list[str]:
        """Every value that a condition names for a fact."""
        values: set[str] = set()
        for condition in {entry.condition for entry in self.entries}:
            values.update(condition.values(fact))
        return sorted(values)


class Expectations:
    """The rules that apply under one set of facts."""

    def __init__(self, table: Table, facts: Facts) -> None:
        self.table, self.facts = table, facts
        self.rules: list[Rule] = []
        self.index: Index[Rule] = Index()
        self._undecided: dict[Entry, list[str]] = {}
        """The entries that do not apply for lack of some facts, with the names of those facts."""
        holds = functools.cache(lambda condition: condition.holds(facts))
        for entry, rules in itertools.groupby(table.rules, key=operator.attrgetter("entry")):
            applies = holds(entry.condition)
            if applies is None:
                self._undecided[entry] = entry.condition.unknown(facts)
            elif applies:
                for rule in rules:
                    self._add(rule)

    def _add(self, rule: Rule) -> None:
        selectors = rule.selectors_for(self.facts)
        for selector in selectors:
            self.index.add(selector, rule.expect, rule)
        if selectors:
            self.rules.append(rule)
        else:
            self._undecided[rule.entry] = ["platform"]

    def for_backend(self, backend: str) -> "Expectations":
        return self.table.under(self.facts.updated({"backend": backend}))

    def for_variant(self, variant: str) -> "Expectations":
        return self.for_backend(backend_of(variant)) if variant else self

    def for_every_backend(self) -> list["Expectations"]:
        return [self, *map(self.for_backend, self.table.named("backend"))]

    def winners(self, test_id: TestId, variant: str = "") -> list[Rule]:
        """The rule that decides about a test or a file, with any that tie with it."""
        winners = self.for_variant(variant).index.winners(test_id)
        skips_a_file_with_backends = test_id in RUN_PER_BACKEND and _is_skip(winners)
        if skips_a_file_with_backends and not self._all_backends_skip(test_id):
            # The file is launched after all, and so has a result of its own.
            matches = self.index.matches(test_id)
            return [rule for rule in matches if rule.expect is not Expect.SKIP][:1]
        return winners

    def _all_backends_skip(self, file: TestId) -> bool:
        backends = (OTHER_BACKEND, *self.table.named("backend"))
        return all(_is_skip(self.for_backend(backend).index.winners(file)) for backend in backends)

    def skips(self, test_id: TestId, variant: str = "") -> bool:
        return _is_skip(self.winners(test_id, variant))

    def skips_file(self, file: str) -> bool:
        """Whether the file need not be launched at all."""
        return self.skips(TestId(file))

    def remarks(self) -> Iterator[str]:
        """A line for each unknown fact that keeps entries from applying."""
        places_by_fact: dict[str, list[str]] = {}
        for entry, unknown_facts in self._undecided.items():
            for fact in unknown_facts:
                places_by_fact.setdefault(fact, []).append(f"{entry.file}:{entry.line}")
        for fact, places in places_by_fact.items():
            yield (
                f"the fact '{fact}' is not known, so {count(len(places), 'entry', 'entries')} did "
                f"not apply ({some(places)}); give it with --fact {fact}=VALUE"
            )


def _is_skip(winners: Sequence[Rule]) -> bool:
    return bool(winners) and winners[0].expect is Expect.SKIP
