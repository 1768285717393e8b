"""pytest's `-k` expressions, as the groups of words that they leave out."""

import re

from runner.importers.items import Substrings
from runner.model.keyword_parser import Term, alternatives


def substrings(name: str, file: str = "*", hints: tuple[str, ...] = ()) -> list[Substrings]:
    """The tests that one name of a list left out.

    The name was pasted into a `-k`, so it may be a whole expression.
    """
    if re.fullmatch(r"\w+\[[^*]*\]", name):  # Parameters may hold what a -k cannot.
        return [Substrings((name,), file, hints)]
    groups = alternatives(name, negated=False)
    for group in groups:
        if flaw := _flaw(group):
            raise ValueError(flaw)
    return [Substrings(_words(group), file, hints) for group in groups]


def left_out_by(expression: str) -> tuple[list[tuple[str, ...]], list[str]]:
    """The groups of words that a whole `-k` deselects, and a flaw for each group that has one."""
    sound, flaws = [], []
    for group in alternatives(expression, negated=True):
        if not _words(group):
            raise ValueError(f"it selects '{group[0].word}', and a table can only leave tests out")
        if flaw := _flaw(group):
            flaws.append(flaw)
        else:
            sound.append(_words(group))
    return sound, flaws


def _words(group: tuple[Term, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word for word, is_wanted in group if is_wanted))


def _flaw(group: tuple[Term, ...]) -> str:
    """Why a group of terms cannot be imported, or nothing."""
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
