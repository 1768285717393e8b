"""Reading YAML with line numbers. Every value stays text, so `2.10` never becomes 2.1."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml

from runner.support.errors import suggest
from runner.support.files import walk

MAX_DEPTH = 20
MAX_ALIASED_VALUES = 1_000_000
LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_T = TypeVar("_T")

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


@dataclass(frozen=True, order=True)
class Diagnostic:
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(slots=True, eq=False)
class Node:
    """A text, list or mapping. Lines count from 1 and columns from 0."""

    value: "str | list[Node] | dict[str, Node]"
    line: int
    column: int
    end_line: int = 0
    end_column: int = 0
    key_line: int = 0
    flow: bool = False
    size: int = 1


class _Refused(Exception):
    """The line and the reason why a file cannot be read any further."""


class Document:
    """One YAML file. Its accessors note what is wrong and go on, to show every error at once."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.problems: list[Diagnostic] = []
        self.root: Node | None = None
        try:
            self.root = self._compose(text)
        except _Refused as refusal:
            self.complain(*_with_hint(text, [refusal.args[0]], refusal.args[1]))
        except yaml.MarkedYAMLError as error:
            marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
            message = f"not valid YAML ({error.problem}); check the indentation and the quotes"
            self.complain(*_with_hint(text, [mark.line + 1 for mark in marks] or [1], message))
        except yaml.reader.ReaderError:
            found = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
            line = text.count("\n", 0, found.start() if found else 0) + 1
            self.complain(line, "YAML does not allow control characters; delete this one")

    def complain(self, line: int, message: str) -> None:
        self.problems.append(Diagnostic(self.name, line, message))

    def top(self, keys: Collection[str], version: int) -> dict[str, Node]:
        """The file's top-level keys, if this torchgate can read its version. An empty file has
        none."""
        if self.root is None or self.root.value == "":
            return {}
        if isinstance(self.root.value, dict):
            stated, readable = self.root.value.get("version"), map(str, range(1, version + 1))
            if stated is None:
                self.complain(self.root.line, f"the file has no version; add 'version: {version}'")
            elif self.text(stated, "version").removesuffix(".0") not in ("", *readable):
                remedy = "upgrade torchgate, or correct this line"
                self.complain(
                    stated.line, f"this torchgate reads up to version {version}; {remedy}"
                )
                return {}
        return self.mapping(self.root, "the file", ("version", *keys))

    def mapping(self, node: Node, what: str, keys: Collection[str] | None) -> dict[str, Node]:
        if not isinstance(node.value, dict):
            example = f", such as {', '.join(list(keys)[:3])}" if keys else ""
            self.complain(node.line, f"{what} must hold 'key: value' pairs{example}")
            return {}
        if keys is not None:
            for key, value in node.value.items():
                if key not in keys:
                    self.complain(value.key_line, f"unknown key '{key}'; {suggest(key, keys)}")
        return node.value

    def text(self, node: Node, what: str) -> str:
        if not isinstance(node.value, str):
            self.complain(node.line, f"{what} must be one piece of text; put it in quotes")
            return ""
        text = node.value.strip()
        if not text:
            self.complain(node.line, f"{what} is empty; give a value (in quotes, after > or #)")
        return text

    def items(self, node: Node) -> list[Node]:
        """The values of a list. One value stands for a list of one."""
        return node.value if isinstance(node.value, list) else [node]

    def parsed(self, node: Node, what: str, parse: Callable[[str], _T]) -> _T | None:
        """The text put through `parse`, whose ValueError is noted at the text's line."""
        if text := self.text(node, what):
            try:
                return parse(text)
            except ValueError as error:
                self.complain(node.line, str(error))
        return None

    def each(self, node: Node, what: str, parse: Callable[[str], _T]) -> tuple[_T, ...]:
        values = (self.parsed(item, what, parse) for item in self.items(node))
        return tuple(value for value in values if value is not None)

    def _compose(self, text: str) -> Node | None:
        """Build the tree from parser events. PyYAML's composer recurses, and has no limits."""
        roots: list[Node] = []
        children = roots
        stack: list[tuple[Node, list[Node], str | None]] = []
        anchors: dict[str, Node] = {}
        has_anchors, aliased = "&" in text, 0
        event: Any
        for event in iter(_Loader(text).get_event, None):
            kind, start = type(event), event.start_mark
            if kind is yaml.ScalarEvent:
                if event.tag:
                    raise _Refused(start.line + 1, "a value that starts with ! must be in quotes")
                end = event.end_mark
                node = Node(event.value, start.line + 1, start.column, end.line + 1, end.column)
                children.append(node)
                if event.anchor:
                    anchors[event.anchor] = node
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if len(stack) == MAX_DEPTH:
                    raise _Refused(start.line + 1, f"nested over {MAX_DEPTH} deep; flatten it")
                node = Node([], start.line + 1, start.column, flow=bool(event.flow_style))
                stack.append((node, children, event.anchor))
                children.append(node)
                children = []
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                node, siblings, anchor = stack.pop()
                node.value = self._pair(children) if kind is yaml.MappingEndEvent else children
                node.end_line, node.end_column = _end_of(node, children, event)
                if has_anchors:
                    node.size += sum(child.size for child in children)
                if anchor:
                    anchors[anchor] = node
                children = siblings
            elif kind is yaml.AliasEvent:
                if (source := anchors.get(event.anchor)) is None:
                    raise _Refused(start.line + 1, f"no anchor is named '{event.anchor}'")
                aliased += source.size
                if aliased > MAX_ALIASED_VALUES:
                    limit = f"aliases repeat over {MAX_ALIASED_VALUES:,} values"
                    raise _Refused(0, f"{limit}; write the values out")
                place = (start.line + 1, start.column, start.line + 1, event.end_mark.column)
                children.append(Node(source.value, *place, size=source.size))
        return _only_document(roots)

    def _pair(self, nodes: list[Node]) -> dict[str, Node]:
        pairs: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(nodes[::2], nodes[1::2], strict=True):
            value.key_line = key.line
            if not isinstance(key.value, str):
                self.complain(key.line, "a value that starts with { or [ must be in quotes")
            elif key.value == "<<":
                for source in reversed(self.items(value)):
                    merged |= self.mapping(source, "'<<'", None)
            elif first := pairs.get(key.value):
                message = f"duplicate key '{key.value}', first on line {first.key_line}"
                self.complain(key.line, f"{message}; merge the two, or start a new entry with '-'")
            else:
                pairs[key.value] = value
        return merged | pairs if merged else pairs


def _end_of(node: Node, children: list[Node], event: Any) -> tuple[int, int]:
    """Where a list or mapping ends: at its closing bracket, or else with its last value."""
    if node.flow:
        return event.end_mark.line + 1, event.end_mark.column
    return children[-1].end_line, children[-1].end_column


def _only_document(roots: list[Node]) -> Node | None:
    filled = [root for root in roots if root.value != ""]
    if len(filled) > 1:
        raise _Refused(filled[1].line, "a second document starts here; give it its own file")
    return filled[0] if filled else None


def yaml_files(folder: Path) -> list[Path]:
    """The YAML files under a folder and its links, except hidden ones, such as an editor's
    copies."""
    found = []
    for here, subfolders, names in walk(folder) if folder.is_dir() else ():
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [here / n for n in names if n.lower().endswith((".yaml", ".yml")) and n[0] != "."]
    return sorted(found)


def _with_hint(text: str, lines: list[int], message: str) -> tuple[int, str]:
    source = LINE_BREAK.split(text, max(lines))
    for line in lines:
        for pattern, hint in _SYNTAX_HINTS:
            if 0 < line <= len(source) and re.search(pattern, source[line - 1][:500]):
                return line, hint
    return max(lines[0], 1), message
