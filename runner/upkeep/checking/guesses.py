"""What a selector that matches nothing may have meant. Only a person should act on a guess."""

import bisect
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.model.ids import TestId
from runner.model.selectors import Selector, glob
from runner.support.errors import closest

# Comparing names is slow, so each is compared only with this many of its alphabetical neighbours.
_NEIGHBOURS = 100


class _NameIndex(NamedTuple):
    """The tests and classes of some files."""

    ids_by_name: dict[str, list[str]]
    """By the last segment of their ids."""
    sorted_names: list[str]


class Guesses:
    def __init__(self, tests: Mapping[str, Sequence[TestId]]) -> None:
        """`tests` are those that exist, by file."""
        self._tests = tests
        self._index_of = functools.cache(self._make_index)

    def meant_by(self, selector: Selector) -> str | None:
        """The same test in another class, as when it is made device-generic, or a similar name."""
        ids_by_name, names = self._index_of(selector.file)
        stem = selector.name.strip("*")
        position = bisect.bisect_left(names, stem)
        nearby = names[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS]

        with_a_suffix = []  # such as `test_add_cuda` for `test_add`
        for name in nearby:
            if name.startswith(f"{stem}_"):
                with_a_suffix += ids_by_name[name]
        namesakes = ids_by_name.get(stem, with_a_suffix)
        if namesake := closest(str(selector), namesakes[:_NEIGHBOURS], cutoff=0):
            return namesake
        similar = closest(stem, nearby, cutoff=0.8)
        return ids_by_name[similar][0] if similar else None

    def _make_index(self, file_pattern: str) -> _NameIndex:
        tests: list[TestId] = []
        if file_pattern in self._tests:
            tests += self._tests[file_pattern]
        else:
            for file, in_file in self._tests.items():
                if glob(file_pattern, file):
                    tests += in_file
        ids_by_name: dict[str, list[str]] = {}
        for test in tests:
            ids_by_name.setdefault(test.name, []).append(test)
        for file, cls in dict.fromkeys((test.file, test.cls) for test in tests if test.cls):
            ids_by_name.setdefault(cls, []).append(f"{file}::{cls}")
        return _NameIndex(ids_by_name, sorted(ids_by_name))
