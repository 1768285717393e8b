"""The lists of files that run_test.py runs one at a time, read from its source."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class SerialList:
    title: str
    names: frozenset[str]
    """Files, as run_test.py names them."""
    is_whole: bool
    """False if run_test.py computes a part of the list, which is then not in `names`."""

    @property
    def is_for_memory(self) -> bool:
        """Whether its files are serial because they need much memory, as on `CI_SERIAL_LIST`.

        Those on upstream's other lists share something else, such as a build folder.
        """
        return "SERIAL" in self.title


def read_serial_lists(script: ast.Module) -> list[SerialList]:
    """Every list that run_test.py's `must_serial` looks into."""
    titles: list[str] = []
    parts: dict[str, list[ast.expr]] = {}
    for statement in _outside_functions(script):
        match statement:
            case ast.FunctionDef(name="must_serial"):
                titles = re.findall(r"\bfile in (\w+)", ast.unparse(statement))
            case (
                ast.Assign(targets=[ast.Name(id=title)], value=part)
                | ast.AnnAssign(target=ast.Name(id=title), value=ast.expr() as part)
                | ast.AugAssign(target=ast.Name(id=title), value=part)
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(id=title), "append" | "extend"), [part]))
            ):
                parts.setdefault(title, []).append(part)
            case _:
                pass
    return [_read(title, parts) for title in titles]


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, ast.FunctionDef | ast.ClassDef | ast.expr):
            yield from _outside_functions(child)


def _read(title: str, parts: dict[str, list[ast.expr]]) -> SerialList:
    """Take a list apart into its names, following each other list that it is made of."""
    names: set[str] = set()
    is_whole = True
    followed: set[str] = set()
    unread: list[ast.expr | None] = [ast.Name(title)]
    while unread:
        match unread.pop():
            case ast.Constant(value=str(name)):
                names.add(name)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                unread += items
            case ast.Dict(keys=keys):
                unread += keys
            case ast.Starred(value=inner):
                unread.append(inner)
            case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
                unread += [left, right]
            case ast.Name(id=other) if other in parts:
                if other not in followed:
                    followed.add(other)
                    unread += parts[other]
            case ast.ListComp() as choice if "startswith('distributed" in ast.unparse(choice):
                pass  # Distributed files are serial in any case.
            case _:
                is_whole = False
    return SerialList(title, frozenset(names), is_whole)
