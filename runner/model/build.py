"""The build: torch, the other installed distributions and the code under test. And the hardware."""

from collections.abc import Iterator

from msgspec import Struct

from runner.support.text import some


class Build(Struct, frozen=True, omit_defaults=True):
    """Each package is given by its version and a digest of its files, as in `2.1.0 (4f2a90c1)`."""

    core: dict[str, str] = {}
    """torch, the packages of its backends, and whatever is installed as editable."""
    others: dict[str, str] = {}
    """All other installed packages."""
    code: dict[str, str] = {}
    """A checksum for each file of the code under test that no commit and no package vouches for."""
    edits: dict[str, str] = {}
    """A checksum for each file whose mere presence changes the build: uncommitted edits, and
    libraries that were built in place."""
    modules: tuple[str, ...] = ()
    """The files of `code` that the tests can import, and that lie outside the folder where they
    run. Any other file may be one that a test wrote, so it counts only if both builds have it."""

    def core_differences(self, other: "Build") -> Iterator[str]:
        """How torch, a backend or the code under test differs here from `other`."""
        names = self.core.keys() | other.core.keys()
        yield from self._differences_in(names, other)
        if changed := self._changed_files(other):
            yield f"the code under test changed ({some(sorted(changed))})"

    def other_differences(self, other: "Build") -> Iterator[str]:
        names = (self.others.keys() | other.others.keys()) - self.core.keys() - other.core.keys()
        return self._differences_in(names, other)

    def common_differences(self, other: "Build") -> Iterator[str]:
        """As `core_differences`, but only in the packages that both builds have."""
        return self._differences_in(self.core.keys() & other.core.keys(), other)

    def _changed_files(self, other: "Build") -> set[str]:
        changed = {name for name, _ in self.edits.items() ^ other.edits.items()}
        for name in {*self.modules, *other.modules, *(self.code.keys() & other.code.keys())}:
            if self.code.get(name) != other.code.get(name):
                changed.add(name)
        return changed

    def _differences_in(self, names: set[str], other: "Build") -> Iterator[str]:
        here, there = {**self.others, **self.core}, {**other.others, **other.core}
        for name in sorted(names):
            if here.get(name) != there.get(name):
                now, then = here.get(name, "not installed"), there.get(name, "not installed")
                yield f"the package {name} is {now}, and was {then}"


class Hardware(Struct, frozen=True, omit_defaults=True):
    """What can explain a failure on one machine, though the table's conditions cannot test it."""

    cpu_capability: str = ""
    """The vector instructions that torch uses, such as `AVX2`."""
    device: str = ""
    driver: str = ""

    def by_name(self) -> dict[str, str]:
        return {"CPU capability": self.cpu_capability, "device": self.device, "driver": self.driver}
