"""What is known about a run, for the table's conditions to test."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from runner.model.ids import backend_of

WORD_FACTS = ("platform", "arch", "os", "suite", "backend")
RANGE_FACTS = ("torch", "runtime", "python", "devices")
FACT_NAMES = WORD_FACTS + RANGE_FACTS

OwnFacts = Mapping[str, Sequence[str]]
"""The facts that a team declares in `suites.yaml`, each with the words that it may be."""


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
    own: dict[str, str] = field(default_factory=dict, hash=False)
    """A team's own facts, as far as they were given."""

    def get(self, name: str) -> str | None:
        value: str | None = getattr(self, name) if name in FACT_NAMES else self.own.get(name)
        return value

    def updated(self, values: Mapping[str, str]) -> "Facts":
        built_in = {name: value for name, value in values.items() if name in FACT_NAMES}
        own = self.own | {name: value for name, value in values.items() if name not in FACT_NAMES}
        return dataclasses.replace(self, **built_in, own=dict(sorted(own.items())))

    def filled_in(self, values: Mapping[str, str | None]) -> "Facts":
        """These facts, with each unknown one taken from `values`."""
        known = {name: value for name, value in values.items() if value}
        return self.updated({name: value for name, value in known.items() if not self.get(name)})

    def for_variant(self, variant: str) -> "Facts":
        backend = backend_of(variant)
        return self if backend == self.backend else self.updated({"backend": backend})

    @property
    def release(self) -> str:
        """The release of torch, such as `2.13`. It is empty if the version is not known."""
        return minor_version(self.torch)

    @property
    def machines(self) -> tuple[str, ...]:
        """The family less its release: what stays the same when torch is upgraded."""
        machine = (self.platform or "", self.arch or "", self.os or "")
        return (*machine, minor_version(self.python), *self.own_words)

    @property
    def family(self) -> tuple[str, ...]:
        """What tells the columns of a CI matrix apart: the machines, and the release of torch."""
        return (*self.machines, f"torch={self.release}" if self.release else "")

    @property
    def machine_name(self) -> str:
        """Such as `rocm gfx942 linux`."""
        return " ".join(filter(None, (self.platform, self.arch, self.os, *self.own_words)))

    def may_be_family_of(self, other: "Facts") -> bool:
        """Plain JUnit has only the facts that the user gives. An unknown one contradicts none."""
        return self.filled_in(other.as_dict()).family == other.filled_in(self.as_dict()).family

    def as_dict(self) -> dict[str, str | None]:
        return {name: self.get(name) for name in (*FACT_NAMES, *self.own)}

    @property
    def own_words(self) -> tuple[str, ...]:
        """Such as `blas=mkl`."""
        return tuple(f"{name}={value}" for name, value in sorted(self.own.items()))

    def __str__(self) -> str:
        known = [f"{name}={value}" for name in FACT_NAMES if (value := self.get(name))]
        return " ".join([*known, *self.own_words]) or "none known"


def nearest_earlier(facts: Facts, others: Iterable[Facts]) -> Facts | None:
    """The best of `others` to compare `facts` with. A later release of torch is never chosen.

    The best is the same family, or else the nearest earlier release on the most similar machines.
    """

    def likeness(other: Facts) -> tuple[object, ...]:
        agreements = [a == b for a, b in zip(facts.machines, other.machines, strict=False)]
        platform_arch_and_os = agreements[:3]
        is_same = facts.machines == other.machines
        return is_same, platform_arch_and_os, release(other.release), agreements

    if facts.release:
        others = [other for other in others if release(other.release) <= release(facts.release)]
    return max(others, key=likeness, default=None)


def own_names(all_facts: Iterable[Facts]) -> list[str]:
    """The names of a team's own facts that any of these have."""
    return sorted(set().union(*(facts.own for facts in all_facts)))


def in_order(names: Collection[str]) -> list[str]:
    """The built-in facts as they are always listed, then a team's own."""
    return [name for name in FACT_NAMES if name in names] + sorted(set(names) - set(FACT_NAMES))


def release(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with: (2, 13, 0) for `2.13.0a0+rocm7.14`."""
    match = re.match(r"v?(\d{1,9}(?:\.\d{1,9})*)", version)
    return tuple(map(int, match[1].split("."))) if match else ()


def minor_version(version: str | None) -> str:
    return ".".join(map(str, release(version or "")[:2]))


def family_label(facts: Facts, others: Sequence[Facts]) -> str:
    """The fewest facts that tell this family of machines from the others."""
    words = []
    for name in ("platform", "arch", "os", "python"):
        differs = len({other.get(name) for other in others}) > 1
        if differs and (value := facts.get(name)):
            words.append(value)
    for word in facts.own_words:
        if any(word not in other.own_words for other in others):
            words.append(word)
    if facts.release and len({other.release for other in others}) > 1:
        words.append(f"torch {facts.release}")
    return " ".join(words)
