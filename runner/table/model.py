"""The table in memory, and what it expects under given facts."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.model.facts import Facts
from runner.model.ids import RUN_PER_BACKEND, TestId, backend_of
from runner.model.selector_index import Index
from runner.model.selectors import Expect, Selector
from runner.plugin.config import OTHER_BACKEND
from runner.pytorch.platforms import platform_named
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


@dataclass(frozen=True, eq=False)
class Entry:
    fields: EntryFields
    condition: Condition
    """The entry's own conditions together with its file's."""
    path: Path
    file: str
    """`path` as it is shown."""
    line: int


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    """One selector of one entry."""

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
    return text.replace("{device}", "*").replace("{DEVICE}", "*")


@dataclass(frozen=True)
class Table:
    rules: Sequence[Rule] = ()
    counts: CountsFolder = field(default_factory=CountsFolder)
    """How many tests each file is known to run."""
    _views: dict[Facts, "Expectations"] = field(default_factory=dict, repr=False, compare=False)

    def under(self, facts: Facts) -> "Expectations":
        if facts not in self._views:
            self._views[facts] = Expectations(self, facts)
        return self._views[facts]

    @property
    def entries(self) -> list[Entry]:
        return list(dict.fromkeys(rule.entry for rule in self.rules))

    @functools.cached_property
    def errors(self) -> list[str]:
        """Every text that an entry's `error` names, whatever the entry's conditions."""
        return sorted({error for entry in self.entries for error in entry.fields.errors})

    @functools.cached_property
    def uses_operators(self) -> bool:
        """Whether any entry has `ops` or `dtypes`."""
        return any(rule.selector.only for rule in self.rules)

    @functools.cached_property
    def on_any_machine(self) -> Index[Rule]:
        """All rules, whatever their conditions and the device."""
        index: Index[Rule] = Index()
        for rule in self.rules:
            index.add(Selector.of(any_device(str(rule.selector))), rule.expect, rule)
        return index

    def selectors_of(self, test: TestId) -> list[str]:
        """The selectors that match a test on some machine, with a wildcard for the device."""
        return [any_device(rule.selector.node_id) for rule in self.on_any_machine.matches(test)]

    def named(self, fact: str) -> list[str]:
        """Every value that a condition names for a fact."""
        conditions = {entry.condition for entry in self.entries}
        return sorted({value for condition in conditions for value in condition.values(fact)})


class Expectations:
    """The rules that apply under one set of facts."""

    def __init__(self, table: Table, facts: Facts) -> None:
        self.table, self.facts = table, facts
        self.rules: list[Rule] = []
        self.index: Index[Rule] = Index()
        self._undecided: dict[Entry, list[str]] = {}
        answers: dict[Condition, bool | None] = {}
        entry, holds = None, None
        for rule in table.rules:
            if rule.entry is not entry:
                entry = rule.entry
                if entry.condition not in answers:
                    answers[entry.condition] = entry.condition.holds(facts)
                holds = answers[entry.condition]
            if holds is None:
                self._undecided[entry] = entry.condition.unknown(facts)
            elif holds:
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
        winners = self.for_variant(variant).index.winners(test_id)
        if winners and test_id in RUN_PER_BACKEND and winners[0].expect is Expect.SKIP:
            # The file is launched unless every backend skips it, and then has a result of its own.
            backends = (OTHER_BACKEND, *self.table.named("backend"))
            by_backend = [self.for_backend(backend).index.winners(test_id) for backend in backends]
            if not all(rules and rules[0].expect is Expect.SKIP for rules in by_backend):
                return [r for r in self.index.matches(test_id) if r.expect is not Expect.SKIP][:1]
        return winners

    def skips(self, test_id: TestId, variant: str = "") -> bool:
        winners = self.winners(test_id, variant)
        return bool(winners) and winners[0].expect is Expect.SKIP

    def skips_file(self, file: str) -> bool:
        """Whether the file need not be launched at all."""
        return self.skips(TestId(file))

    def remarks(self) -> Iterator[str]:
        """A line for each unknown fact that keeps entries from applying."""
        for fact, number in Counter(f for facts in self._undecided.values() for f in facts).items():
            places = [f"{e.file}:{e.line}" for e, facts in self._undecided.items() if fact in facts]
            yield (
                f"the fact '{fact}' is not known, so {count(number, 'entry', 'entries')} did not "
                f"apply ({some(places)}); give it with --fact {fact}=VALUE"
            )
