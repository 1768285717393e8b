"""Where the nodes of a YAML file stand in its text. Lines count from 1, and offsets from 0."""

import re
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from runner.support.yaml_tree import LINE_BREAK, Node

_COMMENT = re.compile(r"(?<!\S)#")
_COMMA = re.compile(r"\s*,(\s*(?=[^\s#])| *)")
"""A comma with the space after it. A line break before a comment is not included."""


class TextSpan(NamedTuple):
    """The characters `text[start:end]`."""

    start: int
    end: int


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        first_break = re.search("\r\n|\r|\n", text)
        self.newline = first_break[0] if first_break else "\n"
        self._line_starts = [0, *(match.end() for match in LINE_BREAK.finditer(text)), len(text)]

    def line(self, number: int) -> str:
        return self.text[self._line_starts[number - 1] : self._line_starts[number]]

    def span_of(self, node: Node) -> TextSpan:
        start = self._line_starts[node.line - 1] + node.column
        return TextSpan(start, self._line_starts[node.end_line - 1] + node.end_column)

    def text_of(self, node: Node) -> str:
        start, end = self.span_of(node)
        return self.text[start:end]

    def dash_line(self, item: Node) -> int:
        """The line with a list item's `-`, which may stand alone above the item."""
        stands_alone = item.line > 1 and self.line(item.line - 1).partition("#")[0].strip() == "-"
        return item.line - 1 if stands_alone else item.line

    def dash_column(self, item: Node) -> int:
        return max(0, self.line(self.dash_line(item)).find("-"))

    def last_line(self, node: Node) -> int:
        """The last line with some of a node. A `|` or `>` text ends at the start of the next."""
        ends_early = not self.line(node.end_line)[: node.end_column].strip()
        return node.end_line - 1 if ends_early and node.end_line > node.line else node.end_line

    def offset_above(self, item: Node) -> int:
        """Where a list item starts, together with the comments that head it."""
        heading = re.compile(rf"[ \t]{{0,{self.dash_column(item)}}}#")  # indented no further
        line = self.dash_line(item)
        while line > 1 and heading.match(self.line(line - 1)):
            line -= 1
        return self._line_starts[line - 1]

    def offset_below(self, line: int) -> int:
        """Where a line ends, together with any indented comments that follow it."""
        last = len(self._line_starts) - 1
        while line < last and re.match(r"[ \t]+#", self.line(line + 1)):
            line += 1
        return self._line_starts[min(line, last)]

    def spans_of_items(self, parent: Node, items: Sequence[Node]) -> Iterator[TextSpan]:
        """What to delete to remove some items of a list. At least one other item must stay."""
        if parent.flow and items and isinstance(parent.value, list):
            yield from self._spans_in_brackets(parent.value, set(items))
        else:
            for item in items:
                yield from self.spans_of_lines(item)

    def spans_of_lines(self, item: Node) -> Iterator[TextSpan]:
        """What to delete to remove an item of a block list: its lines, but not their comments."""
        scalars = list(_scalars_in(item))
        for number in range(self.dash_line(item), self.last_line(item) + 1):
            line, start = self.line(number), self._line_starts[number - 1]
            # A `#` inside a value starts no comment.
            if comment := _COMMENT.search(line, self._column_after(scalars, number)):
                indent = len(line) - len(line.lstrip())
                yield TextSpan(start + indent, start + comment.start())
            else:
                yield TextSpan(start, self._line_starts[number])

    def _column_after(self, scalars: Sequence[Node], number: int) -> int:
        """The column of a line at which the last of the scalars on it ends."""
        column = 0
        for scalar in scalars:
            if scalar.line <= number <= self.last_line(scalar):
                end = scalar.end_column if scalar.end_line == number else len(self.line(number))
                column = max(column, end)
        return column

    def _spans_in_brackets(self, items: list[Node], removed: Set[Node]) -> Iterator[TextSpan]:
        """Some items of `[a, b, c]`, each with the comma after it, or at the end before it."""
        last_kept = max(index for index, item in enumerate(items) if item not in removed)
        for index, item in enumerate(items):
            if item not in removed:
                continue
            start, end = self.span_of(item)
            end_of_previous = self.span_of(items[index - 1]).end if index else start
            if index > last_kept and "#" not in self.text[end_of_previous:start]:
                yield TextSpan(end_of_previous, end)
            else:
                comma = _COMMA.match(self.text, end)
                yield TextSpan(start, comma.end() if comma else end)


def _scalars_in(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str):
        yield node
        return
    children = node.value.values() if isinstance(node.value, dict) else node.value
    for child in children:
        yield from _scalars_in(child)
