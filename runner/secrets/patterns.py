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
_SCHEME = r"(?:(?i:bearer|basic|token) +)?"
_PARAMETERS = [re.compile(rf"{start}([\w-]{{3,40}})=({_TOKEN})") for start in (r"\?", "&(?:amp;)?")]
_HEADER_NAMES = (
    "uthorization",
    "-(?:Token|TOKEN|A(?:pi|PI)-K(?:ey|EY))",  # as in X-Auth-Token, PRIVATE-TOKEN and X-Api-Key
    "x-[a-z-]{0,20}(?:token|api-key)",
)
_HEADERS = [
    re.compile(rf"{name}{_QUOTE}[:,=] ?b?{_QUOTE}{_SCHEME}({_TOKEN})") for name in _HEADER_NAMES
]
_BEARER = re.compile(rf"Bearer +({_TOKEN})")
_WORD = re.compile(r"[A-Z]?[a-z]{1,15}")


def is_secret(name: str) -> bool:
    """Whether a variable of this name holds a secret."""
    return _SECRET_NAME.search(name) is not None


def credentials_in(text: str) -> Iterator[Stretch]:
    """The passwords and tokens in the URLs and HTTP headers of a text."""
    for match in _PASSWORD_IN_URL.finditer(text):
        yield match.span(1)
    yield from _tokens_in_queries(text)
    for header in (*_HEADERS, _BEARER):
        for match in header.finditer(text):
            if not _WORD.fullmatch(match[1]):  # as in "Bearer authentication failed"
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
