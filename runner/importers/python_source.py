"""A skip list that is written in Python. It is parsed, and never executed."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from runner.importers.items import Item, Pattern, Reason, SourceList, without_rulers
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.text import count
from runner.table.conditions import Clause

_NOT_RUN = "this code changes the list, and is not run; write the names into the list itself"
_START_OF_A_NAME = re.compile(r"(\w+/)*_?[Tt]est")
_COMMENTED_OUT = re.compile(r"""(["']).*\1,?(\s*#.*)?""")

_Parse = Callable[[str], Sequence[Pattern]]
"""Gives the tests that a string of a list names, or raises ValueError."""


def assigns(text: str, variables: str) -> bool:
    """Whether the text sets a variable whose name matches the pattern `variables`."""
    return bool(re.search(rf"^({variables})\b[^=\n]*=", text, re.MULTILINE))


class PythonSource:
    """One file's syntax tree and comments. What cannot be read is named in `skip_list`."""

    def __init__(self, path: Path, text: str, skip_list: SourceList) -> None:
        self.path, self.name, self.skip_list = path, shown(path), skip_list
        text = re.sub(r"\r\n?", "\n", text)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._tree = ast.parse(text)
            tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
        except (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError) as error:
            place = f"{self.name}:{getattr(error, 'lineno', None) or 1}"
            why = getattr(error, "msg", "too deeply nested")
            raise UserError(f"{place}: not valid Python ({why}); correct it first") from None
        self._comments: dict[int, str] = {}
        self._strings: dict[int, list[tokenize.TokenInfo]] = {}
        for token in tokens:
            line, _ = token.start
            if token.type == tokenize.COMMENT:
                self._comments[line] = token.string.lstrip("# \t").strip()
            elif token.type == tokenize.STRING:
                self._strings.setdefault(line, []).append(token)

    def place(self, node: ast.expr | ast.stmt) -> str:
        return f"{self.name}:{node.lineno}"

    def values(self, variables: str) -> Iterable[tuple[str, ast.expr]]:
        """Each variable whose name matches the pattern, with the value that it is given last."""
        pairs = []
        for statement in self._tree.body:
            name, value = _assignment(statement)
            if value and re.fullmatch(variables, name):
                pairs.append((name, value))
            elif any(re.fullmatch(variables, other) for other in _changed_by(statement)):
                self.skip_list.drop(self.place(statement), _NOT_RUN)
        return self._last_of(pairs, "variable")

    def pairs(self, node: ast.expr) -> Iterable[tuple[str, ast.expr]]:
        """The keys and values of a dict."""
        if not isinstance(node, ast.Dict):
            self.drop(node, "this is not a plain dict")
            return []
        pairs = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None or (text := _key_text(key)) is None:
                self.drop(value, "this key is computed")
            else:
                pairs.append((text, value))
        return self._last_of(pairs, "key")

    def drop(self, node: ast.expr, why: str) -> None:
        """Give up on a value, with one remark that names what is listed in it."""
        names = list(_names_in(node))
        listed = f" ({count(len(names), 'name')}: {', '.join(names)})" if names else ""
        self.skip_list.drop(self.place(node), why + listed, len(names) or 1)

    def add_names(self, node: ast.expr, when: Clause, parse: _Parse) -> None:
        """Import each string of a list, with the comment beside it or above it as its reason."""
        comment_above, last_line = "", node.lineno
        for element in _elements(node):
            comment_above = self._comment_between(last_line, element.lineno, comment_above)
            last_line = element.end_lineno or element.lineno
            reason = Reason.of(self._comments.get(last_line) or comment_above, self.path.name)
            for target in self._targets_of(element, parse):
                self.skip_list.items.append(Item(self.place(element), target, reason, (when,)))
        # Names may be commented out below the last one too, and those need their remarks.
        self._comment_between(last_line, node.end_lineno or last_line, "")

    def _targets_of(self, element: ast.expr, parse: _Parse) -> Sequence[Pattern]:
        """The tests that one element of a list names. If that is unclear, it is dropped."""
        if not (isinstance(element, ast.Constant) and isinstance(element.value, str)):
            self.drop(element, "this is not a plain string")
            return []
        place = self.place(element)
        names = self._fused_names(element, element.value)
        if len(names) > 1:
            fused = f"a missing comma fused {' and '.join(names)}, so none of them was skipped"
            self.skip_list.drop(place, f"{fused}; add the comma to skip them", len(names))
            return []
        try:
            return parse(element.value.strip())
        except ValueError as error:
            self.skip_list.drop(place, f"'{element.value}': {error}")
            return []

    def _last_of(
        self, pairs: list[tuple[str, ast.expr]], kind: str
    ) -> Iterable[tuple[str, ast.expr]]:
        """Python keeps the last value of a name that is given twice. The others get a remark."""
        last = dict(pairs)
        for name, value in pairs:
            if value is not last[name]:
                why = f"duplicate {kind} '{name}': Python keeps only line {last[name].lineno}'s"
                self.drop(value, f"{why}; merge the two to skip these as well")
        return last.items()

    def _comment_between(self, first: int, last: int, previous: str) -> str:
        """The comment between two lines. Each commented-out name there gets a remark.

        A comment reaches down a list for as long as each name follows on the next line. So if no
        line lies between, this is the `previous` comment.
        """
        if last <= first + 1:
            return previous
        texts: list[str] = []
        for number in range(first + 1, last):
            comment = self._comments.get(number, "")
            if _COMMENTED_OUT.fullmatch(comment):
                place = f"{self.name}:{number}"
                self.skip_list.remark(place, f"commented out, so left out: {comment}")
                texts = []
            elif text := without_rulers(comment):
                texts.append(text)
        return " ".join(texts)

    def _fused_names(self, node: ast.expr, value: str) -> list[str]:
        """The names in a string. Python fuses two strings that have no comma between them."""
        names: list[str] = []
        for token in self._strings_from(node):
            if "".join(names) == value:
                break
            piece = ast.literal_eval(token.string)
            if not names or (_START_OF_A_NAME.match(piece) and not names[-1].endswith(" ")):
                names.append(piece)
            else:
                names[-1] += piece  # One long name or expression, written in pieces.
        return names

    def _strings_from(self, node: ast.expr) -> Iterator[tokenize.TokenInfo]:
        """The string literals from the start of a node to the end of its last line."""
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
            for token in self._strings.get(line, ()):
                column_in_bytes = len(token.line[: token.start[1]].encode())  # as `ast` counts
                if (line, column_in_bytes) >= (node.lineno, node.col_offset):
                    yield token


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr | None]:
    """The name and the value of a plain `name = value`."""
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        if isinstance(target, ast.Name):
            return target.id, statement.value
    return "", None


def _changed_by(statement: ast.stmt) -> Iterator[str]:
    """The variables that a statement assigns to, deletes from or calls a method of."""
    for node in ast.walk(statement):
        is_written = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        if is_written or isinstance(node, ast.Attribute):
            yield from (name.id for name in ast.walk(node) if isinstance(name, ast.Name))


def _elements(node: ast.expr) -> list[ast.expr]:
    """The elements of a list, a tuple, a set or a sum of lists. Anything else is one element."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        sides = node.left, node.right
        if any(isinstance(side, ast.List | ast.Tuple | ast.BinOp) for side in sides):
            return _elements(node.left) + _elements(node.right)
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]


def _names_in(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    children = node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node)
    for child in children:
        yield from _names_in(child)


def _key_text(key: ast.expr) -> str | None:
    """A key, or the end of one like `f"{PYTORCH_TEST_DIR}/test_nn.py"`."""
    if isinstance(key, ast.JoinedStr) and 0 < len(key.values) <= 2:
        key = key.values[-1]
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None
