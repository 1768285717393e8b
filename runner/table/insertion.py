"""Putting new entries into the text of a table file."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.model.selectors import Selector
from runner.table.layout import Layout
from runner.table.loader import VERSION, TableFile
from runner.table.model import Entry, EntryFields
from runner.table.writer import entry_lines


@dataclass(frozen=True)
class Draft:
    """An entry that is yet to be written."""

    fields: EntryFields
    selectors: Sequence[Selector]
    in_order: bool = False
    """Whether the entry goes among the others by the name of its first test, or else last."""


def with_entries(text: str, file: TableFile, drafts: Sequence[Draft]) -> str:
    """The text of a file with the drafts among its entries, indented as those are."""
    layout, entries = Layout(text), file.entries
    indent, end, header = 2, len(text), []
    if entries is None:
        header = ["entries:"] if file.document.root else [f"version: {VERSION}", "entries:"]
    elif isinstance(entries.value, list) and entries.value:
        last_entry = entries.value[-1]
        indent = layout.dash_column(last_entry)
        end = layout.offset_below(layout.last_line(last_entry))
    else:
        end = layout.offset_below(entries.key_line)
        if entries.flow:  # `entries: []` loses its brackets.
            brackets = layout.span_of(entries)
            shorter = text[: brackets.start].rstrip(" ") + text[brackets.end :]
            end -= len(text) - len(shorter)
            text = shorter

    lines_at = {end: header}
    for offset, draft in _with_offsets(drafts, file, layout, end):
        lines = entry_lines(draft.fields, draft.selectors)
        lines_at.setdefault(offset, []).extend(" " * indent + line for line in lines)
    return _with_lines(text, lines_at, layout.newline)


def _with_offsets(
    drafts: Sequence[Draft], file: TableFile, layout: Layout, end: int
) -> Iterator[tuple[int, Draft]]:
    """Each draft with the offset at which it is to stand.

    A draft that is `in_order` goes before the first entry whose first test sorts after its own.
    So two branches that list different tests change different places, which git can merge.
    """
    first_tests: dict[Entry, Selector] = {}
    for rule in file.rules:
        first_tests.setdefault(rule.entry, rule.selector)
    entries = list(first_tests)
    # The file need not be sorted, but this is.
    highest_so_far = list(itertools.accumulate(first_tests.values(), max))

    in_order = [draft for draft in drafts if draft.in_order]
    for draft in sorted(in_order, key=lambda draft: draft.selectors[0]):
        index = bisect.bisect_right(highest_so_far, draft.selectors[0])
        if index < len(entries):
            yield layout.offset_above(file.nodes[entries[index]]), draft
        else:
            yield end, draft
    for draft in drafts:
        if not draft.in_order:
            yield end, draft


def _with_lines(text: str, lines_at: dict[int, list[str]], newline: str) -> str:
    pieces, position = [], 0
    for offset, lines in sorted(lines_at.items()):
        pieces.append(text[position:offset])
        if lines and offset and text[offset - 1] not in "\r\n":
            pieces.append(newline)  # The file's last line had no end.
        pieces += [line + newline for line in lines]
        position = offset
    return "".join(pieces) + text[position:]
