"""Finding secrets in text, and masking them.

A secret is the value of an environment variable that is named like one, or the password in a URL.

Masking must never change a verdict, and three rules see to that. Text is masked only after it has
been parsed. A value that is public, such as a part of a test file's path, is no secret. And the
phrases by which the table matches a test or an error are kept wherever they occur, so that the
table matches the masked text as it matched the raw text.
"""

from __future__ import annotations

import html
import json
import re
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from .error_pattern import literal_spans
from .ids import TestId

MASK_IN_IDS = "(secret)"
"""The mask in a test's id. Stars would be wildcards in the table, and their number would change
with the secret."""
MASK_IN_MESSAGES = r"\*{4,}|(?<=:)\*+(?=@)"
"""Finds the masks in a message, each of which is as long as its secret was."""

# Without a colon, the text before the @ is a user's name, such as `git`, unless it is long.
PASSWORD_IN_URL = r'://(?:[^/@\s:"<>]*:|(?=[^/@\s:"<>]{16,}@))([^/\s"<>]+?)@(?![^/\s"<>@,\]]*@)'

_PASSWORD_IN_TEXT = re.compile(PASSWORD_IN_URL)
_PASSWORD_IN_VARIABLE = re.compile(r"://(?:[^/@\s:]*:)?([^/@\s]+)@")
_SECRET_NAME = re.compile(
    r"TOKEN(?!IZ)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|(API|ACCESS)KEY"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|JWT|DSN)(_ID)?$|_PWD$",
    re.IGNORECASE,
)
_SHORTEST = 6  # Shorter values, such as `1` or `false`, would mask ordinary text.

_Span = tuple[int, int]


def is_secret(name: str) -> bool:
    """Whether a variable of this name holds a secret."""
    return _SECRET_NAME.search(name) is not None


@dataclass(frozen=True)
class Secrets:
    """What to mask. Even with no spellings, the passwords in URLs are masked."""

    spellings: tuple[str, ...] = ()
    """Each secret value, in every way in which a test may print it."""
    kept: tuple[str, ...] = ()
    """Phrases that stay readable, even where they overlap a secret."""

    @classmethod
    def of(cls, variables: Mapping[str, str], public: Iterable[str] = ()) -> Secrets:
        """The secrets among `variables`. A value that is part of a `public` text is not one."""
        values = [value for name, value in variables.items() if is_secret(name)]
        values += [line for value in values for line in value.splitlines()]
        for value in variables.values():
            values += _PASSWORD_IN_VARIABLE.findall(value)
        long_values = {value.strip() for value in values if len(value.strip()) >= _SHORTEST}
        public_text = "\0".join(public) if long_values else ""
        private = [value for value in long_values if value not in public_text]
        return cls(tuple(sorted({text for value in private for text in _spellings(value)})))

    def keeping(self, phrases: Iterable[str]) -> Secrets:
        return replace(self, kept=(*self.kept, *filter(None, phrases)))

    def occur_in(self, text: str) -> bool:
        return any(self._spans(text))

    def masked(self, text: str) -> str:
        """`text` with a star for each character of a secret, so that its length stays the same."""
        return self._replaced(text, list(self._spans(text)), lambda length: "*" * length)

    def masked_id(self, test: TestId) -> TestId:
        """A test's id without secrets.

        A variable's value is masked only among the parameters in brackets. The rest of an id
        comes from source code, so it can equal a secret only by chance.
        """
        parameters = test.find("[") if "[" in test else len(test)
        spans = [*_password_spans(test), *(s for s in self._spans(test) if s[0] > parameters)]
        return TestId(self._replaced(test, spans, lambda _: MASK_IN_IDS))

    def _spans(self, text: str) -> Iterator[_Span]:
        yield from _password_spans(text)
        for spelling in self.spellings:
            yield from _occurrences(spelling, text)

    def _replaced(self, text: str, spans: list[_Span], mask: Callable[[int], str]) -> str:
        """`text` with a mask for each stretch that lies in one of `spans` and in no kept phrase."""
        if not spans:
            return text
        is_hidden = bytearray(len(text))
        for start, end in spans:
            is_hidden[start:end] = b"\1" * (end - start)
        for phrase in (MASK_IN_IDS, *self.kept):
            for start, end in literal_spans(phrase, text):
                is_hidden[start:end] = bytes(end - start)
        pieces, position = [], 0
        for stretch in re.finditer(b"\1+", is_hidden):
            pieces += [text[position : stretch.start()], mask(len(stretch[0]))]
            position = stretch.end()
        return "".join(pieces) + text[position:]


def literal_phrases(selectors: Iterable[str]) -> list[str]:
    """The phrases that an id must keep in order to match these selectors as it did before."""
    return [text for selector in selectors for text in TestId(selector).name.split("*")]


def _spellings(value: str) -> set[str]:
    """A value as it is, in a URL, and quoted as in a repr, in JSON and in XML."""
    texts = {value, urllib.parse.quote(value, safe="", errors="surrogateescape")}
    texts |= {repr(value)[1:-1], ascii(value)[1:-1]}
    texts |= {json.dumps(text)[1:-1] for text in texts}
    texts |= {html.escape(text, quote=False) for text in texts}
    return texts | {text.replace('"', "&quot;") for text in texts}


def _password_spans(text: str) -> Iterator[_Span]:
    return (match.span(1) for match in _PASSWORD_IN_TEXT.finditer(text))


def _occurrences(phrase: str, text: str) -> Iterator[_Span]:
    start = text.find(phrase)
    while start >= 0:
        yield start, start + len(phrase)
        start = text.find(phrase, start + 1)
