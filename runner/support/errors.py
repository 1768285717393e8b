"""Exit statuses, and the errors that the user can fix, kept apart from bugs."""

import difflib
from collections.abc import Iterable
from enum import IntEnum


class ExitStatus(IntEnum):
    PASS = 0
    FAIL = 1
    USAGE = 2
    INCOMPLETE = 3


class UserError(Exception):
    """Bad usage, table or set-up. The message gives the fact, the value and the remedy."""


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    alike = [choice for choice in choices if not _opposed(word, choice)]
    matches = difflib.get_close_matches(word[:200], alike, n=1, cutoff=cutoff)
    return matches[0] if matches else None


def _opposed(one: str, other: str) -> bool:
    """`include` and `exclude` look alike, but one must never be suggested for the other."""
    return {one.lstrip("-")[:4], other.lstrip("-")[:4]} == {"incl", "excl"}


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the likely one, or else all of them."""
    choices = list(choices)
    if match := closest(word.lower(), choices):
        return f"did you mean '{match}'?"
    return f"use one of: {', '.join(choices)}"
