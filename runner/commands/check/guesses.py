"""What a selector that matches nothing may have meant. Only a person should act on a guess."""

import bisect
import functools
from collections.abc import Mapping, Sequence

from runner.model.ids import TestId
from runner.model.selectors import Selector, glob
from runner.support.errors import closest

# Comparing names is slow, so each is compared only with this many of its alphabetical neighbours.
_NEIGHBOURS = 100


class Guesses:
    def __init__(self, tests: Mapping[str, Sequence[TestId]]) -> None:
        """`tests` are those that exist, by file."""
        self._tests = tests
        self._names_in = functools.cache(self._index)

    def meant_by(self, selector: Selector) -> str | None:
        """The same test in another class, as when it is made device-generic, or a similar name."""
        by_name, names = self._names_in(selector.file)
        stem = selector.name.strip("*")
        start = bisect.bisect_left(names, stem)
        nearby = names[max(0, start - _NEIGHBOURS) : start + _NEIGHBOURS]
        grown = [id_ for name in nearby if name.startswith(f"{stem}_") for id_ in by_name[name]]
        if namesake := closest(str(selector), by_name.get(stem, grown)[:_NEIGHBOURS], cutoff=0):
            return namesake
        meant = closest(stem, nearby, cutoff=0.8)
        return by_name[meant][0] if meant else None

    def _index(self, pattern: str) -> tuple[dict[str, list[str]], list[str]]:
        """The ids of the tests and classes in some files by their last name, and those names."""
        files = (
            [pattern] if pattern in self._tests else [f for f in self._tests if glob(pattern, f)]
        )
        tests = [test for file in files for test in self._tests[file]]
        classes = dict.fromkeys(test.segments[:2] for test in tests if test.cls)
        by_name: dict[str, list[str]] = {}
        for test in tests:
            by_name.setdefault(test.name, []).append(test)
        for file, cls in classes:
            by_name.setdefault(cls, []).append(f"{file}::{cls}")
        return by_name, sorted(by_name)
