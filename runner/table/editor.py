"""Changing the table's files in place. Whatever is not added or removed stays byte for byte."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.document import LINE_BREAK, Node
from runner.errors import UserError
from runner.files import TextFile, read_text, shown, write_atomically
from runner.plugin.selectors import Selector
from runner.table.loader import VERSION, TableFile
from runner.table.model import Rule, Terms
from runner.table.writer import entry_lines

_Span = tuple[int, int]


@dataclass(frozen=True)
class Draft:
    """An entry that is yet to be written."""

    terms: Terms
    selectors: Sequence[Selector]


@dataclass(frozen=True)
class Change:
    path: Path
    original: TextFile
    text: str

    def diff(self) -> str:
        name = shown(self.path)
        before, after = (LINE_BREAK.split(text) for text in (self.original.text, self.text))
        if not self.original.text:
            return "\n".join([f"--- /dev/null\n+++ {name}", *(f"+{line}" for line in after[:-1])])
        return "\n".join(difflib.unified_diff(before, after, name, name, lineterm=""))

    def write(self) -> None:
        write_atomically(self.path, self.original.encode(self.text))


@dataclass
class Edits:
    _removed: dict[Path, list[Rule]] = field(default_factory=dict)
    _added: dict[Path, list[Draft]] = field(default_factory=dict)

    def remove(self, rule: Rule) -> None:
        self._removed.setdefault(rule.entry.path, []).append(rule)

    def add(self, path: Path, terms: Terms, selectors: Iterable[Selector]) -> None:
        if unique := list(dict.fromkeys(selectors)):
            self._added.setdefault(path, []).append(Draft(terms, unique))

    def changes(self) -> list[Change]:
        paths = dict.fromkeys([*self._removed, *self._added])
        return [_change(p, self._removed.get(p, []), self._added.get(p, [])) for p in paths]


def _change(path: Path, removed: list[Rule], added: list[Draft]) -> Change:
    original = read_text(path) if path.exists() else TextFile("")
    before = TableFile(path, original.text)
    places = {(rule.line, rule.column) for rule in removed}
    text = _Text(original.text).without(before, places)
    if added:
        text = _Text(text).with_entries(TableFile(path, text) if removed else before, added)
    expected = Counter(
        (rule.selector, rule.entry.terms)
        for rule in before.rules
        if (rule.line, rule.column) not in places
    )
    expected.update((selector, draft.terms) for draft in added for selector in draft.selectors)
    after = TableFile(path, text)
    if after.document.problems or expected != Counter(
        (r.selector, r.entry.terms) for r in after.rules
    ):
        raise UserError(
            f"cannot edit {shown(path)} without changing more than is meant, so nothing was "
            "changed; write its entries as a block list, without YAML aliases, or edit it "
            "yourself"
        )
    return Change(path, original, text)


class _Text:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = found[0] if (found := re.search("\r\n|\r|\n", text)) else "\n"
        self._starts = [0, *(match.end() for match in LINE_BREAK.finditer(text)), len(text)]

    def without(self, file: TableFile, places: set[tuple[int, int]]) -> str:
        spans: list[_Span] = []
        for node in file.nodes.values() if places else ():
            assert isinstance(node.value, dict)
            tests = node.value["tests"]
            items = file.document.items(tests)
            gone = [item for item in items if (item.line, item.column) in places]
            if len(gone) == len(items):
                spans += self._lines_of(node)
            elif tests.flow:
                spans += self._flow_items(items, gone)
            else:
                spans += [span for item in gone for span in self._lines_of(item)]
        kept, position = [], 0
        for start, end in sorted(spans):
            kept.append(self._text[position:start])
            position = max(position, end)
        return "".join(kept) + self._text[position:]

    def with_entries(self, file: TableFile, drafts: list[Draft]) -> str:
        entries, text = file.entries, self._text
        indent, head, at = 2, [], len(text)
        if entries is None:
            head = ["entries:"] if file.document.root else [f"version: {VERSION}", "entries:"]
        elif isinstance(entries.value, list) and entries.value:
            last = entries.value[-1]
            indent = max(0, self._line(self._dash_line(last)).find("-"))
            at = self._end_of_entries(self._last_line(last))
        else:  # `entries:` or `entries: []`
            at = self._end_of_entries(entries.key_line)
            start, end = self._start(entries), self._end(entries)
            if entries.flow:
                start = len(text[:start].rstrip(" "))
                text, at = text[:start] + text[end:], at - (end - start)
        lines = [line for draft in drafts for line in entry_lines(draft.terms, draft.selectors)]
        block = "".join(line + self._newline for line in head + [" " * indent + x for x in lines])
        separator = self._newline if text[:at] and not text[:at].endswith(("\n", "\r")) else ""
        return text[:at] + separator + block + text[at:]

    def _end_of_entries(self, line: int) -> int:
        """Past the given line, and past any indented comments that follow it."""
        while line + 1 < len(self._starts) and re.match(r"[ \t]+#", self._line(line + 1)):
            line += 1
        return self._starts[min(line, len(self._starts) - 1)]

    def _lines_of(self, node: Node) -> Iterator[_Span]:
        """The lines of a list item. Those that hold only a comment stay."""
        texts = (
            [n for n in node.value.values() if isinstance(n.value, str)]
            if isinstance(node.value, dict)
            else []
        )
        for line in range(self._dash_line(node), self._last_line(node) + 1):
            in_text = any(text.line < line <= self._last_line(text) for text in texts)
            if in_text or not self._line(line).lstrip().startswith("#"):
                yield self._starts[line - 1], self._starts[line]

    def _flow_items(self, items: list[Node], gone: list[Node]) -> Iterator[_Span]:
        """Items of `[a, b, c]`, each with one comma."""
        last_kept = max(index for index, item in enumerate(items) if item not in gone)
        for index, item in enumerate(items):
            start, end = self._start(item), self._end(item)
            if index < last_kept and item in gone:
                comma = re.compile(r"\s*,[ ]*").match(self._text, end)
                yield start, comma.end() if comma else end
            elif index > last_kept:
                before = self._end(items[index - 1])
                has_comment = "#" in self._text[before:start]
                yield (start if has_comment else before), end

    def _line(self, number: int) -> str:
        return self._text[self._starts[number - 1] : self._starts[number]]

    def _start(self, node: Node) -> int:
        return self._starts[node.line - 1] + node.column

    def _end(self, node: Node) -> int:
        return self._starts[node.end_line - 1] + node.end_column

    def _dash_line(self, node: Node) -> int:
        stands_alone = node.line > 1 and self._line(node.line - 1).strip() == "-"
        return node.line - 1 if stands_alone else node.line

    def _last_line(self, node: Node) -> int:
        """A `|` or `>` text ends at the start of the line after it."""
        ends_early = not self._line(node.end_line)[: node.end_column].strip()
        return node.end_line - 1 if ends_early and node.end_line > node.line else node.end_line
