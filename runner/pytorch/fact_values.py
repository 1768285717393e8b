"""Reading the value of a fact, as a condition, `suites.yaml` or `--fact` gives it."""

import re
from collections.abc import Sequence

from runner.model.facts import FACT_NAMES, RANGE_FACTS, OwnFacts, release
from runner.pytorch.platforms import misspelt_backend, misspelt_platform
from runner.support.errors import suggest

SYSTEMS = ("linux", "windows", "macos")
_SYSTEM_ALIASES = {"darwin": "macos", "mac": "macos", "win": "windows", "win32": "windows"}
_SPELLING_CHECKS = {"platform": misspelt_platform, "backend": misspelt_backend}


def parse_system(name: str) -> str:
    return _SYSTEM_ALIASES.get(name, name)


def parse_word(fact: str, text: str, declared: Sequence[str] = ()) -> str:
    """The usual spelling of a fact's value, for facts other than versions.

    The value of a team's own fact must be among `declared`.
    """
    word = text.strip().lower()
    if not re.fullmatch(r"[\w.*+-]+" if fact == "arch" else r"[\w.-]+", word):
        raise ValueError(f"'{text}' is not one {fact}; write several as a list, like [a, b]")
    if fact == "os":
        word, declared = parse_system(word), SYSTEMS
    if declared and word not in declared:
        raise ValueError(f"unknown {fact} '{text}'; {suggest(word, declared)}")
    if fact in _SPELLING_CHECKS and (meant := _SPELLING_CHECKS[fact](word)):
        raise ValueError(f"unknown {fact} '{text}'; did you mean '{meant}'?")
    return word


def split_assignment(text: str) -> tuple[str, str]:
    """The fact and the rest of `NAME=VALUE`."""
    name, separator, value = (part.strip() for part in text.partition("="))
    if not separator or not value:
        raise ValueError(f"'{text}' is not NAME=VALUE, such as arch=gfx942")
    return name.lower(), value


def require_known(name: str, own: OwnFacts) -> None:
    if name not in (names := (*FACT_NAMES, *own)):
        raise ValueError(
            f"unknown fact '{name}' (your own go under 'facts' in suites.yaml); "
            f"{suggest(name, names)}"
        )


def parse_fact(name: str, value: str, own: OwnFacts) -> str:
    """A fact's value as `--fact` gives it."""
    if name not in RANGE_FACTS:
        return parse_word(name, value, own.get(name, ()))
    if not release(value):
        raise ValueError(f"{name} must be a number or a version, such as 2.12, not '{value}'")
    return value
