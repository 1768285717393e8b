"""Finding the secrets in an environment, so that a run folder keeps none of them."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(
    r"TOKEN(?!IZ)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|(API|ACCESS)KEY"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|JWT|DSN)(_ID)?$|_PWD$",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://(?:[^/@\s:]*:)?([^/@\s]+)@")
_SHORTEST = 6  # shorter values, such as `1` or `false`, would mask ordinary text


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def secrets_in(variables: Mapping[str, str]) -> list[str]:
    """Every way in which a secret may be printed: as it is, in a repr, in JSON and in XML."""
    values = [value for name, value in variables.items() if is_secret(name)]
    values += [line for value in values for line in value.splitlines()]
    values += [found for value in variables.values() for found in _PASSWORD_IN_URL.findall(value)]
    values = [value.strip() for value in values if len(value.strip()) >= _SHORTEST]
    values += [quote(value)[1:-1] for value in values for quote in (repr, json.dumps)]
    values += [html.escape(value, quote=False) for value in values]
    values += [value.replace('"', "&quot;") for value in values]
    return sorted(set(values), key=len, reverse=True)


def masked(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "*" * len(secret))
    return text
