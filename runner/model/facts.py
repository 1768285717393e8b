"""What is known about a run, for the table's conditions to test."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass

from runner.support.errors import closest, suggest

WORD_FACTS = ("platform", "arch", "os", "suite", "backend")
RANGE_FACTS = ("torch", "runtime", "python", "devices")
FACT_NAMES = WORD_FACTS + RANGE_FACTS

PLATFORMS = ("cpu", "cuda", "rocm", "xpu", "hpu", "mps")
SYSTEMS = ("linux", "windows", "macos")
BACKENDS = ("gloo", "nccl", "mpi", "ucc", "xccl", "hccl")

# Any name can be a PrivateUse1 platform or its backend. These only look like misspellings.
_OTHER_WORDS = {
    "platform": ("npu", "mlu", "gcu", "tpu", "ipu", "ppu", "musa", "supa", "sdaa", "mtia", "xla"),
    "backend": ("mccl", "cncl", "eccl", "ccl"),
}
_WRONG_WORDS = {
    "platform": {"hip": "rocm", "amd": "rocm", "nvidia": "cuda", "gpu": "cuda", "intel": "xpu"},
    "backend": {"rccl": "nccl"},
}
_SYSTEM_ALIASES = {"darwin": "macos", "mac": "macos", "win": "windows", "win32": "windows"}


@dataclass(frozen=True)
class Facts:
    """None stands for a fact that nobody knows. A test with no variant has the backend ""."""

    platform: str | None = None
    arch: str | None = None
    os: str | None = None
    suite: str | None = None
    backend: str = ""
    torch: str | None = None
    runtime: str | None = None
    python: str | None = None
    devices: str | None = None

    def get(self, name: str) -> str | None:
        value: str | None = getattr(self, name)
        return value

    def updated(self, values: Mapping[str, str]) -> "Facts":
        return dataclasses.replace(self, **values)

    @property
    def device(self) -> str | None:
        """The device type in test names."""
        return "cuda" if self.platform == "rocm" else self.platform

    @property
    def device_classes(self) -> tuple[str, ...]:
        """The endings of that device's class names. A PrivateUse1 backend gets either of two."""
        if self.device is None:
            return ()
        own = (self.device.upper(),)
        return own if self.platform in PLATFORMS else (*own, "PRIVATEUSE1")

    def __str__(self) -> str:
        known = [f"{name}={value}" for name in FACT_NAMES if (value := self.get(name))]
        return " ".join(known) or "none known"


def release(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with: (2, 13, 0) for `2.13.0a0+rocm7.14`."""
    match = re.match(r"v?(\d{1,9}(?:\.\d{1,9})*)", version)
    return tuple(map(int, match[1].split("."))) if match else ()


def minor_version(version: str | None) -> str:
    return ".".join(map(str, release(version or "")[:2]))


def parse_word(fact: str, text: str) -> str:
    """The usual spelling of a value of one of the WORD_FACTS."""
    word = text.strip().lower()
    if not re.fullmatch(r"[\w.*+-]+" if fact == "arch" else r"[\w.-]+", word):
        raise ValueError(f"'{text}' is not one {fact}; write several as a list, like [a, b]")
    if fact == "os":
        word = _SYSTEM_ALIASES.get(word, word)
        if word not in SYSTEMS:
            raise ValueError(f"unknown os '{text}'; {suggest(word, SYSTEMS)}")
    elif fact in _OTHER_WORDS:
        known = PLATFORMS if fact == "platform" else BACKENDS
        if word not in (*known, *_OTHER_WORDS[fact]) and (
            meant := _WRONG_WORDS[fact].get(word) or closest(word, known, cutoff=0.66)
        ):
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
