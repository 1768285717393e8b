"""Which tests a selector names, and which selector wins where several do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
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
_FILTER = re.compile(r" \((?=ops: |dtypes: )(?:ops: ([^;()]+))?(?:; )?(?:dtypes: ([^;()]+))?\)$")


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


def any_glob(patterns: Sequence[str], text: str) -> bool:
    """Whether a text that is not empty matches one of the patterns."""
    return bool(text) and (text in patterns or any(glob(p, text) for p in patterns if "*" in p))


class OpFilter(NamedTuple):
    """Only the tests with one of these operators, and one of these dtypes. Empty allows all."""

    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.ops or self.dtypes)

    def __str__(self) -> str:
        lists = (("ops", self.ops), ("dtypes", self.dtypes))
        return "; ".join(f"{key}: {', '.join(names)}" for key, names in lists if names)

    def admits(self, test: TestId) -> bool:
        return self.admits_op(test.op) and self.admits_dtypes(test.dtypes)

    def admits_op(self, op: str) -> bool:
        return not self.ops or any_glob(self.ops, op)

    def admits_dtypes(self, dtypes: Sequence[str]) -> bool:
        """For a test with a pair of dtypes, either is enough."""
        return not self.dtypes or any(any_glob(self.dtypes, dtype) for dtype in dtypes)

    def includes(self, other: OpFilter) -> bool:
        """Whether this filter certainly admits every test that the other admits."""
        return all(
            not ours or (bool(theirs) and all(any_glob(ours, name) for name in theirs))
            for ours, theirs in ((self.ops, other.ops), (self.dtypes, other.dtypes))
        )


class Selector(NamedTuple):
    """`FILE`, `FILE::NAME` (a class, or a test in any class) or `FILE::CLASS::NAME`.

    As text, any operators and dtypes follow in brackets: `test_ops.py::* (ops: erf, sin)`. So a
    selector that is stored, or sent to the plugin, keeps its whole meaning.
    """

    file: str
    cls: str = ""
    name: str = ""
    only: OpFilter = OpFilter()

    @classmethod
    def of(cls, text: str) -> Selector:
        if not (text.endswith(")") and (found := _FILTER.search(text))):
            return Selector(*TestId(text).segments)
        lists = (tuple(names.split(", ")) if names else () for names in found.groups())
        return Selector(*TestId(text[: found.start()]).segments, OpFilter(*lists))

    def __str__(self) -> str:
        return f"{self.node_id} ({self.only})" if self.only else self.node_id

    @property
    def segments(self) -> tuple[str, str, str]:
        return self.file, self.cls, self.name

    @property
    def node_id(self) -> str:
        """The selector as an entry's `tests` has it."""
        return "::".join(filter(None, self.segments))

    def limited_to(self, only: OpFilter) -> Selector:
        """With operators or dtypes, a file stands for its tests, since it has neither itself."""
        return Selector(self.file, self.cls, self.name or ("*" if only else ""), only)

    @property
    def has_wildcard(self) -> bool:
        return "*" in self.file or "*" in self.cls or "*" in self.name

    def depth(self, cls: str, name: str) -> int | None:
        """How precisely the selector names a test of its file. None if it does not match.

        The depth is 2 if it names the test, 1 if it names the test's class, and 0 for `FILE::*`.
        """
        if self.cls and not (glob(self.cls, cls) if cls else self.cls == MODULE):
            return None
        if self.name == "*":
            return 1 if self.cls not in ("", "*") else 0
        if glob(self.name, name):
            return 2
        stem, _, parameters = name.partition("[")  # `[#2]` is no parameter, but another test.
        if parameters[:1] not in ("", "#") and "[" not in self.name and glob(self.name, stem):
            return 2
        return 1 if cls and not self.cls and glob(self.name, cls) else None


EVERY_TEST = Selector("*", "", "*")
"""What an entry with operators or dtypes covers if it has no `tests`."""

_Rank = tuple[int, bool, bool, int]


def _rank(selector: Selector, expect: Expect, depth: int) -> _Rank:
    """The highest rank wins. Selectors with operators or dtypes are ranked only among themselves,
    because any other selector beats them."""
    has_both = bool(selector.only.ops and selector.only.dtypes)
    return depth, has_both, not selector.has_wildcard, _STRENGTH[expect]


class Index(Generic[T]):
    """Selectors with a value each, arranged so that a look-up does not grow with their number."""

    def __init__(self) -> None:
        self._plain: _ByName[T] = _ByName()
        self._limited: _ByName[T] = _ByName()
        # The selectors that have operators or dtypes. On demand they are sorted out by operator,
        # and then into an index of their own for each pair of operator and dtype.
        self._by_filter: dict[OpFilter, list[tuple[Selector, Expect, T]]] = {}
        self._by_op: dict[str, list[tuple[OpFilter, list[tuple[Selector, Expect, T]]]]] = {}
        self._by_pair: dict[tuple[str, str], _ByName[T]] = {}

    def add(self, selector: Selector, expect: Expect, value: T) -> None:
        (self._limited if selector.only else self._plain).add(selector, expect, value)
        if selector.only:
            self._by_filter.setdefault(selector.only, []).append((selector, expect, value))
            self._by_op.clear()
            self._by_pair.clear()

    def in_file(self, file: str) -> Iterator[T]:
        """The value of every selector whose file pattern matches."""
        yield from self._plain.in_file(file)
        yield from self._limited.in_file(file)

    def matches(self, test_id: TestId) -> list[T]:
        """The value of every selector that applies to a test or a file, the strongest first."""
        ranked = self._plain.ranked(test_id) + self._by_operator(test_id)
        return [value for _, value in ranked] if ranked else []

    def winners(self, test_id: TestId) -> list[T]:
        """The strongest match, with any that tie with it."""
        ranked = self._plain.ranked(test_id) or self._by_operator(test_id)
        return [value for rank, value in ranked if rank == ranked[0][0]] if ranked else []

    def matches_by_name(self, test_id: TestId) -> list[T]:
        """The selectors with operators or dtypes that match the test's id, whatever its own are."""
        return [value for _, value in self._limited.ranked(test_id)]

    def _by_operator(self, test: TestId) -> list[tuple[_Rank, T]]:
        if not self._by_filter:
            return []
        names = self._by_pair.get((test.op, test.dtype))
        if names is None:
            names = self._by_pair[test.op, test.dtype] = _ByName()
            if test.op not in self._by_op:
                pairs = self._by_filter.items()
                self._by_op[test.op] = [pair for pair in pairs if pair[0].admits_op(test.op)]
            for only, rows in self._by_op[test.op]:
                for row in rows if only.admits_dtypes(test.dtypes) else ():
                    names.add(*row)
        return names.ranked(test)


class _ByName(Generic[T]):
    """Selectors, looked up by a test's file, class and name alone."""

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
        self._groups[selector.file].add(selector, expect, value)

    def in_file(self, file: str) -> Iterator[T]:
        for group in self._groups_for(file):
            yield from group.values

    def ranked(self, test_id: TestId) -> list[tuple[_Rank, T]]:
        groups = self._groups and self._groups_for(test_id.file)
        if not groups:
            return []
        _, cls, name = test_id.segments
        ranked = []
        for group in groups:
            ranked += group.ranked(cls, name)
        if len(ranked) > 1:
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
    """The selectors that share a file pattern, keyed by the literal start of their last name."""

    def __init__(self) -> None:
        self.values: list[T] = []
        # What `FILE` and `FILE::*` match does not depend on a test's name.
        self._of_the_file: list[tuple[_Rank, T]] = []
        self._of_every_test: list[tuple[_Rank, T]] = []
        self._exact: dict[str, list[tuple[Selector, Expect, T]]] = {}
        self._prefixes: dict[str, list[tuple[Selector, Expect, T]]] = {}
        self._lengths: set[int] = set()

    def add(self, selector: Selector, expect: Expect, value: T) -> None:
        self.values.append(value)
        if not selector.name and expect is Expect.SKIP:
            # A skipped file is never imported, whatever else names it or its tests.
            for matches in (self._of_the_file, self._of_every_test):
                matches.append((_rank(selector, expect, 3), value))
        elif not selector.name:
            self._of_the_file.append((_rank(selector, expect, 0), value))
        elif selector.name == "*" and not selector.cls:
            self._of_every_test.append((_rank(selector, expect, 0), value))
        else:
            is_by_class = selector.cls not in ("", MODULE) and selector.name[0] == "*"
            literal, wildcard, _ = (selector.cls if is_by_class else selector.name).partition("*")
            rows = self._prefixes if wildcard else self._exact
            rows.setdefault(literal, []).append((selector, expect, value))
            if wildcard:
                self._lengths.add(len(literal))

    def ranked(self, cls: str, name: str) -> list[tuple[_Rank, T]]:
        """The selectors that match a test, or with no name the file's own result."""
        if not name:
            return self._of_the_file
        rows: list[tuple[Selector, Expect, T]] = []
        stem = name.partition("[")[0]
        if name in self._exact or stem in self._exact or cls in self._exact:
            for key in dict.fromkeys((name, stem, cls)):
                rows += self._exact.get(key, ())
        if self._lengths:
            for key in dict.fromkeys([text[:n] for n in self._lengths for text in (name, cls)]):
                rows += self._prefixes.get(key, ())
        if not rows:
            return self._of_every_test
        depths = ((row, row[0].depth(cls, name)) for row in rows)
        return self._of_every_test + [
            (_rank(selector, expect, depth), value)
            for (selector, expect, value), depth in depths
            if depth is not None
        ]
