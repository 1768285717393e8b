"""Masking the secrets in a message, a test's id or a part of a file."""

from __future__ import annotations

import html
import json
import re
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ..model.error_pattern import literal_spans
from ..model.ids import TestId
from .patterns import SHORTEST, Stretch, credentials_in, credentials_of, is_secret
from .shortened import cuts_in, ends_in

MASK_IN_IDS = "(secret)"
"""The mask in a test's id. Stars would be wildcards in the table, and their number would change
with the secret."""
MASK_IN_MESSAGES = r"\*{4,}|(?<=:)\*+(?=@)"
"""Finds the masks in a message, each of which is as long as its secret was."""


@dataclass(frozen=True)
class Secrets:
    """What to mask. Even with no spellings, the credentials in URLs and headers are masked."""

    spellings: tuple[str, ...] = ()
    """Each secret value, in every way in which a test may print it."""
    kept: tuple[str, ...] = ()
    """Phrases that stay readable, even where they overlap a secret."""

    @classmethod
    def of(cls, variables: Mapping[str, str], public: Iterable[str] = ()) -> Secrets:
        """The secrets among `variables`. A value that is part of a `public` text is not one."""
        values = _secret_values(variables)
        public_text = "\0".join(public) if values else ""
        spellings: set[str] = set()
        for value in values:
            if value not in public_text:
                spellings |= _spellings(value)
        return cls(tuple(sorted(spellings)))

    def keeping(self, phrases: Iterable[str]) -> Secrets:
        return replace(self, kept=(*self.kept, *filter(None, phrases)))

    def occur_in(self, text: str) -> bool:
        return any(self._stretches(text))

    def masked(self, text: str) -> str:
        """`text` with a star for each character of a secret, so that its length stays the same."""
        return self._replaced(text, list(self._stretches(text)), lambda secret: "*" * len(secret))

    def masked_bytes(self, data: bytes) -> bytes:
        """`data` with a star for each byte of a secret, so that offsets into it stay valid."""
        text = data.decode(errors="surrogateescape")
        stretches = list(self._stretches(text))
        if not stretches:
            return data
        return _encoded(self._replaced(text, stretches, lambda secret: "*" * len(_encoded(secret))))

    def masked_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Variables to show. One that is named like a secret is hidden, however short it is."""
        shown = {}
        for name, value in variables.items():
            shown[name] = MASK_IN_IDS if is_secret(name) else self.masked(value)
        return shown

    def masked_id(self, test: TestId) -> TestId:
        """A test's id without secrets.

        A variable's value is masked only among the parameters in brackets. The rest of an id
        comes from source code, so it can equal a secret only by chance.
        """
        parameters = test.find("[") if "[" in test else len(test)
        stretches = [(start, end) for start, end in self._stretches(test) if start > parameters]
        stretches += credentials_in(test)
        return TestId(self._replaced(test, stretches, lambda _: MASK_IN_IDS))

    def _stretches(self, text: str) -> Iterator[Stretch]:
        credentials = list(credentials_in(text))
        yield from credentials
        for spelling in self.spellings:
            yield from _occurrences(spelling, text)
        if (credentials or self.spellings) and (cuts := cuts_in(text)):
            yield from ends_in(text, cuts, self.spellings)
            # Below a shortened URL, pytest often prints the whole one.
            yield from ends_in(text, cuts, tuple({text[start:end] for start, end in credentials}))

    def _replaced(self, text: str, stretches: list[Stretch], mask: Callable[[str], str]) -> str:
        """`text` with a mask for all that lies in one of `stretches` and in no kept phrase."""
        if not stretches:
            return text
        is_hidden = bytearray(len(text))
        for start, end in stretches:
            is_hidden[start:end] = b"\1" * (end - start)
        for phrase in (MASK_IN_IDS, *self.kept):
            for start, end in literal_spans(phrase, text):
                is_hidden[start:end] = bytes(end - start)
        pieces, position = [], 0
        for hidden in re.finditer(b"\1+", is_hidden):
            start, end = hidden.span()
            pieces += [text[position:start], mask(text[start:end])]
            position = end
        return "".join(pieces) + text[position:]


def literal_phrases(selectors: Iterable[str]) -> list[str]:
    """The phrases that an id must keep in order to match these selectors as it did before."""
    phrases = []
    for selector in selectors:
        phrases += TestId(selector).name.split("*")
    return phrases


def _secret_values(variables: Mapping[str, str]) -> set[str]:
    values = []
    for name, value in variables.items():
        if is_secret(name):
            values += [value, *value.splitlines()]
        values += credentials_of(value)
    return {value for value in map(str.strip, values) if len(value) >= SHORTEST}


def _spellings(value: str) -> set[str]:
    """A value as it is, in a URL, and quoted as in a repr, in JSON and in XML."""
    texts = {value, urllib.parse.quote(value, safe="", errors="surrogateescape")}
    texts |= {repr(value)[1:-1], ascii(value)[1:-1]}
    texts |= {json.dumps(text)[1:-1] for text in texts}
    texts |= {html.escape(text, quote=False) for text in texts}
    return texts | {text.replace('"', "&quot;") for text in texts}


def _occurrences(phrase: str, text: str) -> Iterator[Stretch]:
    start = text.find(phrase)
    while start >= 0:
        yield start, start + len(phrase)
        start = text.find(phrase, start + 1)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
