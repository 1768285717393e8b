"""A `-k "not (a or (B and c))"` string, and the expressions that other lists paste into one."""

import ast
import itertools
import math
import re

from runner.importers.items import Item, SourceList, Substrings
from runner.support.errors import UserError

_TOKEN = re.compile(r"[()]|[\w:+.\[\]\\/-]+|\S")
_QUOTED = re.compile(r"""(["'])(.*?)\1""", re.DOTALL)
_OPTION = re.compile(rf"-k[\s=]*{_QUOTED.pattern}", re.DOTALL)
_OPERATORS = ("and", "or", "not", "(", ")")
_MOST_ALTERNATIVES = 100_000

_Alternatives = list[tuple[str, ...]]


def looks_like_it(text: str) -> bool:
    """A log may quote its command's `-k`, and is a list of node ids all the same."""
    has_ids = ".py::" in _QUOTED.sub("", text) and bool(_OPTION.search(text))
    return not has_ids and any(re.match(r"[\s(]*not[\s(]", one) for one in _expressions(text))


def read(name: str, text: str, found: SourceList) -> None:
    found.format = "a -k expression"
    for expression in _expressions(text):
        try:
            hidden = alternatives(expression, negated=True)
        except ValueError as error:
            raise UserError(f"{name}: {error}; give the string as pytest gets it") from None
        for words in hidden:
            found.items.append(Item(name, Substrings(words), f"Imported from the -k in {name}"))


def alternatives(expression: str, *, negated: bool = False) -> _Alternatives:
    """The expression, or its opposite, as groups of words: any one group must match in full."""
    tokens = _TOKEN.findall(expression)
    if stray := next((t for t in tokens if len(t) == 1 and not re.match(r"[\w()]", t)), None):
        raise ValueError(f"-k cannot hold the character {stray}")
    # With every word in quotes, a -k expression is one in Python, which is parsed and never run.
    source = " ".join(token if token in _OPERATORS else repr(token) for token in tokens)
    if any(a not in _OPERATORS and b not in _OPERATORS for a, b in itertools.pairwise(tokens)):
        raise ValueError("two names have no 'and' or 'or' between them")
    try:
        return _expand(ast.parse(source, mode="eval").body, negated)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("the expression is unbalanced, incomplete or nested too deeply") from None


def _expand(node: ast.expr, negated: bool) -> _Alternatives:
    if isinstance(node, ast.UnaryOp):
        return _expand(node.operand, not negated)
    if isinstance(node, ast.BoolOp):
        parts = [_expand(value, negated) for value in node.values]
        if isinstance(node.op, ast.Or) != negated:
            return [words for part in parts for words in part]
        if math.prod(map(len, parts)) > _MOST_ALTERNATIVES:
            raise ValueError(f"the expression has over {_MOST_ALTERNATIVES:,} combinations")
        return [sum(choice, ()) for choice in itertools.product(*parts)]
    if not isinstance(node, ast.Constant):
        raise SyntaxError
    if negated:
        raise ValueError(f"it selects {node.value!r}, and a table can only leave tests out")
    return [tuple(filter(None, str(node.value).split("::")))]


def _expressions(text: str) -> list[str]:
    """The expression of each `-k` in some commands; or all of the text, less its quotes."""
    text = re.sub(r"(?m)(^|\s)#.*$", "", re.sub(r"\\\r?\n", " ", text))
    text = text.translate({0x201C: '"', 0x201D: '"', 0x2018: "'", 0x2019: "'"})
    options = [match[2] for match in _OPTION.finditer(text)]
    return options or [re.sub("[\"']", " ", text).strip().removeprefix("-k")]
