"""A change of the table that `add`, `prune` or `check` would like to make."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from runner.model.selectors import OpFilter, Selector
from runner.table.editor import Edits
from runner.table.model import EntryFields, Rule, TableLine


class NewLine(NamedTuple):
    path: Path
    fields: EntryFields
    selector: Selector


class Renaming(NamedTuple):
    rule: Rule
    selector: Selector
    keeps_old: bool
    """Whether the line with the old name stays beside the new one."""


class ShorterLists(NamedTuple):
    """A line that keeps only some of its operators and dtypes."""

    rule: Rule
    kept: OpFilter


@dataclass(frozen=True, eq=False)
class Proposal:
    """Changes of the table that are made together, or not at all."""

    removed: Sequence[Rule] = ()
    added: Sequence[NewLine] = ()
    renamed: Sequence[Renaming] = ()
    narrowed: Sequence[ShorterLists] = ()

    @property
    def lines(self) -> Iterator[TableLine]:
        """Every line that the proposal takes away or brings."""
        for rule in self.removed:
            yield TableLine(rule.entry.fields, rule.selector)
        for new_line in self.added:
            yield TableLine(new_line.fields, new_line.selector)
        for rule, _ in self.narrowed:
            yield TableLine(rule.entry.fields, rule.selector)
        for rule, new_selector, _ in self.renamed:
            yield TableLine(rule.entry.fields, rule.selector)
            yield TableLine(rule.entry.fields, new_selector)


def edits_for(proposals: Iterable[Proposal], after: Edits | None) -> Edits:
    """The edits that carry out the proposals. New lines with the same fields share an entry."""
    edits = Edits(after)
    new_entries: dict[tuple[Path, EntryFields], list[Selector]] = {}
    for proposal in proposals:
        for rule in proposal.removed:
            edits.remove(rule)
        for rule, selector, keeps_old in proposal.renamed:
            edits.rename(rule, selector, keeps_old=keeps_old)
        for rule, kept in proposal.narrowed:
            edits.narrow(rule, kept)
        for path, fields, selector in proposal.added:
            new_entries.setdefault((path, fields), []).append(selector)
    for (path, fields), selectors in new_entries.items():
        edits.add(path, fields, selectors, in_order=True)
    return edits
