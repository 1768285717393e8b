"""What is known about a run, for the table's conditions to test."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass

WORD_FACTS = ("platform", "arch", "os", "suite", "backend")
RANGE_FACTS = ("torch", "runtime", "python", "devices")
FACT_NAMES = WORD_FACTS + RANGE_FACTS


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

    def __str__(self) -> str:
        known = [f"{name}={value}" for name in FACT_NAMES if (value := self.get(name))]
        return " ".join(known) or "none known"


def release(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with: (2, 13, 0) for `2.13.0a0+rocm7.14`."""
    match = re.match(r"v?(\d{1,9}(?:\.\d{1,9})*)", version)
    return tuple(map(int, match[1].split("."))) if match else ()


def minor_version(version: str | None) -> str:
    return ".".join(map(str, release(version or "")[:2]))
