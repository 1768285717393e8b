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
_COMMENTED_OUT = re.compile(r"""(["']).*\1,?(\s*#.*)?""")


def assigns(text: str, variables: str) -> bool:
    """Whether the text sets a variable whose name matches the pattern `variables`."""
    return bool(re.search(rf"^({variables})\b[^=\n]*=", text, re.MULTILINE))


class PythonSource:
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
        self._comments = {
            t.start[0]: t.string.lstrip("# \t").strip()
            for t in tokens
            if t.type == tokenize.COMMENT
        }
        self._strings: dict[int, list[tokenize.TokenInfo]] = {}
        for token in tokens:
            if token.type == tokenize.STRING:
                self._strings.setdefault(token.start[0], []).append(token)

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

    def add_names(
        self, node: ast.expr, when: Clause, parse: Callable[[str], Sequence[Pattern]]
    ) -> None:
        """Import each string of a list. `parse` gives the tests that a string names, or raises
        ValueError."""
        reason, after = "", node.lineno
        for element in _elements(node):
            reason = self._reason_above(after, element.lineno, reason)
            after = element.end_lineno or element.lineno
            why = Reason.of(self._comments.get(after) or reason, self.path.name)
            place = self.place(element)
            if not (isinstance(element, ast.Constant) and isinstance(element.value, str)):
                self.drop(element, "this is not a plain string")
            elif len(names := self._unfused(element, element.value)) > 1:
                fused = f"a missing comma fused {' and '.join(names)}, so none of them was skipped"
                self.skip_list.drop(place, f"{fused}; add the comma to skip them", len(names))
            else:
                try:
                    targets = parse(element.value.strip())
                    self.skip_list.items += [
                        Item(place, target, why, (when,)) for target in targets
                    ]
                except ValueError as error:
                    self.skip_list.drop(place, f"'{element.value}': {error}")
        self._reason_above(after, node.end_lineno or after, "")  # This is only for the remarks.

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

    def _reason_above(self, after: int, line: int, current: str) -> str:
        """The comment between the lines `after` and `line`, or else `current`, the comment of the
        name before. An empty line ends a comment's reach. Commented-out names get a remark."""
        texts: list[str] = []
        for number in range(after + 1, line):
            comment = self._comments.get(number)
            if comment and _COMMENTED_OUT.fullmatch(comment):
                place = f"{self.name}:{number}"
                self.skip_list.remark(place, f"commented out, so left out: {comment}")
                texts = []
            elif text := without_rulers(comment or ""):
                texts.append(text)
            current = ""
        return " ".join(texts) or current

    def _unfused(self, node: ast.expr, value: str) -> list[str]:
        """The names in a string. Python fuses two strings that have no comma between them."""
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        names: list[str] = []
        for token in (token for line in lines for token in self._strings.get(line, ())):
            start = token.start[0], len(token.line[: token.start[1]].encode())
            if start >= (node.lineno, node.col_offset) and "".join(names) != value:
                piece = ast.literal_eval(token.string)
                if not names or (re.match(r"(\w+/)*_?[Tt]est", piece) and names[-1][-1:] != " "):
                    names.append(piece)
                else:
                    names[-1] += piece
        return names


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr | None]:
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
            return [element for side in sides for element in _elements(side)]
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node]


def _names_in(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    for child in node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node):
        yield from _names_in(child)


def _key_text(key: ast.expr) -> str | None:
    """A key, or the end of one like `f"{PYTORCH_TEST_DIR}/test_nn.py"`."""
    if isinstance(key, ast.JoinedStr) and 0 < len(key.values) <= 2:
        key = key.values[-1]
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else None
