"""The two ends that are left of a secret when a long text is shortened.

pytest writes `'sk-4f9a1c07b...e2d8a6b3c5f1'`, and unittest `'sk-4f9a1c07b[31 chars]3c5f1'`.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from .patterns import Stretch

_SHORTEST_END = 4  # Fewer characters tell little, and often match by chance.
_CUTS = (re.compile(r"\.\.\.+"), re.compile(r"\[\d+ chars\]"))


def cuts_in(text: str) -> list[Stretch]:
    """Each place at which something may have been left out."""
    cuts: list[Stretch] = []
    for cut in _CUTS:
        cuts += [match.span() for match in cut.finditer(text)]
    return cuts


def ends_in(text: str, cuts: list[Stretch], secrets: tuple[str, ...]) -> Iterator[Stretch]:
    """Each start of a secret that leads up to a cut, and each end of one that follows a cut."""
    pieces = _pieces_of(secrets)
    for start, end in cuts:
        for secret, position in pieces.get(text[max(start - _SHORTEST_END, 0) : start], ()):
            head = secret[: position + _SHORTEST_END]
            if text.endswith(head, 0, start):
                yield start - len(head), start
        for secret, position in pieces.get(text[end : end + _SHORTEST_END], ()):
            tail = secret[position:]
            if text.startswith(tail, end):
                yield end, end + len(tail)


@functools.lru_cache(maxsize=8)
def _pieces_of(secrets: tuple[str, ...]) -> dict[str, list[tuple[str, int]]]:
    """For each short piece of text: the secrets that have it, and where."""
    pieces: dict[str, list[tuple[str, int]]] = {}
    for secret in secrets:
        for position in range(len(secret) - _SHORTEST_END + 1):
            piece = secret[position : position + _SHORTEST_END]
            pieces.setdefault(piece, []).append((secret, position))
    return pieces
