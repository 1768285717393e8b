"""The suites of `suites.yaml` that have `part_of`, such as a gate for pull requests."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TypeVar

from runner.model.ids import file_name
from runner.model.keyword_parser import alternatives
from runner.model.operator_names import forms_of, op_filter, parse_dtype, parse_op
from runner.model.runs import SuitePart
from runner.pytorch.suites import BUILT_IN, Suite
from runner.support.document import Document
from runner.support.errors import suggest
from runner.support.text import parse_whole_number
from runner.support.yaml_tree import Node

_CHOICES = ("files", "select", "ops", "dtypes")
PART_KEYS = ("part_of", *_CHOICES, "description", "shards", "runner")
_Value = TypeVar("_Value")


def is_part(node: Node) -> bool:
    return isinstance(node.value, dict) and "part_of" in node.value


def refuse_choices_of_a_part(document: Document, fields: Mapping[str, Node]) -> None:
    """For the fields of a whole suite."""
    for key in fields.keys() & {"select", "ops", "dtypes"}:
        message = f"'{key}' needs 'part_of'; name the suite whose tests it chooses from"
        document.complain(fields[key].key_line, message)


def read_parts(
    document: Document, nodes: Mapping[str, Node], suites: Mapping[str, Suite]
) -> dict[str, Suite]:
    """By name, each part whose parent is one of the whole `suites`."""
    parts = {}
    for name, node in nodes.items():
        fields = _Fields(document, node)
        parent = fields.one("part_of", lambda text: _find_parent(text, suites, nodes))
        part = _read_choices(name, fields)
        if name in (suite.name for suite in BUILT_IN):
            message = f"the built-in suite '{name}' cannot be a part; give the part another name"
            document.complain(node.key_line, message)
        elif parent:
            parts[name] = dataclasses.replace(
                parent,
                part=part,
                description=fields.one("description", str) or f"A part of {parent.name}.",
                shards=fields.one("shards", parse_whole_number) or 1,
                runner=fields.one("runner", str) or parent.runner,
                sample_files=() if part.files else parent.sample_files,
            )
    return parts


class _Fields:
    """The keys of one part. What is wrong with a key or its value is noted in the document."""

    def __init__(self, document: Document, node: Node) -> None:
        self._document, self._nodes = document, document.mapping(node, "a suite", None)
        for key, value in self._nodes.items():
            if key not in PART_KEYS:
                rule = f"a part runs as its parent does, and has no '{key}'"
                document.complain(value.key_line, f"{rule}; {suggest(key, PART_KEYS)}")
            elif value.value == []:
                document.complain(value.key_line, f"'{key}' is empty; fill it in, or delete it")
        if self._nodes.keys().isdisjoint(_CHOICES):
            remedy = "give it 'files', 'select', 'ops' or 'dtypes'"
            document.complain(node.key_line, f"this part would be all of its parent; {remedy}")

    def one(self, key: str, parse: Callable[[str], _Value]) -> _Value | None:
        return self._document.parsed(self._nodes[key], key, parse) if key in self._nodes else None

    def several(self, key: str, parse: Callable[[str], str]) -> tuple[str, ...]:
        return self._document.each(self._nodes[key], key, parse) if key in self._nodes else ()


def _find_parent(name: str, suites: Mapping[str, Suite], parts: Mapping[str, Node]) -> Suite:
    if name in suites:
        return suites[name]
    if name in parts:
        raise ValueError(f"'{name}' is a part itself; name a whole suite, such as default")
    raise ValueError(f"unknown suite '{name}'; {suggest(name, suites)}")


def _read_choices(name: str, fields: _Fields) -> SuitePart:
    ops = []
    for op in fields.several("ops", parse_op):
        ops += forms_of(op)
    only = op_filter(ops, fields.several("dtypes", parse_dtype))
    keyword = fields.one("select", _parse_keyword) or ""
    return SuitePart(name, fields.several("files", file_name), keyword, only.ops, only.dtypes)


def _parse_keyword(text: str) -> str:
    try:
        alternatives(text, negated=False)
    except ValueError as error:
        raise ValueError(f"{error}; write 'select' as a -k expression, like a or b") from None
    return " ".join(text.split())
