"""Checking the keys and values of a YAML file, with a line number for every error."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from runner.support.errors import suggest
from runner.support.files import walk
from runner.support.yaml_tree import Node, YamlSyntaxError, read_tree

_T = TypeVar("_T")


@dataclass(frozen=True, order=True)
class Diagnostic:
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Document:
    """One YAML file. Its accessors note what is wrong and go on, to show every error at once."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.problems: list[Diagnostic] = []
        self.root: Node | None = None
        try:
            self.root = read_tree(text, self._as_mapping)
        except YamlSyntaxError as error:
            self.complain(error.line, error.message)

    def complain(self, line: int, message: str) -> None:
        self.problems.append(Diagnostic(self.name, line, message))

    def top(self, keys: Collection[str], version: int) -> dict[str, Node]:
        """The file's top-level keys. It has none if it is empty, or of a later version."""
        if self.root is None or self.root.value == "":
            return {}
        if isinstance(self.root.value, dict):
            stated = self.root.value.get("version")
            readable = [str(number) for number in range(1, version + 1)]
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
        """The pairs of a mapping. `what` names it in messages. With no `keys`, any key will do."""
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
        """The values of a list that `parse` accepts."""
        values = (self.parsed(item, what, parse) for item in self.items(node))
        return tuple(value for value in values if value is not None)

    def _as_mapping(self, nodes: list[Node]) -> dict[str, Node]:
        """The mapping of keys and values that stand in turn, with what `<<` merges into it."""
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


def yaml_files(folder: Path) -> list[Path]:
    """The YAML files under a folder and its links, but no hidden ones, such as an editor's."""
    if not folder.is_dir():
        return []
    paths = []
    for here, subfolders, names in walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for name in names:
            if name.lower().endswith((".yaml", ".yml")) and not name.startswith("."):
                paths.append(here / name)
    return sorted(paths)
