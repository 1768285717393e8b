"""Finding the selectors that name a test, and the one that wins, without trying them all.

A table can have tens of thousands of selectors, and a night a million tests. So a look-up narrows
the selectors down in three steps:

1. `Index`: by the test's operator and dtype, for the selectors that are limited to some.
2. `_ByFile`: by the test's file.
3. `_ByName`: by the test's name or class, which must equal a selector's name up to its first `*`.

Only the few that are left are matched in full, and ranked.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from .ids import TestId
from .selectors import MODULE, Expect, OpFilter, Selector, glob

T = TypeVar("T")

_Row = tuple[Selector, Expect, T]
_Rank = tuple[int, bool, bool, int]
_Match = tuple[_Rank, T]

_STRENGTH = {expect: -position for position, expect in enumerate(Expect)}
_DEPTH_OF_A_SKIPPED_FILE = 3
"""Above any `Selector.depth`. Such a file is never imported, whatever else names its tests."""


def _rank(selector: Selector, expect: Expect, depth: int) -> _Rank:
    """The highest rank wins. Selectors with operators or dtypes are ranked only among themselves,
    because any other selector beats them."""
    has_both = bool(selector.only.ops and selector.only.dtypes)
    return depth, has_both, not selector.has_wildcard, _STRENGTH[expect]


class Index(Generic[T]):
    """Selectors with a value each. A *limited* selector is one with operators or dtypes."""

    def __init__(self) -> None:
        self._plain: _ByFile[T] = _ByFile()
        self._limited: _ByFile[T] = _ByFile()
        self._by_filter: dict[OpFilter, list[_Row[T]]] = {}
        # These two are filled as tests are looked up.
        self._filters_by_op: dict[str, list[OpFilter]] = {}
        self._by_op_and_dtype: dict[tuple[str, str], _ByFile[T]] = {}

    def add(self, selector: Selector, expect: Expect, value: T) -> None:
        if not selector.only:
            self._plain.add(selector, expect, value)
            return
        self._limited.add(selector, expect, value)
        self._by_filter.setdefault(selector.only, []).append((selector, expect, value))
        self._filters_by_op.clear()
        self._by_op_and_dtype.clear()

    def in_file(self, file: str) -> Iterator[T]:
        """The value of every selector whose file pattern matches."""
        yield from self._plain.in_file(file)
        yield from self._limited.in_file(file)

    def matches(self, test_id: TestId) -> list[T]:
        """The value of every selector that applies to a test or a file, the strongest first."""
        ranked = self._plain.ranked(test_id) + self._ranked_by_operator(test_id)
        return [value for _, value in ranked] if ranked else []

    def winners(self, test_id: TestId) -> list[T]:
        """The strongest match, with any that tie with it."""
        ranked = self._plain.ranked(test_id) or self._ranked_by_operator(test_id)
        if not ranked:
            return []
        best, _ = ranked[0]
        return [value for rank, value in ranked if rank == best]

    def matches_by_name(self, test_id: TestId) -> list[T]:
        """The limited selectors that match the test's id, whatever its operator and dtype are."""
        return [value for _, value in self._limited.ranked(test_id)]

    def _ranked_by_operator(self, test: TestId) -> list[_Match[T]]:
        if not self._by_filter:
            return []
        admitting = self._by_op_and_dtype.get((test.op, test.dtype))
        if admitting is None:
            admitting = self._by_op_and_dtype[test.op, test.dtype] = self._admitting(test)
        return admitting.ranked(test)

    def _admitting(self, test: TestId) -> _ByFile[T]:
        """The limited selectors that admit the test's operator and dtype."""
        if test.op not in self._filters_by_op:
            filters = [only for only in self._by_filter if only.admits_op(test.op)]
            self._filters_by_op[test.op] = filters
        admitting: _ByFile[T] = _ByFile()
        for only in self._filters_by_op[test.op]:
            if only.admits_dtypes(test.dtypes):
                for selector, expect, value in self._by_filter[only]:
                    admitting.add(selector, expect, value)
        return admitting


def index_of(selectors: Iterable[str], expect: Expect = Expect.SKIP) -> Index[str]:
    """Selectors in text form, each with itself as its value.

    With the default `expect`, a file also names all of its tests.
    """
    index: Index[str] = Index()
    for text in selectors:
        index.add(Selector.of(text), expect, text)
    return index


class _ByFile(Generic[T]):
    """Selectors, in one group for each file pattern."""

    def __init__(self) -> None:
        self._by_pattern: dict[str, _ByName[T]] = {}
        self._wildcard_patterns: list[str] = []
        self._groups_of_file: dict[str, list[_ByName[T]]] = {}
        """Filled as tests are looked up."""

    def add(self, selector: Selector, expect: Expect, value: T) -> None:
        if selector.file not in self._by_pattern:
            self._by_pattern[selector.file] = _ByName()
            self._groups_of_file.clear()
            if "*" in selector.file:
                self._wildcard_patterns.append(selector.file)
        self._by_pattern[selector.file].add(selector, expect, value)

    def in_file(self, file: str) -> Iterator[T]:
        for group in self._groups_for(file):
            yield from group.values

    def ranked(self, test_id: TestId) -> list[_Match[T]]:
        """The selectors that match, the strongest first."""
        groups = self._groups_for(test_id.file) if self._by_pattern else None
        if not groups:
            return []
        _, cls, name = test_id.segments
        matches = []
        for group in groups:
            matches += group.matches(cls, name)
        if len(matches) > 1:
            matches.sort(key=lambda match: match[0], reverse=True)
        return matches

    def _groups_for(self, file: str) -> list[_ByName[T]]:
        groups = self._groups_of_file.get(file)
        if groups is None:
            groups = [self._by_pattern[file]] if file in self._by_pattern else []
            for pattern in self._wildcard_patterns:
                if pattern != file and glob(pattern, file):
                    groups.append(self._by_pattern[pattern])
            self._groups_of_file[file] = groups
        return groups


class _ByName(Generic[T]):
    """The selectors that share a file pattern, keyed by the literal start of their last name."""

    def __init__(self) -> None:
        self.values: list[T] = []
        # What `FILE` and `FILE::*` match does not depend on a test's name.
        self._of_the_file: list[_Match[T]] = []
        self._of_every_test: list[_Match[T]] = []
        self._by_whole_name: dict[str, list[_Row[T]]] = {}
        self._by_prefix: dict[str, list[_Row[T]]] = {}
        self._prefix_lengths: set[int] = set()

    def add(self, selector: Selector, expect: Expect, value: T) -> None:
        self.values.append(value)
        if not selector.name and expect is Expect.SKIP:
            match = (_rank(selector, expect, _DEPTH_OF_A_SKIPPED_FILE), value)
            self._of_the_file.append(match)
            self._of_every_test.append(match)
        elif not selector.name:
            self._of_the_file.append((_rank(selector, expect, 0), value))
        elif selector.name == "*" and not selector.cls:
            self._of_every_test.append((_rank(selector, expect, 0), value))
        else:
            is_by_class = selector.cls not in ("", MODULE) and selector.name.startswith("*")
            key = selector.cls if is_by_class else selector.name
            literal, has_wildcard, _ = key.partition("*")
            rows = self._by_prefix if has_wildcard else self._by_whole_name
            rows.setdefault(literal, []).append((selector, expect, value))
            if has_wildcard:
                self._prefix_lengths.add(len(literal))

    def matches(self, cls: str, name: str) -> list[_Match[T]]:
        """The selectors that match a test, or with no name the file's own result."""
        if not name:
            return self._of_the_file
        candidates: list[_Row[T]] = []
        stem, whole_names = name.partition("[")[0], self._by_whole_name
        if name in whole_names or stem in whole_names or cls in whole_names:
            for key in dict.fromkeys((name, stem, cls)):
                candidates += whole_names.get(key, ())
        if self._prefix_lengths:
            prefixes: dict[str, None] = {}
            for length in self._prefix_lengths:
                prefixes[name[:length]] = prefixes[cls[:length]] = None
            for prefix in prefixes:
                candidates += self._by_prefix.get(prefix, ())
        if not candidates:
            return self._of_every_test
        matches = list(self._of_every_test)
        for selector, expect, value in candidates:
            depth = selector.depth(cls, name)
            if depth is not None:
                matches.append((_rank(selector, expect, depth), value))
        return matches
