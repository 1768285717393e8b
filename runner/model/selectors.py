"""Which tests a selector names, and which selector wins where several do."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import Generic, NamedTuple, TypeVar

from .ids import TestId

T = TypeVar("T")
MODULE = "<module>"
"""In the place of a class: only a test that stands in no class."""


class Expect(str, Enum):
    """What the table expects of a test. Of two equally precise entries, the earlier kind wins."""

    SKIP = "skip"
    FLAKY = "flaky"
    FAIL = "fail"
    PASS = "pass"


_STRENGTH = {expect: -position for position, expect in enumerate(Expect)}


def glob(pattern: str, text: str) -> bool:
    """Match with `*` as the only wildcard. It never backtracks, so no pattern is slow."""
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True


class Selector(NamedTuple):
    """`FILE`, `FILE::NAME` (a class, or a test in any class) or `FILE::CLASS::NAME`."""

    file: str
    cls: str = ""
    name: str = ""

    @classmethod
    def of(cls, text: str) -> Selector:
        return Selector(*TestId(text).parts)

    def __str__(self) -> str:
        return "::".join(part for part in self if part)

    @property
    def has_wildcard(self) -> bool:
        return "*" in self.file or "*" in self.cls or "*" in self.name

    def depth(self, cls: str, name: str) -> int | None:
        """What this names: 2 the test, 1 its class, 0 neither. None if it does not match."""
        if self.cls and not (glob(self.cls, cls) if cls else self.cls == MODULE):
            return None
        if self.name == "*":
            return 1 if self.cls not in ("", "*") else 0
        if glob(self.name, name):
            return 2
        stem, _, parameters = name.partition("[")  # `[#2]` marks another test, and is none
        if parameters[:1] not in ("", "#") and "[" not in self.name and glob(self.name, stem):
            return 2
        return 1 if cls and not self.cls and glob(self.name, cls) else None


class Index(Generic[T]):
    """Selectors with a value each, arranged so that a look-up does not grow with their number."""

    def __init__(self) -> None:
        self._groups: dict[str, _Group[T]] = {}
        self._wild_files: list[str] = []
        self._by_file: dict[str, list[_Group[T]]] = {}

    def add(self, selector: Selector, expect: Expect, value: T) -> None:
        if selector.file not in self._groups:
            self._groups[selector.file] = _Group()
            self._by_file.clear()
            if "*" in selector.file:
                self._wild_files.append(selector.file)
        self._groups[selector.file].add((selector, expect, value))

    def in_file(self, file: str) -> Iterator[T]:
        """The value of every selector whose file part matches."""
        for group in self._groups_for(file):
            yield from group.values

    def matches(self, test_id: TestId) -> list[T]:
        """The value of every selector that applies to a test or a file, the strongest first."""
        return [value for _, value in self._ranked(test_id)]

    def winners(self, test_id: TestId) -> list[T]:
        """The strongest match, with any that tie with it."""
        ranked = self._ranked(test_id)
        return [value for rank, value in ranked if rank == ranked[0][0]] if ranked else []

    def _ranked(self, test_id: TestId) -> list[tuple[tuple[int, bool, int], T]]:
        groups = self._groups_for(test_id.file)
        if not groups:
            return []
        _, cls, name = test_id.parts
        ranked = []
        for group in groups:
            for selector, expect, value in group.candidates(cls, name):
                if selector.name:
                    depth = selector.depth(cls, name)
                elif expect is Expect.SKIP:
                    depth = 3  # a skipped file is never imported, whatever else names it
                else:
                    depth = None if name else 0  # it speaks of the file's own result only
                if depth is not None:
                    ranked.append(((depth, not selector.has_wildcard, _STRENGTH[expect]), value))
        ranked.sort(key=lambda match: match[0], reverse=True)
        return ranked

    def _groups_for(self, file: str) -> list[_Group[T]]:
        groups = self._by_file.get(file)
        if groups is None:
            patterns = [p for p in self._wild_files if p != file and glob(p, file)]
            groups = [self._groups[p] for p in (file, *patterns) if p in self._groups]
            self._by_file[file] = groups
        return groups


class _Group(Generic[T]):
    """The selectors that share a file part, keyed by the literal start of their last name."""

    def __init__(self) -> None:
        self.values: list[T] = []
        self._exact: dict[str, list[tuple[Selector, Expect, T]]] = {}
        self._prefixes: dict[str, list[tuple[Selector, Expect, T]]] = {}
        self._lengths: set[int] = set()

    def add(self, row: tuple[Selector, Expect, T]) -> None:
        selector, _, value = row
        self.values.append(value)
        is_by_class = selector.cls not in ("", MODULE) and selector.name[0] == "*"
        key = selector.cls if is_by_class else selector.name
        literal, wildcard, _ = key.partition("*")
        (self._prefixes if wildcard else self._exact).setdefault(literal, []).append(row)
        if wildcard:
            self._lengths.add(len(literal))

    def candidates(self, cls: str, name: str) -> Iterator[tuple[Selector, Expect, T]]:
        if not name:
            yield from self._exact.get("", ())
            return
        for key in dict.fromkeys((name, name.partition("[")[0], cls, "")):
            yield from self._exact.get(key, ())
        for key in dict.fromkeys(text[:n] for n in self._lengths for text in (name, cls)):
            yield from self._prefixes.get(key, ())
