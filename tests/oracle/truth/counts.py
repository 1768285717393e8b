"""How many tests each file is known to run, and so which losses a verdict must notice.

Where the rules leave torchgate a choice, the oracle keeps two numbers. A file that falls short of
the lower number must make a run incomplete, and one that reaches the higher number must not.
"""

import itertools
from collections import Counter
from typing import NamedTuple

from tests.oracle.world import Deed, Fault, Key, first_name

TOLERANCE = 0.1


class Range(NamedTuple):
    least: int = 0
    most: int = 0


def falls_short(number, of):
    return of - number > TOLERANCE * of


def size_of(run, name, table):
    """The tests of a file that run or that the table skips, whatever the run was narrowed to."""
    file = run.world.file(name)
    cases = list(file.cases()) if file else []
    running = [key for key, test in cases if test.deed_under(key.variant) is not Deed.SKIPS]
    tables = [*run.tables, table]
    listed = [key for key, test in cases if any(t.skips(run.world, key, test) for t in tables)]
    return Range(len(running), len({*running, *listed}))


def may_lack_tests_by_id(run, earlier):
    """Whether earlier runs can show a loss that no count shows.

    New tests may have taken the place of lost ones, or no count may apply to the run.
    """
    nights = list(map(_running, {run, *_with_forerunners(earlier)}))
    if run.scope.cuts_files and any(night - _running(run) for night in nights):
        return True
    return any(one - other and other - one for one, other in itertools.combinations(nights, 2))


def _with_forerunners(runs):
    found = list(runs)
    for run in found:
        found += [older for older in run.earlier if older not in found]
    return found


def _running(run):
    cases = run.world.cases().items()
    return {
        (t.number, key.variant) for key, t in cases if t.deed_under(key.variant) is not Deed.SKIPS
    }


def has_measured(run, name, table):
    """Whether the run owed the whole file and finished it, so that its size is beyond doubt."""
    file = run.world.file(name)
    is_skipped = any(each.skips(run.world, Key(name)) for each in (*run.tables, table))
    is_owed = not run.is_unfinished and run.scope.has_all_of(name)
    if file is None:
        return is_owed and not (is_skipped or run.scope.arguments)
    has_failed = file.fault in (Fault.FAILS_AT_IMPORT, Fault.CRASHES_AT_EXIT)
    was_deselected = any(
        key not in run.diary.deeds and not table.skips(run.world, key, test)
        for key, test in file.cases()
    )
    return is_owed and not (is_skipped or has_failed or was_deselected)


class Counts:
    def __init__(self):
        self._accepted = {}
        """For each family, the range of each file's count in the table's folder."""
        self._largest = {}
        """The largest size that each file has had in any run, under any of its names."""

    def see(self, run):
        """Note a run's sizes, which later runs that are compared with the run must remember."""
        table = run.tables[-1]
        for file in run.files():
            size = size_of(run, file.name, table)
            names = (name for name in self._largest if first_name(name) == first_name(file.name))
            self._largest[file.name] = max([size.most, *map(self._largest.get, names)])
            if has_measured(run, file.name, table):
                run.owed[file.name] = max(run.owed.get(file.name, 0), size.least)

    def carried_on(self, run, earlier):
        """What a run must remember of the runs that it is compared with, if it has no counts."""
        accepted = self._of_family(run.world.build.family)
        remembered = self.remembered_by(earlier, run, run.tables[-1])
        return {name: number for name, number in remembered.items() if name not in accepted}

    def remembered_by(self, earlier, run, table):
        """What a history or a baseline shows: the family's own runs, or else the other families'.

        Two families that both have counts no longer speak for each other.
        """
        family, by_family = run.world.build.family, {}
        for old in earlier:
            other = old.world.build.family
            known = by_family.setdefault(other, {})
            if other == family or not self._accepted.keys() >= {other, family}:
                excused = _gone_but_skipped(old, run, table)
                for name, number in old.owed.items():
                    known[name] = max(known.get(name, 0), number - excused[name])
        candidates = [by_family[family]] if family in by_family else list(by_family.values())
        names = {name for known in candidates for name in known}
        return {name: min(known.get(name, 0) for known in candidates) for name in names}

    def reference(self, run, remembered):
        """The range of each file's count. `remembered` counts where the table's folder has none."""
        accepted = self._of_family(run.world.build.family)
        return {
            name: accepted.get(name) or Range(remembered.get(name, 0), largest)
            for name, largest in self._largest.items()
        }

    def accept(self, runs, table, keyword):
        """Follow `add --write`."""
        updated = {}
        for family in {run.world.build.family for run in runs}:
            own = [run for run in runs if run.world.build.family == family]
            before = self._of_family(family)
            after = updated[family] = dict(before)
            for name, largest in self._largest.items():
                old = before.get(name, Range(0, largest))
                may_lower = keyword in name
                new = [_accepted(old, run, name, table, may_lower) for run in own]
                informed = [run for run in own if _has_heard_of(run, name)]
                is_counted = may_lower and any(has_measured(run, name, table) for run in informed)
                if name in before or is_counted:
                    after[name] = Range(min(r.least for r in new), max(r.most for r in new))
                elif any(run.scope.has_file(name) or not run.world.file(name) for run in own):
                    after[name] = Range(0, largest)
                if family not in self._accepted and name in after and new == [old] * len(new):
                    after[name] = Range(0, largest)  # the family has its own counts now
        self._accepted |= updated

    def _of_family(self, family):
        """A family with no counts takes another release's first, and then another Python's."""
        accepted = {other: self._up_to_date(counts) for other, counts in self._accepted.items()}
        if family in accepted:
            return accepted[family]
        others = list(accepted.items())
        nearest = [counts for other, counts in others if other[1] == family[1]]
        nearest = nearest or [counts for _, counts in others]
        return {
            name: Range(
                min(counts.get(name, Range()).least for counts in nearest),
                max(counts.get(name, Range(0, largest)).most for counts in nearest),
            )
            for name, largest in self._largest.items()
            if any(name in counts for counts in nearest)
        }

    def _up_to_date(self, counts):
        """A range that starts at 0 may stand for no count, and then any later run may speak."""
        return {
            name: Range(0, self._largest[name]) if count.most and not count.least else count
            for name, count in counts.items()
        }


def _gone_but_skipped(old, run, table):
    """For each file: how many of the tests that are gone a `skip` entry may excuse."""
    now = run.world.cases()
    gone = ((key, test) for key, test in old.world.cases().items() if key not in now)
    return Counter(key.file for key, test in gone if table.skips(run.world, key, test))


def _has_heard_of(run, name):
    """A run cannot accept the loss of a file of which it has never heard."""
    return run.world.file(name) or run.owed.get(name)


def _accepted(old, run, name, table, may_lower):
    """A count is raised freely, and lowered only for a loss that is over the tolerance."""
    size = size_of(run, name, table)
    if not (old.least or (may_lower and _has_heard_of(run, name))):
        return Range(0, max(old.most, size.most))  # There may be no count, and none is started.
    if not has_measured(run, name, table):
        could_lower = run.scope.has_all_of(name) and falls_short(size.least, old.most)
        return Range(0 if could_lower else old.least, max(old.most, size.most))
    if may_lower and falls_short(size.least, old.most):
        # The old count stays if it was so small that the loss is tolerated.
        highest_kept = max(n for n in range(old.most + 1) if not falls_short(size.most, n))
        return Range(size.least, max(size.most, highest_kept if highest_kept >= old.least else 0))
    return Range(max(old.least, size.least), max(old.most, size.most))
