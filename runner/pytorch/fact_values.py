"""Reading the value of a fact, as a condition, `suites.yaml` or `--fact` gives it."""

import re

from runner.model.facts import FACT_NAMES, WORD_FACTS, release
from runner.pytorch.platforms import misspelt_backend, misspelt_platform
from runner.support.errors import suggest

SYSTEMS = ("linux", "windows", "macos")
_SYSTEM_ALIASES = {"darwin": "macos", "mac": "macos", "win": "windows", "win32": "windows"}
_SPELLING_CHECKS = {"platform": misspelt_platform, "backend": misspelt_backend}


def parse_system(name: str) -> str:
    return _SYSTEM_ALIASES.get(name, name)


def parse_word(fact: str, text: str) -> str:
    """The usual spelling of a value of one of the WORD_FACTS."""
    word = text.strip().lower()
    if not re.fullmatch(r"[\w.*+-]+" if fact == "arch" else r"[\w.-]+", word):
        raise ValueError(f"'{text}' is not one {fact}; write several as a list, like [a, b]")
    if fact == "os":
        word = parse_system(word)
        if word not in SYSTEMS:
            raise ValueError(f"unknown os '{text}'; {suggest(word, SYSTEMS)}")
    elif fact in _SPELLING_CHECKS and (meant := _SPELLING_CHECKS[fact](word)):
        raise ValueError(f"unknown {fact} '{text}'; did you mean '{meant}'?")
    return word


def split_assignment(text: str) -> tuple[str, str]:
    """The fact and the rest of `NAME=VALUE`."""
    name, separator, value = (part.strip() for part in text.partition("="))
    if not separator or not value:
        raise ValueError(f"'{text}' is not NAME=VALUE, such as arch=gfx942")
    if name.lower() not in FACT_NAMES:
        raise ValueError(f"unknown fact '{name}'; {suggest(name, FACT_NAMES)}")
    return name.lower(), value


def parse_fact(text: str) -> tuple[str, str]:
    """A fact as `--fact` gives it."""
    name, value = split_assignment(text)
    if name in WORD_FACTS:
        return name, parse_word(name, value)
    if not release(value):
        raise ValueError(f"{name} must be a number or a version, such as 2.12, not '{value}'")
    return name, value
