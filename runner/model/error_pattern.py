"""What an entry's `error` matches: its own text, with any number in the place of each `{n}`."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from .messages import headline

ANY_NUMBER = "{n}"
NUMBER = (
    r"(?:0x[0-9a-fA-F]+"  # an address
    r"|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"  # a UUID
    r"|(?=[a-f]*\d)[0-9a-f]{8,}(?![0-9a-zA-Z]|\.\d)"  # a digest
    r"|-?\d+(?:\.\d+)*(?:\.(?=[,)\]]))?(?:e[-+]?\d+)?)"  # also `1.` in a tensor, and `2.13.0`
)
# A number that is a secret has become stars. And a message may itself hold the text `{n}`.
_IN_PLACE_OF_A_NUMBER = rf"(?:(?<!\d){NUMBER}(?!\d)|\*{{4,}}|\{{n\}})"


def matches(error: str, message: str) -> bool:
    """Whether a failure's message has this `error`.

    The headline counts too, because it may join two lines of the message, or leave out a hint.
    """
    search = _compiled(error).search
    return bool(search(message) or search(headline(message)))


def literal_spans(error: str, text: str) -> Iterator[tuple[int, int]]:
    """Where `text` has the words by which `error` matches it. Masking must leave them alone."""
    pattern = _compiled(error)
    match = pattern.search(text)
    while match and match.start() < len(text):
        for group in range(1, pattern.groups + 1):
            yield match.span(group)
        match = pattern.search(text, match.start() + 1)


@functools.lru_cache(maxsize=4096)
def _compiled(error: str) -> re.Pattern[str]:
    phrases = [f"({re.escape(phrase)})" for phrase in error.split(ANY_NUMBER)]
    return re.compile(_IN_PLACE_OF_A_NUMBER.join(phrases))
