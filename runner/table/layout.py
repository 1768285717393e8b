"""Where the entries and tests of a table file stand in its text, and how to change just those."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from runner.model.operator_names import parse_dtype, parse_op
from runner.model.selectors import OpFilter, Selector
from runner.support.document import LINE_BREAK, Node
from runner.table.loader import VERSION, TableFile
from runner.table.model import EntryFields
from runner.table.writer import entry_lines, selector_text

Position = tuple[int, int]
"""The line and the column at which a selector starts."""

_Span = tuple[int, int]
_COMMENT = re.compile(r"(?<!\S)#")
_COMMA = re.compile(r"\s*,(\s*(?=[^\s#])| *)")


@dataclass(frozen=True)
class Draft:
    """An entry that is yet to be written."""

    fields: EntryFields
    selectors: Sequence[Selector]
    in_order: bool = False
    """Whether the entry goes among the others by the name of its first test, or else last."""


@dataclass(frozen=True)
class NewNames:
    """The selectors that take the place of an old one, or that join it."""

    selectors: tuple[Selector, ...]
    keeps_old: bool


def _texts_in(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str):
        yield node
    else:
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _texts_in(child)


class Layout:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = end[0] if (end := re.search("\r\n|\r|\n", text)) else "\n"
        self._starts = [0, *(match.end() for match in LINE_BREAK.finditer(text)), len(text)]

    def edited(
        self,
        file: TableFile,
        removed: Set[Position],
        renamed: Mapping[Position, NewNames],
        narrowed: Mapping[int, OpFilter],
    ) -> str:
        """The text without the `removed` tests, and with the `renamed` ones under new names.

        `narrowed` has the operators and dtypes that an entry keeps, by the entry's line.
        """
        spans: list[_Span] = []
        new: dict[_Span, str] = {}
        for node in file.nodes.values() if removed or renamed or narrowed else ():
            assert isinstance(node.value, dict)
            tests = node.value.get("tests", node)  # An entry with no `tests` is its own one item.
            items = file.document.items(tests)
            for item in items:
                if names := renamed.get((item.line, item.column)):
                    new[self._start(item), self._end(item)] = self._spelt(names, item, tests)
            gone = [item for item in items if (item.line, item.column) in removed]
            if len(gone) == len(items):
                spans += self._lines_of(node)
                continue
            spans += self._items_of(tests, gone)
            if only := narrowed.get(node.line):
                spans += self._other_names(node.value.get("ops"), only.ops, parse_op)
                spans += self._other_names(node.value.get("dtypes"), only.dtypes, parse_dtype)
        kept, position = [], 0
        for start, end in sorted([*spans, *new]):
            kept += [self._text[position:start], new.get((start, end), "")]
            position = max(position, end)
        return "".join(kept) + self._text[position:]

    def _items_of(self, values: Node, gone: list[Node]) -> Iterator[_Span]:
        """The spans to delete for some items of a list. At least one other item stays."""
        if values.flow and gone and isinstance(values.value, list):
            yield from self._flow_items(values.value, set(gone))
        else:
            yield from (span for item in gone for span in self._lines_of(item))

    def _other_names(
        self, values: Node | None, kept: Sequence[str], parse: Callable[[str], str]
    ) -> Iterator[_Span]:
        """The spans of the items of `ops` or `dtypes` that are not among `kept`."""
        if values and isinstance(values.value, list):
            gone = [item for item in values.value if parse(str(item.value).strip()) not in kept]
            yield from self._items_of(values, gone)

    def _spelt(self, names: NewNames, item: Node, tests: Node) -> str:
        """What replaces one item of `tests`. The old name comes last, and so keeps its comment."""
        texts = list(map(selector_text, names.selectors))
        is_list = item is not tests
        if names.keeps_old:
            old = self._text[self._start(item) : self._end(item)]
            texts.append(old if is_list else selector_text(Selector.of(str(item.value))))
        if is_list and not tests.flow:
            indent = self._line(self._dash_line(item)).partition("-")[0]
            return f"{self._newline}{indent}- ".join(texts)
        return ", ".join(texts) if is_list or len(texts) == 1 else f"[{', '.join(texts)}]"

    def with_entries(self, file: TableFile, drafts: Sequence[Draft]) -> str:
        entries, text = file.entries, self._text
        indent, head, end = 2, [], len(text)
        if entries is None:
            head = ["entries:"] if file.document.root else [f"version: {VERSION}", "entries:"]
        elif isinstance(entries.value, list) and entries.value:
            last = entries.value[-1]
            indent = max(0, self._line(self._dash_line(last)).find("-"))
            end = self._end_of_entries(self._last_line(last))
        else:  # `entries:` or `entries: []`
            end = self._end_of_entries(entries.key_line)
            if entries.flow:
                start, stop = len(text[: self._start(entries)].rstrip(" ")), self._end(entries)
                text, end = text[:start] + text[stop:], end - (stop - start)
        blocks = {end: head}
        for offset, draft in self._placed(file, drafts, end):
            lines = entry_lines(draft.fields, draft.selectors)
            blocks.setdefault(offset, []).extend(" " * indent + line for line in lines)
        pieces, position = [], 0
        for offset, lines in sorted(blocks.items()):
            ends_in_a_line = bool(lines and offset) and text[offset - 1] not in "\r\n"
            pieces += [text[position:offset], self._newline * ends_in_a_line]
            pieces += [line + self._newline for line in lines]
            position = offset
        return "".join(pieces) + text[position:]

    def _placed(
        self, file: TableFile, drafts: Sequence[Draft], end: int
    ) -> Iterator[tuple[int, Draft]]:
        """Each draft with the offset at which it is to stand.

        A draft that is `in_order` goes before the first entry whose first test sorts after its own.
        So two branches that list different tests change different places, which git can merge.
        """
        first_tests = {rule.entry: rule.selector for rule in reversed(file.rules)}
        nodes = [node for entry, node in file.nodes.items() if entry in first_tests]
        in_the_file = (first_tests[entry] for entry in file.nodes if entry in first_tests)
        highest_so_far = list(itertools.accumulate(in_the_file, max))
        for draft in sorted((d for d in drafts if d.in_order), key=lambda d: d.selectors[0]):
            index = bisect.bisect_right(highest_so_far, draft.selectors[0])
            yield self._above(nodes[index]) if index < len(nodes) else end, draft
        yield from ((end, draft) for draft in drafts if not draft.in_order)

    def _above(self, entry: Node) -> int:
        """The offset at which an entry starts, together with the comments that head it."""
        line = self._dash_line(entry)
        heading = re.compile(rf"[ \t]{{0,{max(0, self._line(line).find('-'))}}}#")
        while line > 1 and heading.match(self._line(line - 1)):
            line -= 1
        return self._starts[line - 1]

    def _end_of_entries(self, line: int) -> int:
        """The offset after the given line, and after any indented comments that follow it."""
        while line + 1 < len(self._starts) and re.match(r"[ \t]+#", self._line(line + 1)):
            line += 1
        return self._starts[min(line, len(self._starts) - 1)]

    def _lines_of(self, node: Node) -> Iterator[_Span]:
        """The spans of a list item's lines, without its comments."""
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

    def _flow_items(self, items: list[Node], gone: Set[Node]) -> Iterator[_Span]:
        """The spans of some items of `[a, b, c]`, each with one comma."""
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
