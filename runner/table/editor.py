"""Changing the table's files in place. Whatever is not added or removed stays byte for byte."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import filelock

from runner.model.selectors import Selector
from runner.support.document import LINE_BREAK, Node
from runner.support.errors import UserError
from runner.support.files import TextFile, read_text, shown, write_atomically
from runner.table.diff import unified_diff
from runner.table.loader import VERSION, TableFile
from runner.table.model import EntryFields, Rule
from runner.table.writer import entry_lines, selector_text

_Span = tuple[int, int]
_Place = tuple[int, int]
_SECONDS_FOR_THE_LOCK = 60
_COMMENT = re.compile(r"(?<!\S)#")
_COMMA = re.compile(r"\s*, *")


@dataclass(frozen=True)
class Draft:
    """An entry that is yet to be written."""

    fields: EntryFields
    selectors: Sequence[Selector]


@dataclass(frozen=True)
class FileChange:
    path: Path
    original: TextFile
    text: str

    def diff(self) -> str:
        name = shown(self.path)
        before, after = (LINE_BREAK.split(text) for text in (self.original.text, self.text))
        if not self.original.text:
            return "\n".join([f"--- /dev/null\n+++ {name}", *(f"+{line}" for line in after[:-1])])
        return "\n".join(unified_diff(before, after, name))

    def write(self) -> None:
        write_atomically(self.path, self.text.encode(self.original.encoding))


@dataclass
class Edits:
    _removed: dict[Path, list[Rule]] = field(default_factory=dict)
    _added: dict[Path, list[Draft]] = field(default_factory=dict)
    _renamed: dict[Path, dict[Rule, Selector]] = field(default_factory=dict)

    def remove(self, rule: Rule) -> None:
        self._removed.setdefault(rule.entry.path, []).append(rule)

    def rename(self, rule: Rule, selector: Selector) -> None:
        self._renamed.setdefault(rule.entry.path, {})[rule] = selector

    def add(self, path: Path, fields: EntryFields, selectors: Iterable[Selector]) -> None:
        if unique := list(dict.fromkeys(selectors)):
            self._added.setdefault(path, []).append(Draft(fields, unique))

    def write(self, folder: Path) -> list[FileChange]:
        """Make the changes to the files as they are now, while no other command can."""
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.SoftFileLock(folder / ".lock", timeout=_SECONDS_FOR_THE_LOCK):
                changes = self.changes()
                for path in (change.path for change in changes if change.path.exists()):
                    if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
                        raise UserError(
                            f"{shown(path)} is read-only; make it writable to change it"
                        )
                for change in changes:
                    change.write()
                return changes
        except filelock.Timeout as error:
            remedy = f"wait for it, or delete {shown(Path(error.lock_file))} if there is none"
            raise UserError(f"another command is changing the table; {remedy}") from None
        except PermissionError as error:
            raise UserError(
                f"cannot change {shown(folder)}: {error.strerror}; make it writable"
            ) from None

    def changes(self) -> list[FileChange]:
        changes = (
            _change(p, self._removed.get(p, []), self._added.get(p, []), self._renamed.get(p, {}))
            for p in dict.fromkeys([*self._removed, *self._added, *self._renamed])
        )
        return [change for change in changes if change.text != change.original.text]


def _change(
    path: Path, removed: list[Rule], added: list[Draft], renamed: dict[Rule, Selector]
) -> FileChange:
    original = read_text(path) if path.exists() else TextFile("")
    before = TableFile(path, original.text)
    _require_standing([*removed, *renamed], before, path)
    places = {(rule.line, rule.column) for rule in removed}
    names = {(rule.line, rule.column): selector for rule, selector in renamed.items()}
    kept = [rule for rule in before.rules if (rule.line, rule.column) not in places]
    added = list(_not_yet_among(kept, added))
    text = _Text(original.text).edited(before, places, names)
    if added:
        edited = before if text == original.text else TableFile(path, text)
        text = _Text(text).with_entries(edited, added)
    expected = Counter((names.get((r.line, r.column), r.selector), r.entry.fields) for r in kept)
    expected.update((selector, draft.fields) for draft in added for selector in draft.selectors)
    after = TableFile(path, text)
    if after.document.problems or expected != Counter(
        (r.selector, r.entry.fields) for r in after.rules
    ):
        raise UserError(
            f"cannot edit {shown(path)} without changing more than is meant, so nothing was "
            "changed; write its entries as a block list, without YAML aliases, or edit it "
            "yourself"
        )
    return FileChange(path, original, text)


def _require_standing(rules: list[Rule], file: TableFile, path: Path) -> None:
    standing = {(r.line, r.column, r.selector, r.entry.fields) for r in file.rules if rules}
    if any((r.line, r.column, r.selector, r.entry.fields) not in standing for r in rules):
        raise UserError(f"{shown(path)} has changed meanwhile, so nothing was; run this again")


def _not_yet_among(rules: list[Rule], drafts: list[Draft]) -> Iterator[Draft]:
    def effect(fields: EntryFields) -> object:
        return fields.expect, fields.errors, fields.when, fields.unless

    present = {(rule.selector, effect(rule.entry.fields)) for rule in rules}
    for draft in drafts:
        if new := [s for s in draft.selectors if (s, effect(draft.fields)) not in present]:
            yield Draft(draft.fields, new)


def _texts_in(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str):
        yield node
    else:
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _texts_in(child)


class _Text:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = found[0] if (found := re.search("\r\n|\r|\n", text)) else "\n"
        self._starts = [0, *(match.end() for match in LINE_BREAK.finditer(text)), len(text)]

    def edited(self, file: TableFile, places: set[_Place], names: dict[_Place, Selector]) -> str:
        """The text without the tests at `places`, and with those at `names` renamed."""
        spans: list[_Span] = []
        new: dict[_Span, str] = {}
        for node in file.nodes.values() if places or names else ():
            assert isinstance(node.value, dict)
            tests = node.value["tests"]
            items = file.document.items(tests)
            for item in items:
                if name := names.get((item.line, item.column)):
                    new[self._start(item), self._end(item)] = selector_text(name)
            gone = [item for item in items if (item.line, item.column) in places]
            if len(gone) == len(items):
                spans += self._lines_of(node)
            elif tests.flow and gone:
                spans += self._flow_items(items, gone)
            else:
                spans += [span for item in gone for span in self._lines_of(item)]
        kept, position = [], 0
        for start, end in sorted([*spans, *new]):
            kept += [self._text[position:start], new.get((start, end), "")]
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
        lines = [line for draft in drafts for line in entry_lines(draft.fields, draft.selectors)]
        block = "".join(line + self._newline for line in head + [" " * indent + x for x in lines])
        separator = self._newline if text[:at] and not text[:at].endswith(("\n", "\r")) else ""
        return text[:at] + separator + block + text[at:]

    def _end_of_entries(self, line: int) -> int:
        """Past the given line, and past any indented comments that follow it."""
        while line + 1 < len(self._starts) and re.match(r"[ \t]+#", self._line(line + 1)):
            line += 1
        return self._starts[min(line, len(self._starts) - 1)]

    def _lines_of(self, node: Node) -> Iterator[_Span]:
        """The lines of a list item, except for its comments."""
        texts = list(_texts_in(node))
        for number in range(self._dash_line(node), self._last_line(node) + 1):
            line, start = self._line(number), self._starts[number - 1]
            here = [text for text in texts if text.line <= number <= self._last_line(text)]
            after = max(
                (t.end_column if t.end_line == number else len(line) for t in here), default=0
            )
            if comment := _COMMENT.search(line, after):
                indent = len(line) - len(line.lstrip())
                yield start + indent, start + comment.start()
            else:
                yield start, self._starts[number]

    def _flow_items(self, items: list[Node], gone: list[Node]) -> Iterator[_Span]:
        """Items of `[a, b, c]`, each with one comma."""
        last_kept = max(index for index, item in enumerate(items) if item not in gone)
        for index, item in enumerate(items):
            start, end = self._start(item), self._end(item)
            before = self._end(items[index - 1]) if index else start
            if index > last_kept and "#" not in self._text[before:start]:
                yield before, end
            elif item in gone:
                comma = _COMMA.match(self._text, end)
                yield start, comma.end() if comma else end

    def _line(self, number: int) -> str:
        return self._text[self._starts[number - 1] : self._starts[number]]

    def _start(self, node: Node) -> int:
        return self._starts[node.line - 1] + node.column

    def _end(self, node: Node) -> int:
        return self._starts[node.end_line - 1] + node.end_column

    def _dash_line(self, node: Node) -> int:
        stands_alone = node.line > 1 and self._line(node.line - 1).partition("#")[0].strip() == "-"
        return node.line - 1 if stands_alone else node.line

    def _last_line(self, node: Node) -> int:
        """A `|` or `>` text ends at the start of the line after it."""
        ends_early = not self._line(node.end_line)[: node.end_column].strip()
        return node.end_line - 1 if ends_early and node.end_line > node.line else node.end_line
