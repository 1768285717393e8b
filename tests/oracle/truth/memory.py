"""Which nights the team has shown to torchgate, and which tests really ran on them.

torchgate keeps numbers. The oracle keeps the tests themselves, and follows them through renames.
"""

import itertools
import re
from dataclasses import dataclass, field, replace

from tests.oracle.truth.runs import Scope
from tests.oracle.truth.statuses import fails_at_import, has_backends_left
from tests.oracle.world import Family, Key


@dataclass(frozen=True)
class Sighting:
    """What one night showed of one file."""

    file: str
    family: Family
    day: int
    ran: dict = field(hash=False)
    """The key and the test of each result that ran, by the test's number and the variant."""
    skipped: int
    """How many tests the table skipped."""
    is_binding: bool
    """Whether torchgate must hold later nights to it. It may always do so."""
    is_committed: bool = False
    """Whether it stands in today's `counts/`."""


@dataclass(frozen=True)
class Memory:
    sightings: tuple[Sighting, ...] = ()
    renames: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """The new name of each renamed file, and whether torchgate must have seen the rename."""

    def __or__(self, other):
        sightings = dict.fromkeys((*self.sightings, *other.sightings))
        return Memory(tuple(sightings), self.renames | other.renames)

    def by_file(self, run):
        """The sightings of the run's family, under the names that their files have in the run."""
        by_file = {}
        for sighting in self.sightings:
            name, is_sure = sighting.file, True
            if sighting.family != run.family:
                continue
            while name in self.renames and not run.world.file(name):
                if not self.renames[name][1]:
                    by_file.setdefault(name, []).append(replace(sighting, is_binding=False))
                    is_sure = False
                name = self.renames[name][0]
            by_file.setdefault(name, []).append(sighting if is_sure else _loose(sighting))
        return by_file


def sighting_of(run, name, table):
    ran, skipped = {}, 0
    for key, test in run.cases.items():
        if key.file == name and run.ran(key):
            ran[test.number, key.variant] = key, test
        elif key.file == name:
            skipped += not run.results.get(key) or run.listing(key, table).expect == "skip"
    return Sighting(name, run.family, run.day, ran, skipped, has_run_in_full(run, name, table))


def has_run_in_full(run, name, table):
    if run.flaw or not run.scope.has_all_of(name) or is_excused(run, name, table):
        return False
    if any(key.file == name and not key.is_file for key in run.gone):
        return False
    if (file := run.world.file(name)) is None:
        return not (run.scope.include or run.scope.only)
    for key in run.cases:
        if key.file == name and not run.results.get(key) and run.listing(key).expect != "skip":
            return False
    return not has_backends_left(run, file)


def is_excused(run, name, table):
    """A file that fails at import, or that the table skips whole, has lost nothing."""
    has_no_tests = not any(key.file == name for key in run.diary.collected)
    is_skipped = run.skips_file(name, table) or run.skips_file(name)
    return is_skipped or (has_no_tests and fails_at_import(run, name))


def what_it_knows(run, table):
    """What a night has shown, and what it was held to. It need not speak for other families."""
    heard = [s if s.family == run.family else _loose(s) for s in run.memory.sightings]
    seen = [sighting_of(run, file.name, table) for file in run.files]
    return Memory((), run.memory.renames) | Memory((*heard, *seen))


def hearsay(run, table):
    """What a night knows, for a later one that may use it and need not."""
    return loosened(what_it_knows(run, table))


def loosened(memory):
    renames = {old: (new, False) for old, (new, _) in memory.renames.items()}
    return Memory(tuple(map(_loose, memory.sightings)), renames)


def earlier_night(run, candidates):
    """The nearest family's latest night that was narrowed like the run, or else not at all."""

    def fitness(night):
        is_alike = night.scope in (replace(run.scope, only=None), Scope())
        return _nearness(night.family, run), is_alike, night.day

    fitting = [night for night in candidates if night.family.release <= run.family.release]
    return max(fitting, key=fitness, default=None)


def _nearness(family, run):
    has_arch, has_python = family.arch == run.family.arch, family.python == run.family.python
    return has_arch and has_python, has_arch, family.release, has_python


def inherit(run, table, counts):
    """Give a run the memory of its earlier night and of the history."""
    memory = run.memory
    for night in run.history:
        shown = what_it_knows(night, night.table)  # The history counts by the table of that night.
        own = [s if s.day == night.day else _loose(s) for s in shown.sightings]
        memory |= Memory(tuple(own), _renames(night, run, is_sure=False))
    if earlier := run.earlier:
        memory |= what_it_knows(earlier, table)
        if earlier.family != run.family:  # What it has seen renamed is about its own family.
            memory |= Memory((), {old: (new, False) for old, (new, _) in memory.renames.items()})
        # The story's `--resume` names no earlier night, and a stopped run may not have seen it.
        is_sure = not run.is_continued or (earlier is run.replaced and not run.history)
        memory |= Memory((), _renames(earlier, run, is_sure=is_sure))
    run.memory = memory | borrowed(run, counts.standing(memory | counts.memory))


def borrowed(run, memory):
    """A family with no count for a file is held to the nearest family's, unless that is later."""
    own = memory.by_file(run)
    lenders = {s.family for s in memory.sightings if s.family.release <= run.family.release}
    lenders.discard(run.family)
    forerunners = {night.family for night in (run.earlier, *run.history) if night}
    sightings = []
    for sighting in memory.sightings:
        is_counted = any(other.is_binding for other in own.get(sighting.file, ()))
        if sighting.family in lenders and (sighting.family in forerunners or not is_counted):
            is_binding = (
                sighting.is_binding and not own and _is_nearest(sighting.family, lenders, run)
            )
            sightings.append(
                replace(sighting, family=run.family, is_binding=is_binding, is_committed=False)
            )
    return Memory(tuple(sightings))


def _is_nearest(family, lenders, run):
    return all(_nearness(family, run) > _nearness(other, run) for other in lenders - {family})


def renames_between(nights):
    memory = Memory()
    for before, after in itertools.pairwise(nights):
        memory |= Memory((), _renames(before, after, is_sure=True))
    return memory


def _renames(before, after, *, is_sure):
    """A rename is plain to see if most of the file's results have kept their class and name."""
    renames = {}
    for old in before.world.files:
        for new in after.world.files:
            if old.name != new.name and first_name(old.name) == first_name(new.name):
                kept = [test for test in new.tests if before.results.get(old.key_of(test, ""))]
                is_plain = 2 * len(kept) > len(old.tests)
                is_plain &= _has_collected(before, old) and _has_collected(after, new)
                renames[old.name] = new.name, is_sure and is_plain
    return renames


def _has_collected(run, file):
    is_whole = not (run.scope.arguments or run.scope.only or run.flaw)
    return is_whole and Key(file.name) in run.diary.collected


def first_name(name):
    """Each rename only adds a number to a file's name."""
    return re.sub(r"(_\d+)+\.py$", ".py", name)


def _loose(sighting):
    return replace(sighting, is_binding=False)
