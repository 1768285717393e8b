"""pytest's `-k` expressions, as the groups of words that they leave out."""

import ast
import itertools
import math
import re

from runner.importers.items import Substrings

_WORD = re.compile(r"[\w:+.\[\]\\/-]+")
_TOKEN = re.compile(rf"[()]|{_WORD.pattern}|\S")
_OPERATORS = ("and", "or", "not", "(", ")")
_MOST_ALTERNATIVES = 100_000

_Term = tuple[str, bool]
"""A word, and whether a test must have it (or must not)."""
_Alternatives = list[tuple[_Term, ...]]


def substrings(name: str, file: str = "*", hints: tuple[str, ...] = ()) -> list[Substrings]:
    """What one name of a list means. It was pasted into a `-k`, so it may be an expression."""
    if re.fullmatch(r"\w+\[[^*]*\]", name):  # no -k can hold a space, but the name is plain
        return [Substrings((name,), file, hints)]
    groups = _alternatives(name, negated=False)
    if flaw := next(filter(None, map(_flaw, groups)), None):
        raise ValueError(flaw)
    return [Substrings(_words(group), file, hints) for group in groups]


def left_out_by(expression: str) -> tuple[list[tuple[str, ...]], list[str]]:
    """The groups of words that a whole `-k` deselects, and why any other cannot be imported."""
    groups = _alternatives(expression, negated=True)
    for group in groups:
        if not _words(group):
            raise ValueError(f"it selects '{group[0][0]}', and a table can only leave tests out")
    return [_words(g) for g in groups if not _flaw(g)], list(filter(None, map(_flaw, groups)))


def _words(group: tuple[_Term, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word, is_wanted in group if is_wanted))


def _flaw(group: tuple[_Term, ...]) -> str:
    if not all(is_wanted for _, is_wanted in group):
        text = " and ".join(word if is_wanted else f"not {word}" for word, is_wanted in group)
        return f"no selector can say '{text}'; list those tests by name"
    for word, _ in group:
        if re.search(r"^:|::|[/\\]", word.partition("[")[0]):
            return (
                f"'{word}' skipped nothing, as -k looks at each part of an id alone; to skip it, "
                "list it yourself"
            )
    return ""


def _alternatives(expression: str, *, negated: bool) -> _Alternatives:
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
        parts = [_expand(value, negated) for value in node.values]
        if isinstance(node.op, ast.Or) != negated:
            return [group for part in parts for group in part]
        if math.prod(map(len, parts)) > _MOST_ALTERNATIVES:
            raise ValueError(f"the expression has over {_MOST_ALTERNATIVES:,} combinations")
        return [sum(choice, ()) for choice in itertools.product(*parts)]
    if not isinstance(node, ast.Constant):
        raise SyntaxError
    return [((str(node.value), not negated),)]
