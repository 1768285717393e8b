"""The plan: which files each shard of each suite runs."""

import hashlib

import msgspec

from runner.model.runs import Ordinal


class PlannedFile(msgspec.Struct, frozen=True, omit_defaults=True):
    """A test file, or one part of a file that is split between shards by a hash of its ids."""

    file: str
    seconds: float = 0.0
    part: Ordinal = 1
    parts: Ordinal = 1


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    suites: dict[str, list[list[PlannedFile]]]
    """For each suite, the files of each shard."""
    families: list[dict[str, str]] = []
    """The facts of each family of machines that must run the plan."""

    @property
    def id(self) -> str:
        return digest(self.suites)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]
