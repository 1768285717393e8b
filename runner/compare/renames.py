"""Which tests have a new name, told from the runs before and after.

A test was renamed only if its old id is gone and its new id was not there before. So a test that
always had a namesake in another class is never taken for that namesake.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from runner.history.reader import History
from runner.model.changes import Rename
from runner.model.ids import TestId
from runner.model.nights import Night
from runner.model.selectors import Expect
from runner.pytorch.platforms import Platform, platform_named
from runner.table.model import Table

_ANY = "*"
_MOST_NAMESAKES = 20
_Score = tuple[int, ...]


class Snapshot:
    """The tests that one night shows to exist, or not to exist."""

    def __init__(self, night: Night, table: Table) -> None:
        self.night, self.facts, self.coverage = night, night.info.facts, night.coverage
        self._table = table

    @functools.cached_property
    def tests(self) -> dict[str, set[TestId]]:
        """The tests of each file. A file that was not collected, or that is empty, has none."""
        tests: dict[str, set[TestId]] = {file: set() for file in sorted(self.night.files)}
        for record in self.night.records:
            tests.setdefault(record.id.file, set()).add(record.id)
        if self.night.may_lack_skipped_tests:
            for test in self._named_in_skips():
                if test.file in tests:
                    tests[test.file].add(test)
        return {file: ids - {TestId(file)} for file, ids in tests.items()}

    def _named_in_skips(self) -> Iterator[TestId]:
        for rule in self._table.under(self.facts).rules:
            if rule.expect is Expect.SKIP:
                for selector in rule.selectors_for(self.facts):
                    if selector.cls and not selector.has_wildcard:
                        yield TestId(str(selector))

    def lacks(self, test: TestId, seen_in: "Snapshot") -> bool:
        """Whether this night certainly had no such test. `seen_in` is a night that had it."""
        known = self.tests.get(test.file)
        if known is not None and (test.is_file or not known or test in known):
            return False
        if (
            known
            and self.night.may_lack_skipped_tests
            and self._table.under(self.facts).skips(test)
        ):
            return False
        return self.coverage.owes(test, seen_in.coverage) and self.coverage.has_finished(test.file)

    def only_here(self, other: "Snapshot") -> Iterator[TestId]:
        for file, tests in self.tests.items():
            unshared = tests - other.tests.get(file, set())
            yield from (test for test in sorted(unshared) if other.lacks(test, self))


class _Class(NamedTuple):
    file: str
    name: str
    """Empty for the tests that stand in no class."""


def find_renames(before: Snapshot, after: Snapshot) -> list[Rename]:
    """Each renamed test, and then each renamed file."""
    if before.facts.platform != after.facts.platform:
        return []  # One device's test is absent on another device, which is no rename.
    tests = list(_Matcher(before, after).renames())
    return [*tests, *_renamed_files(tests, before, after)]


def renamed_files_between(
    before: Night, after: Night, table: Table, history: History | None = None
) -> dict[str, str]:
    """The new name of each renamed file. `history` has the nights' records, if they are its own.

    Only the files that came or went are read, so most pairs of nights cost nothing.
    """
    gone = set(filter(after.coverage.owes_file, before.files - after.files))
    new = set(filter(before.coverage.owes_file, after.files - before.files))
    if not (gone and new):
        return {}
    if history:
        before = Night(history.with_records(before.runs, files=gone | new))
        after = Night(history.with_records(after.runs, files=gone | new))
    renames = find_renames(Snapshot(before, table), Snapshot(after, table))
    return {
        rename.old: rename.new for rename in renames if rename.old in gone and rename.new in new
    }


class _Matcher:
    """Pairs the tests that are gone with new ones of the same name, class by class."""

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self._before, self._after = before, after
        self._platform = platform_named(after.facts.platform or "cpu")
        self._gone = _by_class(before.only_here(after))
        self._new = _by_class(after.only_here(before)) if self._gone else {}
        self._namesakes: dict[tuple[str, ...], list[TestId]] = defaultdict(list)
        for new_class, tests in self._new.items():
            for test in tests:
                # A test that is made device-generic gains the device's name.
                for name in {test.name, test.name.removesuffix(f"_{self._platform.device}")}:
                    for place in self._places_of(new_class):
                        self._namesakes[(name, *place)].append(test)
        self._old_classes = functools.cache(
            lambda file: {test.cls for test in before.tests.get(file, ())}
        )

    def renames(self) -> Iterator[Rename]:
        """The pairs in which each test is the other's one best match."""
        new_names: dict[TestId, dict[TestId, _Score]] = defaultdict(dict)
        old_names: dict[TestId, dict[TestId, _Score]] = defaultdict(dict)
        for old_class in self._gone:
            for old, new, score in self._likely_pairs(old_class):
                new_names[old][new] = old_names[new][old] = score
        best_old_name = {new: _only_best(scores) for new, scores in old_names.items()}
        for old, scores in new_names.items():
            if (best := _only_best(scores)) and best_old_name[best] == old:
                yield Rename(old, best)

    def _likely_pairs(self, old_class: _Class) -> Iterator[tuple[TestId, TestId, _Score]]:
        """Each test that a class has lost, with each new test that it may have become."""
        places, pairs = self._places_of(old_class), []
        for old in self._gone[old_class]:
            pairs += [(old, new) for new in self._heirs(old.name, places)]
        shared = Counter(_class_of(new) for _, new in pairs)
        scores = {other: self._score(old_class, other, n) for other, n in shared.items()}
        for old, new in pairs:
            if score := scores[_class_of(new)]:
                yield old, new, score

    def _places_of(self, of_class: _Class) -> list[tuple[str, str]]:
        """Where a class's tests may have gone: within the file, or to the same class elsewhere."""
        file, stem = of_class.file, class_stem(of_class.name, self._platform)
        return [(file, _ANY), (_ANY, stem), (file, stem)]

    def _heirs(self, name: str, places: Sequence[tuple[str, str]]) -> set[TestId]:
        """A name that a crowd of new tests share tells nothing, and would make the search slow."""
        groups = (self._namesakes.get((name, *place), ()) for place in places)
        return {test for group in groups if len(group) <= _MOST_NAMESAKES for test in group}

    def _score(self, old: _Class, new: _Class, shared: int) -> _Score:
        """How likely the `shared` tests went from one class to the other. Empty if they did not."""
        old_stem = class_stem(old.name, self._platform)
        new_stem = class_stem(new.name, self._platform)
        is_most_of_new = 2 * shared >= len(self._new[new])
        is_most_of_old = 2 * shared > len(self._gone[old])
        is_new_class = new.name not in self._old_classes(new.file)
        if old.file != new.file:
            has_left = bool(old.name) or old.file not in self._after.tests
            is_likely = old_stem == new_stem and has_left and (is_most_of_old or is_most_of_new)
        elif old.name and new_stem.startswith(old_stem):  # such as its device-generic twin
            is_likely = True
        else:
            is_likely = is_new_class and (is_most_of_new or (is_most_of_old and shared > 1))
        return (old_stem == new_stem, old.file == new.file, shared) if is_likely else ()


def class_stem(name: str, platform: Platform) -> str:
    """`TestNN` for `TestNNCUDA`."""
    endings = (ending for ending in platform.class_endings if name.endswith(ending))
    return name.removesuffix(next(endings, ""))


def _renamed_files(tests: Sequence[Rename], before: Snapshot, after: Snapshot) -> Iterator[Rename]:
    """A file was renamed if most of its tests went to one new file.

    If a file was never collected, only its name is known. It then counts as renamed if one new file
    has that name in another folder.
    """
    gone = [file for file in before.tests if after.lacks(TestId(file), before)]
    new = {file for file in after.tests if before.lacks(TestId(file), after)} if gone else set()
    moves = Counter((rename.old.file, rename.new.file) for rename in tests)
    heirs: dict[str, str] = {}
    for (old, heir), moved in moves.items():
        if 2 * moved > len(before.tests[old]):
            heirs[old] = heir
    by_name = defaultdict(list)
    for file in new:
        by_name[PurePosixPath(file).name].append(file)
    for old in gone:
        if not before.tests[old]:
            namesakes = by_name[PurePosixPath(old).name]
            heirs[old] = namesakes[0] if len(namesakes) == 1 else ""
        if heirs.get(old) in new:
            yield Rename(TestId(old), TestId(heirs[old]))


def _class_of(test: TestId) -> _Class:
    return _Class(*test.segments[:2])


def _by_class(tests: Iterable[TestId]) -> dict[_Class, list[TestId]]:
    classes: dict[_Class, list[TestId]] = {}
    for test in tests:
        classes.setdefault(_class_of(test), []).append(test)
    return classes


def _only_best(scores: dict[TestId, _Score]) -> TestId | None:
    highest = max(scores.values())
    best = [test for test, score in scores.items() if score == highest]
    return best[0] if len(best) == 1 else None
