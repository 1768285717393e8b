"""What holds for every edit of the table: it reaches no further than its evidence.

An edit may never do harm. What it *owes* is known only for a plain case (see `Edit.is_plain`). In
any other, it may leave the work to the user, provided that it says so.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

from tests.oracle.truth.runs import Outcome, Run, Scope, Violation
from tests.oracle.truth.statuses import RED, status_of
from tests.oracle.truth.table import Listing, Table
from tests.oracle.truth.timelines import has_gone_wrong, marks_of, state_of
from tests.oracle.world import Family, Key


class Place(NamedTuple):
    """One result on one family, with what the table said of it before and after the edit."""

    family: Family
    key: Key
    then: Listing
    now: Listing
    nights: list[Run]
    """The given runs of the family in which the test ran, the oldest first."""

    @property
    def state(self):
        gates = [run for run in self.nights if not run.is_probe]
        return state_of(marks_of(self.key, self.family, gates or self.nights))

    def __str__(self):
        return f"{self.key} on {self.family}"


@dataclass
class Edit:
    command: str
    runs: list[Run]
    known: set[Family]
    """The families for which `counts/` had a file."""
    before: Table
    after: Table
    output: str

    @functools.cached_property
    def families(self):
        """All that the command can know of, through `counts/`, its runs or their earlier nights."""
        return self.known | {run.family for run in self.with_earlier_nights}

    @functools.cached_property
    def latest(self):
        """The latest run of each family that the command was given."""
        return {run.family: run for run in sorted(self.runs, key=lambda run: run.day)}

    @functools.cached_property
    def tests(self):
        """Every test and file of the known worlds, whether or not a run was asked for it."""
        tests = {}
        for run in sorted(self.with_earlier_nights, key=lambda run: run.day):
            tests |= dict.fromkeys(Key(file.name) for file in run.world.files) | run.world.cases
        return tests

    def listing(self, table, family, key):
        return table.listing(self.runs[0].world.suite, family, key, self.tests[key])

    def winners(self, table, place):
        suite = self.runs[0].world.suite
        return table.winners(suite, place.family, place.key, self.tests[place.key])

    @functools.cached_property
    def places(self):
        places = []
        for family in sorted(self.known | self.latest.keys()):
            runs = sorted((run for run in self.runs if run.family == family), key=lambda r: r.day)
            for key in self.tests:
                if runs and not _exists(key, runs[-1].world):
                    continue  # What the table says of a test that is gone harms nobody.
                listings = [self.listing(table, family, key) for table in (self.before, self.after)]
                places.append(Place(family, key, *listings, [run for run in runs if run.ran(key)]))
        return places

    @property
    def changes(self):
        return [place for place in self.places if place.then != place.now]

    def lines_naming(self, table, family, key):
        matches = table.matches(self.runs[0].world.suite, family, key, self.tests[key])
        return [entry for _, entry in matches]

    def is_plain(self, place):
        """One line at most names the test, and the runs all finished and had the same file."""
        runs = [run for run in self.runs if run.family == place.family]
        files = [run.world.file(place.key.file) for run in runs]
        if any(run.flaw or not _exists(place.key, run.world) for run in runs):
            return False
        if len({(file.fault, file.only_on) for file in files}) > 1:
            return False
        extents = {(len(run.world.file(place.key.file).tests), run.scope) for run in runs}
        if place.key.is_file and len(extents) > 1:
            return False
        return len(self.lines_naming(self.before, place.family, place.key)) <= 1

    def turns_only_on(self, fact, entry):
        """Whether the families differ only in this fact, and the entry names no other."""
        named = entry.fields.get("when", {}).keys() | entry.fields.get("unless", {}).keys()
        field = "release" if fact == "torch" else fact
        setups = {family._replace(**{field: ""}) for family in self.families}
        return len(self.families) > len(setups) == 1 and named <= {"platform", fact}

    def follows_a_rename(self, place):
        """Whether the table listed the same test under another id, on some night that is known."""
        test = self.tests[place.key]
        for run in self.with_earlier_nights:
            for key, other in run.world.cases.items() if test else ():
                is_same = (other.number, key.variant) == (test.number, place.key.variant)
                if is_same and key != place.key and self._was_listed(run, place.family, key):
                    return True
            for file in () if test and place.now.expect != "skip" else run.world.files:
                is_same = place.key.file.startswith(f"{file.name.removesuffix('.py')}_")
                if is_same and self._was_listed(run, place.family, Key(file.name)):
                    return True
        return False

    def _was_listed(self, run, family, key):
        """On the run's own family, or on the given one."""
        there = self.before.listing(run.world.suite, family, key, run.world.cases.get(key))
        return bool(there.expect or run.listing(key, self.before).expect)

    def earlier_nights_of(self, family):
        """The nights of a family that a given run was compared with, and can speak for."""
        return [run for run in self.with_earlier_nights if run.family == family]

    @functools.cached_property
    def with_earlier_nights(self):
        nights = list(self.runs)
        for run in nights:
            has_only_a_rerun = run.earlier and run.earlier.scope.only is not None
            for night in (run.earlier, has_only_a_rerun and run.replaced):
                if night and night not in nights:
                    nights.append(night)
        return nights


def _exists(key, world):
    return bool(world.file(key.id)) if key.is_file else key in world.cases


def check_reach(edit):
    for place in edit.changes:
        if place.nights:
            _check_by_evidence(edit, place)
        elif place.now.expect and edit.follows_a_rename(place):
            continue
        elif place.now.hides:
            _check_nothing_is_hidden(edit, place)
        elif place.then.hides:
            _check_nothing_turns_red(edit, place)


def _check_by_evidence(edit, place):
    last, key = place.nights[-1], place.key
    is_new = place.now.hides and not place.then.hides
    is_healthy = is_new and not any(has_gone_wrong(key, run) for run in place.nights)
    if is_healthy and not (edit.follows_a_rename(place) or _is_in_a_broken_file(edit, place)):
        raise Violation(f"`{edit.command}` hides a test that did not fail", place)
    was_red, is_red = (status_of(last, table, key) in RED for table in (edit.before, edit.after))
    was_red |= last.settings.strict and status_of(last, edit.before, key) == "recovered"
    # A skip that is removed may uncover a line that was stale on that night already.
    was_red |= place.then.expect == "skip" and status_of(last, last.table, key) == "xpass"
    if is_red and not was_red:
        raise Violation(f"`{edit.command}` turns a test's latest result red", place)


def _is_in_a_broken_file(edit, place):
    file = Key(place.key.file)
    runs = [run for run in edit.runs if run.family == place.family]
    return place.now.expect == "skip" and any(has_gone_wrong(file, run) for run in runs)


def _check_nothing_is_hidden(edit, place):
    """No given run has run the test on this family."""
    if place.then.hides or _is_in_a_broken_file(edit, place):
        return
    if place.family in edit.latest:
        if not _has_a_result(edit, place):
            raise Violation(f"`{edit.command}` hides a test that its runs lack", place)
    elif not any(_was_unhealthy(run, place.key) for run in edit.earlier_nights_of(place.family)):
        raise Violation(f"`{edit.command}` hides a test on a family that it has no run of", place)


def _has_a_result(edit, place):
    """A skip is one, under any backend, and so is the absence of a test that is new or renamed."""
    for run in (run for run in edit.runs if run.family == place.family):
        if not _exists(place.key, run.world):
            return True
        if any(key.id == place.key.id and attempts for key, attempts in run.results.items()):
            return True
        if place.key.is_file and run.scope.has_all_of(place.key.file):
            return True
    return False


def _was_unhealthy(run, key):
    is_absent = not _exists(key, run.world)
    is_skipped = bool(run.results.get(key)) and not run.ran(key)
    is_skipped |= key.is_file and not any(
        run.ran(test) for test in run.cases if test.file == key.id
    )
    return is_absent or is_skipped or has_gone_wrong(key, run) or has_gone_wrong(Key(key.file), run)


def _check_nothing_turns_red(edit, place):
    if place.family in edit.latest:
        if not _has_a_result(edit, place):
            raise Violation(f"`{edit.command}` unlists a test that its runs lack", place)
    elif all(_still_failed(run, place.key) for run in edit.earlier_nights_of(place.family)):
        raise Violation(f"`{edit.command}` unlists a test on a family that it has no run of", place)


def _still_failed(run, key):
    """A failure that PyTorch expects needs no line."""
    return any(attempt.has_died or attempt.outcome is Outcome.FAILED for attempt in run.ran(key))


def check_following(edit):
    """`check` makes lines follow a renamed class or file, and edits nothing else."""
    for place in edit.changes:
        is_gone = any(place.key not in run.world.cases for run in edit.runs)
        if not (is_gone or edit.follows_a_rename(place)):
            raise Violation("`check` edits the line of a test that was not renamed", place)
    check_lines_follow(edit, edit.runs[0], edit.runs[-1])


def check_lines_follow(edit, old, new):
    """The line of a test that still fails under its new id moves there."""
    if old.flaw or new.flaw or not old.scope == new.scope == Scope() or old.family != new.family:
        return
    for old_key, new_key in renamed_tests(old, new):
        then, now = old.listing(old_key, edit.before), new.listing(new_key, edit.after)
        variants = [key for key in new.cases if key.id == new_key.id]
        attempts = [attempt for key in variants for attempt in new.ran(key)]
        still_fails = new.ran(new_key) and all(attempt.has_failed for attempt in attempts)
        if not (then.hides and still_fails) or new.listing(new_key, edit.before).hides:
            continue
        winners = edit.after.winners(old.world.suite, old.family, old_key, old.cases[old_key])
        is_left = any(old_key.id in entry.values("tests") for entry in winners)
        if not now.hides or (is_left and len(edit.families) == 1 and not old_key.variant):
            raise Violation(f"`{edit.command}` leaves a line behind at a rename", new_key)


def renamed_tests(old, new):
    """The tests of each class of which only the name, or only the file's name, has changed. Also
    those that have made up a new class, unless a namesake has left another class meanwhile."""
    new_keys = {(test.number, key.variant): key for key, test in new.cases.items()}
    classes = {}
    for key, test in old.cases.items():
        if Key(key.file, key.variant) in old.diary.collected:
            pair = key, new_keys.get((test.number, key.variant))
            classes.setdefault((key.file, test.cls), []).append(pair)
    changed = [pairs for pairs in classes.values() if any(was != now for was, now in pairs)]
    for pairs in changed:
        if all(new_key and _differ_in_one_part(old_key, new_key) for old_key, new_key in pairs):
            yield from pairs
        elif len(changed) == 1:
            yield from _founders_of_a_class(pairs, new)


def _founders_of_a_class(pairs, new):
    moved = [(old_key, new_key) for old_key, new_key in pairs if new_key and new_key != old_key]
    classes = {new_key.id.rpartition("::")[0] for _, new_key in moved}
    members = [key for key in new.cases if key.id.rpartition("::")[0] in classes]
    for old_key, new_key in moved if len(classes) == 1 and len(members) == len(moved) else ():
        old_file, old_class, old_name = old_key.id.split("::")
        new_file, new_class, new_name = new_key.id.split("::")
        names = old_name, f"{old_name}_{new.family.platform}"
        if old_file == new_file and old_class != new_class and new_name in names:
            yield old_key, new_key


def _differ_in_one_part(old_key, new_key):
    old_file, old_class, old_name = old_key.id.split("::")
    new_file, new_class, new_name = new_key.id.split("::")
    return old_name == new_name and (old_file == new_file) != (old_class == new_class)
