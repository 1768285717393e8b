"""A change of the table that `add`, `prune` or `check` would like to make."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from runner.model.selectors import OpFilter, Selector
from runner.table.editor import Edits
from runner.table.model import EntryFields, Rule


class NewLine(NamedTuple):
    path: Path
    fields: EntryFields
    selector: Selector


class Renaming(NamedTuple):
    rule: Rule
    selector: Selector
    keeps_old: bool


@dataclass(frozen=True, eq=False)
class Proposal:
    """Changes of the table that are made together, or not at all."""

    removed: Sequence[Rule] = ()
    added: Sequence[NewLine] = ()
    renamed: Sequence[Renaming] = ()
    narrowed: Sequence[tuple[Rule, OpFilter]] = ()
    """Lines that keep only some of their operators and dtypes."""

    @property
    def lines(self) -> Iterator[tuple[Selector, EntryFields]]:
        """Every line that the proposal takes away or brings."""
        yield from ((rule.selector, rule.entry.fields) for rule in self.removed)
        yield from ((line.selector, line.fields) for line in self.added)
        yield from ((rule.selector, rule.entry.fields) for rule, _ in self.narrowed)
        for rule, selector, _ in self.renamed:
            yield from ((rule.selector, rule.entry.fields), (selector, rule.entry.fields))


def edits_for(proposals: Iterable[Proposal], edits: Edits) -> Edits:
    entries: dict[tuple[Path, EntryFields], list[Selector]] = {}
    for proposal in proposals:
        for rule in proposal.removed:
            edits.remove(rule)
        for rule, selector, keeps_old in proposal.renamed:
            edits.rename(rule, selector, keeps_old=keeps_old)
        for rule, only in proposal.narrowed:
            edits.narrow(rule, only)
        for path, fields, selector in proposal.added:
            entries.setdefault((path, fields), []).append(selector)
    for (path, fields), selectors in entries.items():
        edits.add(path, fields, selectors, in_order=True)
    return edits
