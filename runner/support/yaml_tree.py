"""YAML as a tree of nodes with their places. Every value stays text, so `2.10` is never 2.1."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml

MAX_DEPTH = 20
MAX_ALIASED_VALUES = 1_000_000
LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")

# What to say about a line that YAML refuses, by what the line looks like.
_SYNTAX_HINTS = (
    (r"^\s*\t|[:-]\t", "YAML does not allow tabs here; use spaces"),
    (r"^(<{7}|={7}|>{7})", "this is a merge conflict marker; resolve the conflict"),
    (r"^```", "this is a Markdown fence; delete it"),
    (rf"[\[{{]{{{MAX_DEPTH}}}", f"nested over {MAX_DEPTH} deep; flatten it"),
    (r"^\s*\xa0|[:-]\xa0", "this line has no-break spaces; use ordinary spaces"),
    (r"(^\s*-|[:\[,])\s*\*", "a value that starts with * must be in quotes"),
    (r"(^\s*-|[:\[,])\s*(>=?|!=)\s*\d", 'a range must be in quotes, as in ">=2.12"'),
    (
        r"[\[{].*\{(device|DEVICE)\}|: \[.*\w\[",
        "inside [ ], a name with brackets must be in quotes",
    ),
    (r"^[^#]*::\s", "a test's id has no spaces after ::, and does not end in it"),
    (r"^[^#]*?\w: [^\"'{\[].*:(\s|$)", "a value that holds ': ' must be in quotes"),
)


@dataclass(slots=True, eq=False)
class Node:
    """A text, list or mapping. Lines count from 1 and columns from 0."""

    value: "str | list[Node] | dict[str, Node]"
    line: int
    column: int
    end_line: int = 0
    end_column: int = 0
    key_line: int = 0
    """For a value in a mapping: the line of its key."""
    flow: bool = False
    """Whether it is written in brackets."""
    size: int = 1
    """How many values an alias of it repeats."""


_AsMapping = Callable[[list[Node]], dict[str, Node]]


class YamlSyntaxError(Exception):
    """Why a file cannot be read any further."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(line, message)
        self.line, self.message = line, message


def read_tree(text: str, as_mapping: _AsMapping) -> Node | None:
    """The root of a text, or None if it is empty. `as_mapping` pairs keys with their values."""
    try:
        return _compose(text, as_mapping)
    except YamlSyntaxError as error:
        raise _with_hint(text, [error.line], error.message) from None
    except yaml.MarkedYAMLError as error:
        lines = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
        message = f"not valid YAML ({error.problem}); check the indentation and the quotes"
        raise _with_hint(text, lines or [1], message) from None
    except yaml.reader.ReaderError:
        character = _CONTROL_CHARACTER.search(text)
        line = text.count("\n", 0, character.start() if character else 0) + 1
        message = "YAML does not allow control characters; delete this one"
        raise YamlSyntaxError(line, message) from None


def _with_hint(text: str, suspect_lines: list[int], message: str) -> YamlSyntaxError:
    """The error for the first suspect line that has a well-known mistake, or else `message`."""
    source = LINE_BREAK.split(text, max(suspect_lines))
    for line in suspect_lines:
        for pattern, hint in _SYNTAX_HINTS:
            if 0 < line <= len(source) and re.search(pattern, source[line - 1][:500]):
                return YamlSyntaxError(line, hint)
    return YamlSyntaxError(max(suspect_lines[0], 1), message)


def _compose(text: str, as_mapping: _AsMapping) -> Node | None:
    """Build the tree from parser events. PyYAML's composer recurses, and has no limits.

    This is one loop with no call for each event, since a large table has very many of them.
    """
    roots: list[Node] = []
    children = roots  # of the innermost list or mapping that is still open
    # Each open list or mapping, with its siblings and its anchor.
    stack: list[tuple[Node, list[Node], str | None]] = []
    anchors: dict[str, Node] = {}
    has_anchors = "&" in text
    aliased_values = 0
    event: Any
    for event in iter(_Loader(text).get_event, None):
        kind, start = type(event), event.start_mark
        if kind is yaml.ScalarEvent:
            if event.tag:
                raise YamlSyntaxError(
                    start.line + 1, "a value that starts with ! must be in quotes"
                )
            end = event.end_mark
            node = Node(event.value, start.line + 1, start.column, end.line + 1, end.column)
            children.append(node)
            if event.anchor:
                anchors[event.anchor] = node
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) == MAX_DEPTH:
                raise YamlSyntaxError(start.line + 1, f"nested over {MAX_DEPTH} deep; flatten it")
            node = Node([], start.line + 1, start.column, flow=bool(event.flow_style))
            stack.append((node, children, event.anchor))
            children.append(node)
            children = []
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node, siblings, anchor = stack.pop()
            node.value = as_mapping(children) if kind is yaml.MappingEndEvent else children
            node.end_line, node.end_column = _end_of(node, children, event)
            if has_anchors:
                node.size += sum(child.size for child in children)
            if anchor:
                anchors[anchor] = node
            children = siblings
        elif kind is yaml.AliasEvent:
            if (source := anchors.get(event.anchor)) is None:
                raise YamlSyntaxError(start.line + 1, f"no anchor is named '{event.anchor}'")
            aliased_values += source.size
            if aliased_values > MAX_ALIASED_VALUES:
                limit = f"aliases repeat over {MAX_ALIASED_VALUES:,} values"
                raise YamlSyntaxError(0, f"{limit}; write the values out")
            place = (start.line + 1, start.column, start.line + 1, event.end_mark.column)
            children.append(Node(source.value, *place, size=source.size))
    return _only_document(roots)


def _end_of(node: Node, children: list[Node], event: Any) -> tuple[int, int]:
    """Where a list or mapping ends: at its closing bracket, or else with its last value."""
    if node.flow:
        return event.end_mark.line + 1, event.end_mark.column
    return children[-1].end_line, children[-1].end_column


def _only_document(roots: list[Node]) -> Node | None:
    filled = [root for root in roots if root.value != ""]
    if len(filled) > 1:
        raise YamlSyntaxError(filled[1].line, "a second document starts here; give it its own file")
    return filled[0] if filled else None
