"""pytest's `-k` expressions, as the groups of words that they leave out."""

import re

from runner.importers.items import Substrings
from runner.model.keyword_parser import Term, alternatives


def substrings(name: str, file: str = "*", hints: tuple[str, ...] = ()) -> list[Substrings]:
    """The tests that one name of a list left out. The name was pasted into a `-k`, so it may be
    a whole expression."""
    if re.fullmatch(r"\w+\[[^*]*\]", name):  # Parameters may hold what a -k cannot.
        return [Substrings((name,), file, hints)]
    groups = alternatives(name, negated=False)
    if flaw := next(filter(None, map(_flaw, groups)), None):
        raise ValueError(flaw)
    return [Substrings(_words(group), file, hints) for group in groups]


def left_out_by(expression: str) -> tuple[list[tuple[str, ...]], list[str]]:
    """The groups of words that a whole `-k` deselects, and a flaw for each group that has one."""
    groups = alternatives(expression, negated=True)
    for group in groups:
        if not _words(group):
            raise ValueError(f"it selects '{group[0][0]}', and a table can only leave tests out")
    return [_words(g) for g in groups if not _flaw(g)], list(filter(None, map(_flaw, groups)))


def _words(group: tuple[Term, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word, is_wanted in group if is_wanted))


def _flaw(group: tuple[Term, ...]) -> str:
    if not all(is_wanted for _, is_wanted in group):
        text = " and ".join(word if is_wanted else f"not {word}" for word, is_wanted in group)
        return f"no selector can say '{text}'; list those tests by name"
    for word, _ in group:
        if re.search(r"^:|::|[/\\]", word.partition("[")[0]):
            return (
                f"'{word}' skipped nothing, as -k cannot match across a / or ::; to skip those "
                "tests, list them yourself"
            )
    return ""
