"""Reading pytest's `-k` expressions."""

import ast
import itertools
import math
import re
from collections.abc import Callable

from runner.model.ids import TestId

_WORD = re.compile(r"[\w:+.\[\]\\/-]+")
_TOKEN = re.compile(rf"[()]|{_WORD.pattern}|\S")
_OPERATORS = ("and", "or", "not", "(", ")")
_MOST_ALTERNATIVES = 100_000

Term = tuple[str, bool]
"""A word, and whether a test must have it (or must not)."""
_Alternatives = list[tuple[Term, ...]]


def alternatives(expression: str, *, negated: bool) -> _Alternatives:
    """The expression, or its opposite, as groups of terms: any one group must match in full."""
    tokens = _TOKEN.findall(expression)
    if stray := next((t for t in tokens if t not in _OPERATORS and not _WORD.match(t)), None):
        raise ValueError(f"-k cannot hold the character {stray}")
    if any(a not in _OPERATORS and b not in _OPERATORS for a, b in itertools.pairwise(tokens)):
        raise ValueError("two names have no 'and' or 'or' between them")
    # With every word in quotes, a -k expression is one in Python, which is parsed and never run.
    source = " ".join(token if token in _OPERATORS else repr(token) for token in tokens)
    try:
        return _expand(ast.parse(source, mode="eval").body, negated)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("the expression is unbalanced, incomplete or nested too deeply") from None


def _expand(node: ast.expr, negated: bool) -> _Alternatives:
    if isinstance(node, ast.UnaryOp):
        return _expand(node.operand, not negated)
    if isinstance(node, ast.BoolOp):
        operands = [_expand(value, negated) for value in node.values]
        if isinstance(node.op, ast.Or) != negated:
            return [group for operand in operands for group in operand]
        if math.prod(map(len, operands)) > _MOST_ALTERNATIVES:
            raise ValueError(f"the expression has over {_MOST_ALTERNATIVES:,} combinations")
        return [sum(choice, ()) for choice in itertools.product(*operands)]
    if not isinstance(node, ast.Constant):
        raise SyntaxError
    return [((str(node.value), not negated),)]


def keyword_matcher(expression: str) -> Callable[[TestId], bool]:
    """Whether a test's id has the words that the expression asks for, in any case."""
    groups = alternatives(expression, negated=False)
    return lambda test: any(
        all((word.lower() in test.lower()) == is_wanted for word, is_wanted in group)
        for group in groups
    )


def keyword_for(test: TestId) -> str:
    """An expression that selects a test, and as few others as `-k` allows."""
    return " and ".join(word for word in _WORD.findall(test) if word not in _OPERATORS)
