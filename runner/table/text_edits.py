"""Editing the text of one table file. Whatever is not added or removed stays byte for byte.

The edited text is read back, and must hold just the lines that were meant.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from runner.model.operator_names import parse_dtype, parse_op
from runner.model.selectors import OpFilter, Selector
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.yaml_tree import Node
from runner.table.insertion import Draft, with_entries
from runner.table.layout import Layout, TextSpan
from runner.table.loader import TableFile
from runner.table.model import EntryFields, Rule, TableLine
from runner.table.writer import selector_text


@dataclass(frozen=True)
class NewNames:
    """The selectors that take the place of an old one, or that join it."""

    selectors: tuple[Selector, ...]
    keeps_old: bool


@dataclass
class FileEdits:
    removed: list[Rule] = field(default_factory=list)
    added: list[Draft] = field(default_factory=list)
    renamed: dict[Rule, NewNames] = field(default_factory=dict)
    narrowed: dict[Rule, OpFilter] = field(default_factory=dict)


class EditedFile(NamedTuple):
    text: str
    rules: list[Rule]


def edit_file(path: Path, original: str, edits: FileEdits) -> EditedFile:
    before = TableFile(path, original)
    _require_unchanged([*edits.removed, *edits.renamed, *edits.narrowed], before, path)
    line_edits = _LineEdits(edits, before, original)
    text = line_edits.new_text()
    kept = list(line_edits.remaining_lines())
    meant = Counter(kept)
    if added := list(_not_yet_among(kept, edits.added)):
        text = with_entries(text, before if text == original else TableFile(path, text), added)
        for draft in added:
            meant.update(TableLine(draft.fields, selector) for selector in draft.selectors)

    after = TableFile(path, text)
    written = Counter(TableLine(rule.entry.fields, rule.selector) for rule in after.rules)
    if after.document.problems or written != meant:
        raise UserError(
            f"cannot edit {shown(path)} without changing more than is meant, so nothing was "
            "changed; write its entries as a block list, without YAML aliases, or edit it "
            "yourself"
        )
    return EditedFile(text, after.rules)


def _require_unchanged(rules: list[Rule], file: TableFile, path: Path) -> None:
    """The rules were read some time ago. Each must still stand in its place in the file."""

    def identity(rule: Rule) -> object:
        return rule.line, rule.column, rule.selector, rule.entry.fields

    if rules and not set(map(identity, rules)) <= set(map(identity, file.rules)):
        raise UserError(
            f"{shown(path)} was edited while torchgate was working, so nothing was written; run "
            "the command again"
        )


def _not_yet_among(lines: list[TableLine], drafts: list[Draft]) -> Iterator[Draft]:
    """The drafts, less each selector that a line already lists to the same effect."""

    def effect(fields: EntryFields, selector: Selector) -> object:
        return selector, fields.expect, fields.errors, fields.when, fields.unless

    present = {effect(fields, selector) for fields, selector in lines}
    for draft in drafts:
        new = [
            selector
            for selector in draft.selectors
            if effect(draft.fields, selector) not in present
        ]
        if new:
            yield replace(draft, selectors=new)


def _position(item: Rule | Node) -> tuple[int, int]:
    return item.line, item.column


class _LineEdits:
    """The edits to the lines that a file already has."""

    def __init__(self, edits: FileEdits, file: TableFile, text: str) -> None:
        self._file, self._layout = file, Layout(text)
        self._removed = {_position(rule) for rule in edits.removed}
        self._renamed = {_position(rule): names for rule, names in edits.renamed.items()}
        self._narrowed = {rule.entry.line: only for rule, only in edits.narrowed.items()}

    def remaining_lines(self) -> Iterator[TableLine]:
        """What the new text is meant to hold."""
        for rule in self._file.rules:
            if _position(rule) in self._removed:
                continue
            selectors = [rule.selector]
            if names := self._renamed.get(_position(rule)):
                selectors = (
                    [*names.selectors, *selectors] if names.keeps_old else [*names.selectors]
                )
            for selector in selectors:
                only = self._narrowed.get(rule.entry.line, selector.only)
                yield TableLine(rule.entry.fields, selector._replace(only=only))

    def new_text(self) -> str:
        text = self._layout.text
        if not (self._removed or self._renamed or self._narrowed):
            return text
        replacements: dict[TextSpan, str] = {}
        for entry in self._file.nodes.values():
            replacements |= self._replacements_in(entry)
        pieces, position = [], 0
        for span, replacement in sorted(replacements.items()):
            pieces += [text[position : span.start], replacement]
            position = max(position, span.end)
        return "".join(pieces) + text[position:]

    def _replacements_in(self, entry: Node) -> dict[TextSpan, str]:
        """The new text for each span of an entry that changes. An empty one deletes the span."""
        assert isinstance(entry.value, dict)
        tests = entry.value.get("tests", entry)  # An entry with no `tests` is its own one item.
        items = self._file.document.items(tests)
        removed = [item for item in items if _position(item) in self._removed]
        if len(removed) == len(items):
            deleted = list(self._layout.spans_of_lines(entry))
        else:
            deleted = list(self._layout.spans_of_items(tests, removed))
            if only := self._narrowed.get(entry.line):
                deleted += self._other_names(entry.value.get("ops"), only.ops, parse_op)
                deleted += self._other_names(entry.value.get("dtypes"), only.dtypes, parse_dtype)
        replacements = dict.fromkeys(deleted, "")
        for item in items:
            if names := self._renamed.get(_position(item)):
                replacements[self._layout.span_of(item)] = self._spelt(names, item, tests)
        return replacements

    def _other_names(
        self, names: Node | None, kept: Sequence[str], parse: Callable[[str], str]
    ) -> Iterator[TextSpan]:
        """The spans of the items of `ops` or `dtypes` that are not among `kept`."""
        if names and isinstance(names.value, list):
            others = [item for item in names.value if parse(str(item.value).strip()) not in kept]
            yield from self._layout.spans_of_items(names, others)

    def _spelt(self, names: NewNames, item: Node, tests: Node) -> str:
        """What replaces one item of `tests`. The old name comes last, and so keeps its comment."""
        layout = self._layout
        texts = [selector_text(selector) for selector in names.selectors]
        if item is tests:  # `tests: NAME`, which is not a list yet
            if names.keeps_old:
                texts.append(selector_text(Selector.of(str(item.value))))
            return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
        if names.keeps_old:
            texts.append(layout.text_of(item))
        if tests.flow:
            return ", ".join(texts)
        indent = layout.line(layout.dash_line(item)).partition("-")[0]
        return f"{layout.newline}{indent}- ".join(texts)
