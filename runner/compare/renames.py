"""Which tests have a new name, told from the runs before and after.

A test was renamed only if its old id is gone and its new id was not there before. So a test that
always had a namesake in another class is never taken for that namesake.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from runner.compare.snapshot import Snapshot
from runner.history.reader import History
from runner.model.changes import Rename
from runner.model.ids import TestId
from runner.model.nights import Night
from runner.pytorch.platforms import Platform, platform_named
from runner.table.model import Table

_ANY = "*"
_MOST_NAMESAKES = 20


class _Class(NamedTuple):
    file: str
    name: str
    """Empty for the tests that stand in no class."""


class _Place(NamedTuple):
    """Where to look for a test's namesakes. Either field may be `_ANY`."""

    file: str
    class_stem: str


class _Score(NamedTuple):
    """How well two classes match. The earlier field weighs more."""

    has_same_stem: bool
    is_same_file: bool
    shared_tests: int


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
    """Pairs the tests that are gone with new ones of the same name.

    Tests move in classes. So a pair gets the score of its two classes, by how many names they have
    in common, and is a rename if neither of its tests has another pair that is as good.
    """

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self._before, self._after = before, after
        self._platform = platform_named(after.facts.platform or "cpu")
        self._gone = _by_class(before.only_here(after))
        self._new = _by_class(after.only_here(before)) if self._gone else {}
        self._namesakes: dict[tuple[str, _Place], list[TestId]] = defaultdict(list)
        """The new tests, by each name and place under which an old test may look for them."""
        for new_class, tests in self._new.items():
            self._add_namesakes(tests, self._places_of(new_class))
        self._old_classes = functools.cache(self._classes_before)

    def _add_namesakes(self, tests: Sequence[TestId], places: Sequence[_Place]) -> None:
        for test in tests:
            # A test that is made device-generic gains the device's name.
            names = {test.name, test.name.removesuffix(f"_{self._platform.device}")}
            for name, place in itertools.product(names, places):
                self._namesakes[name, place].append(test)

    def _classes_before(self, file: str) -> set[str]:
        return {test.cls for test in self._before.tests.get(file, ())}

    def renames(self) -> Iterator[Rename]:
        """The pairs in which each test is the other's one best match."""
        new_names: dict[TestId, dict[TestId, _Score]] = defaultdict(dict)
        old_names: dict[TestId, dict[TestId, _Score]] = defaultdict(dict)
        for old_class in self._gone:
            for old, new, score in self._likely_pairs(old_class):
                new_names[old][new] = score
                old_names[new][old] = score
        best_old_name = {new: _only_best(scores) for new, scores in old_names.items()}
        for old, scores in new_names.items():
            best_new_name = _only_best(scores)
            if best_new_name and best_old_name[best_new_name] == old:
                yield Rename(old, best_new_name)

    def _likely_pairs(self, old_class: _Class) -> Iterator[tuple[TestId, TestId, _Score]]:
        """Each test that a class has lost, with each new test that it may have become."""
        places, pairs = self._places_of(old_class), []
        for old in self._gone[old_class]:
            pairs += [(old, new) for new in self._heirs(old.name, places)]
        scores = {}
        for new_class, shared in Counter(_class_of(new) for _, new in pairs).items():
            scores[new_class] = self._score(old_class, new_class, shared)
        for old, new in pairs:
            if score := scores[_class_of(new)]:
                yield old, new, score

    def _places_of(self, of_class: _Class) -> list[_Place]:
        """Where a class's tests may have gone: within the file, or to the same class elsewhere."""
        file, stem = of_class.file, class_stem(of_class.name, self._platform)
        return [_Place(file, _ANY), _Place(_ANY, stem), _Place(file, stem)]

    def _heirs(self, name: str, places: Sequence[_Place]) -> set[TestId]:
        """A name that a crowd of new tests share tells nothing, and would make the search slow."""
        heirs: set[TestId] = set()
        for place in places:
            namesakes = self._namesakes.get((name, place), ())
            if len(namesakes) <= _MOST_NAMESAKES:
                heirs.update(namesakes)
        return heirs

    def _score(self, old: _Class, new: _Class, shared: int) -> _Score | None:
        """How likely the `shared` tests went from one class to the other. None if they did not."""
        old_stem = class_stem(old.name, self._platform)
        new_stem = class_stem(new.name, self._platform)
        is_most_of_new = 2 * shared >= len(self._new[new])
        is_most_of_old = 2 * shared > len(self._gone[old])
        if old.file != new.file:
            has_left = bool(old.name) or old.file not in self._after.tests
            is_likely = old_stem == new_stem and has_left and (is_most_of_old or is_most_of_new)
        elif old.name and new_stem.startswith(old_stem):  # such as its device-generic twin
            is_likely = True
        else:
            is_new_class = new.name not in self._old_classes(new.file)
            is_likely = is_new_class and (is_most_of_new or (is_most_of_old and shared > 1))
        return _Score(old_stem == new_stem, old.file == new.file, shared) if is_likely else None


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
    if not gone:
        return
    new = {file for file in after.tests if before.lacks(TestId(file), after)}
    heir_by_tests = _files_that_took_most_tests(tests, before)
    new_by_name = defaultdict(list)
    for file in new:
        new_by_name[PurePosixPath(file).name].append(file)
    for old in gone:
        if before.tests[old]:
            heir = heir_by_tests.get(old, "")
        else:
            namesakes = new_by_name[PurePosixPath(old).name]
            heir = namesakes[0] if len(namesakes) == 1 else ""
        if heir in new:
            yield Rename(TestId(old), TestId(heir))


def _files_that_took_most_tests(tests: Sequence[Rename], before: Snapshot) -> dict[str, str]:
    """By old file, the file to which over half of its tests went."""
    moves = Counter((rename.old.file, rename.new.file) for rename in tests)
    heirs = {}
    for (old, heir), moved in moves.items():
        if 2 * moved > len(before.tests[old]):
            heirs[old] = heir
    return heirs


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
