"""Reading pytest's `-k` expressions."""

import ast
import itertools
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from runner.model.ids import TestId

_WORD = re.compile(r"[\w:+.\[\]\\/-]+")
_TOKEN = re.compile(rf"[()]|{_WORD.pattern}|\S")
_OPERATORS = ("and", "or", "not", "(", ")")
_MOST_ALTERNATIVES = 100_000


class Term(NamedTuple):
    word: str
    is_wanted: bool
    """Whether a test must have the word, or else must not."""


_Alternatives = list[tuple[Term, ...]]


def alternatives(expression: str, *, negated: bool) -> _Alternatives:
    """The expression, or its opposite, as groups of terms: any one group must match in full."""
    tokens = _TOKEN.findall(expression)
    for token in tokens:
        if token not in _OPERATORS and not _WORD.match(token):
            raise ValueError(f"-k cannot hold the character {token}")
    for token, following in itertools.pairwise(tokens):
        if token not in _OPERATORS and following not in _OPERATORS:
            raise ValueError("two names have no 'and' or 'or' between them")
    # With every word in quotes, a -k expression is one in Python, which is parsed and never run.
    source = " ".join(token if token in _OPERATORS else repr(token) for token in tokens)
    try:
        return _expand(ast.parse(source, mode="eval").body, negated)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("the expression is unbalanced, incomplete or nested too deeply") from None


def _expand(node: ast.expr, negated: bool) -> _Alternatives:
    """The disjunctive normal form. A `not` moves inwards, and swaps `and` with `or` on its way."""
    if isinstance(node, ast.Constant):
        return [(Term(str(node.value), is_wanted=not negated),)]
    if isinstance(node, ast.UnaryOp):
        return _expand(node.operand, not negated)
    if not isinstance(node, ast.BoolOp):
        raise SyntaxError
    operands = [_expand(value, negated) for value in node.values]
    is_any_enough = isinstance(node.op, ast.And if negated else ast.Or)
    if is_any_enough:
        return list(itertools.chain.from_iterable(operands))
    if math.prod(map(len, operands)) > _MOST_ALTERNATIVES:
        raise ValueError(f"the expression has over {_MOST_ALTERNATIVES:,} combinations")
    return [tuple(itertools.chain(*groups)) for groups in itertools.product(*operands)]


def keyword_matcher(expression: str) -> Callable[[TestId], bool]:
    """Whether a test's id has the words that the expression asks for, in any case."""
    groups = alternatives(expression, negated=False)

    def matches(test: TestId) -> bool:
        text = test.lower()
        for group in groups:
            if all((term.word.lower() in text) == term.is_wanted for term in group):
                return True
        return False

    return matches


def keyword_for(test: TestId) -> str:
    """An expression that selects a test, and as few others as `-k` allows."""
    return " and ".join(word for word in _WORD.findall(test) if word not in _OPERATORS)
