"""How a secret gives itself away: by its variable's name, or by its place in a URL or a header."""

from __future__ import annotations

import re
from collections.abc import Iterator

Stretch = tuple[int, int]
"""Where a part of a text starts and ends."""

SHORTEST = 6
"""Shorter values, such as `1` or `false`, would mask ordinary text."""

_SECRET_NAME = re.compile(
    r"TOKEN(?!IZ)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|(API|ACCESS)KEY"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|JWT|DSN)(_ID)?$|_PWD$",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(r"(^|_)SIG(NATURE)?$", re.IGNORECASE)

# Without a colon, the text before the @ is a user's name, such as `git`, unless it is long.
_PASSWORD_IN_URL = re.compile(
    r'://(?:[^/@\s:"<>]*:|(?=[^/@\s:"<>]{16,}@))([^/\s"<>]+?)@(?![^/\s"<>@,\]]*@)'
)
_USER_OR_PASSWORD_IN_URL = re.compile(r"://(?:[^/@\s:]*:)?([^/@\s]+)@")

# These also read JSON and XML, in which a quote or an ampersand may be escaped. Each starts with a
# fixed text, which makes the search of a long log many times as quick.
_TOKEN = rf"[A-Za-z0-9_~%+/=-][A-Za-z0-9_~%+/=.-]{{{SHORTEST - 2},}}[A-Za-z0-9_~%+/=-]"
_QUOTE = r"""(?:\\*["']|&quot;)?"""
_BEFORE_VALUE = rf"{_QUOTE}[:,=] ?b?{_QUOTE}"
_PARAMETERS = (
    re.compile(rf"\?([\w-]{{3,40}})=({_TOKEN})"),
    re.compile(rf"&(?:amp;)?([\w-]{{3,40}})=({_TOKEN})"),
)
_HEADERS = (
    re.compile(rf"Bearer +({_TOKEN})"),
    # With no scheme, only a digit tells a token from the next word of a sentence.
    re.compile(
        rf"uthorization{_BEFORE_VALUE}(?:(?i:bearer|basic|token) +|(?=[\w.-]*\d))({_TOKEN})"
    ),
    # X-Auth-Token, PRIVATE-TOKEN, X-Api-Key and the like
    re.compile(rf"-(?:Token|TOKEN|A(?:pi|PI)-K(?:ey|EY)){_BEFORE_VALUE}({_TOKEN})"),
    re.compile(rf"x-[a-z-]{{0,20}}(?:token|api-key){_BEFORE_VALUE}({_TOKEN})"),
)
# What prose has in a token's place, as in "Bearer authentication failed".
_PROSE = re.compile(
    r"auth[a-z]*|credentials?|expired|header|invalid|missing|required|scheme|tokens",
    re.IGNORECASE,
)


def is_secret(name: str) -> bool:
    """Whether a variable of this name holds a secret."""
    return _SECRET_NAME.search(name) is not None


def credentials_in(text: str) -> Iterator[Stretch]:
    """The passwords and tokens in the URLs and HTTP headers of a text."""
    for match in _PASSWORD_IN_URL.finditer(text):
        yield match.span(1)
    yield from _tokens_in_queries(text)
    for header in _HEADERS:
        for match in header.finditer(text):
            if not _PROSE.fullmatch(match[1]):
                yield match.span(1)


def credentials_of(value: str) -> list[str]:
    """The passwords and tokens in the value of a variable that is not itself a secret."""
    tokens = [value[start:end] for start, end in credentials_in(value)]
    return [*_USER_OR_PASSWORD_IN_URL.findall(value), *tokens]


def _tokens_in_queries(text: str) -> Iterator[Stretch]:
    for parameter in _PARAMETERS:
        for match in parameter.finditer(text):
            name = match[1].replace("-", "_")
            if is_secret(name) or _SIGNATURE.search(name):
                yield match.span(2)
