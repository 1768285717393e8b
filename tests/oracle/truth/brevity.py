"""An edit is short: it writes nothing needless, and names an operator where that saves lines."""

import itertools

from tests.oracle.truth.edits import renamed_tests
from tests.oracle.truth.runs import Outcome, Violation
from tests.oracle.truth.table import Entry, Table
from tests.oracle.world import ARCHS, PYTHONS, RELEASES, Key

_LISTS = ("tests", "ops", "dtypes")
_HEAD = 5
"""The lines of an entry's reason, expect, error, when and added."""
_FEW_TESTS = 24
"""For more tests than this, `add` takes a good entry and does not look for the best."""


def check_nothing_is_needless(edit):
    """Each item of a new entry's lists is needed by some test, and no two entries could be one."""
    old = [_head_of(entry) for entry in edit.before.entries]
    new = [entry for entry in edit.after.entries if entry not in edit.before.entries]
    for entry in new:
        for name, item in _new_items(edit, entry):
            if not _is_needed(edit, entry, name, item):
                raise Violation(f"`{edit.command}` writes an item of `{name}` for no test", item)
    for entry in new:
        _check_where_it_applies(edit, entry, new)
    if conflicts := _conflicts(edit.after) - _conflicts(edit.before):
        raise Violation(f"`{edit.command}` leaves two lines that contradict each other", conflicts)
    for one, other in itertools.combinations(new, 2):
        if _head_of(one) == _head_of(other) and _head_of(one) not in old:
            raise Violation(f"`{edit.command}` writes two entries that could be one", one.fields)


def _conflicts(table):
    """The selectors that have two expectations under one condition."""
    conflicts = set()
    for one, other in itertools.combinations(table.entries, 2):
        names = ("when", "unless", "ops", "dtypes")
        is_alike = all(one.fields.get(name) == other.fields.get(name) for name in names)
        if is_alike and one.values("expect") != other.values("expect"):
            conflicts |= set(one.values("tests")) & set(other.values("tests"))
    return conflicts


def _check_where_it_applies(edit, entry, new):
    """On some machine that one can think of, it is the only new entry to say what it says."""
    machines = _machines(edit, entry)
    if not machines:
        raise Violation(f"`{edit.command}` writes an entry that applies nowhere", entry.fields)
    if len(edit.runs) != len(edit.latest) or edit.families != edit.latest.keys():
        return  # One line then serves the evidence, and another what the evidence leaves open.
    for other in new:
        if other is not entry and _says_all_of(other, entry) and machines <= _machines(edit, other):
            raise Violation(f"`{edit.command}` writes an entry that another covers", entry.fields)


def _machines(edit, entry):
    run, machines = edit.runs[0], set()
    choices = {
        "platform": (run.family.platform, "xpu"),
        "arch": (*ARCHS[run.family.platform], "another"),
        "torch": ("2.11", *RELEASES, "2.99"),
        "python": ("3.10", *PYTHONS, "3.99"),
        "backend": ("gloo", "mpi", "ucc"),
        "suite": (run.world.suite,),
    }
    for values in itertools.product(*choices.values()):
        if entry.applies(dict(zip(choices, values, strict=True))):
            machines.add(values)
    return machines


def _says_all_of(entry, other):
    names = ("expect", "error", "ops", "dtypes")
    if any(entry.values(name) != other.values(name) for name in names):
        return False
    return set(entry.values("tests") or "*") >= set(other.values("tests") or "*")


def _head_of(entry):
    head = {name: value for name, value in entry.fields.items() if name != "tests"}
    return head | {"has tests": "tests" in entry.fields}


def _new_items(edit, entry):
    for name in _LISTS:
        old = {item for other in edit.before.entries for item in other.values(name)}
        for item in entry.values(name):
            if item not in old and item.removesuffix("::*") not in old:
                yield name, item


def _is_needed(edit, entry, name, item):
    selectors = {key: value for key, value in entry.fields.items() if key in (*_LISTS, "expect")}
    alone = Table([Entry(selectors | {name: [item]}, {})])
    for run in edit.with_earlier_nights:
        keys = [*run.world.cases, *(Key(file.name) for file in run.world.files)]
        is_missing = any(key.id == item for key in run.gone)
        if is_missing or any(run.listing(key, alone).expect for key in keys):
            return True
    return False


def check_brevity(edit, run):
    """The tests that have broken in one way take no more lines than a person would spend."""
    is_whole = run.has_everything and not any(
        run.skips_file(f.name, edit.before) for f in run.files
    )
    if not is_whole or len(edit.families) > 1 or run.world.suite != "default":
        return
    if edit.before.entries or run.table.entries or run.settings.strict or run.settings.warm:
        return
    if run.earlier and any(renamed_tests(run.earlier, run)):
        return
    groups = _broken_alike(run)
    for keys in groups:
        entries = _entries_for(edit, run, keys)
        others = set().union(*groups) - keys
        if any(entry in entries for entry in _entries_for(edit, run, others)):
            continue  # One `error` fits several ways to fail, which is shorter still.
        written, by_name = sum(map(_lines_of, entries)), _lines_by_name(keys)
        if written > by_name:
            raise Violation("`add` writes more lines than the tests' names would take", entries)
        if len(keys) <= _FEW_TESTS and written > _fewest_lines(run, keys):
            raise Violation("`add` lists by name what an operator or dtype would say", entries)
        if len(keys) == 1 and any(
            entry.values("ops") or entry.values("dtypes") for entry in entries
        ):
            raise Violation("`add` lists an operator for one test", entries)


def _broken_alike(run):
    """Each set of tests that failed with one error in every attempt."""
    groups = {}
    for key, test in run.cases.items():
        ways = {(attempt.outcome, attempt.causes) for attempt in run.ran(key)}
        if len(ways) == 1 and run.ran(key)[0].outcome is Outcome.FAILED:
            [(_, causes)] = ways
            names_its_operator = bool(test.op) and "<op>" in causes[0]
            groups.setdefault((causes, names_its_operator), set()).add(key)
    return groups.values()


def _entries_for(edit, run, keys):
    entries = []
    for key in keys:
        winners = edit.after.winners(run.world.suite, run.family, key, run.cases[key])
        entries += [entry for entry in winners if entry not in entries]
    return entries


def _lines_of(entry):
    tests = entry.values("tests")
    lists = bool(entry.values("ops")) + bool(entry.values("dtypes"))
    return _HEAD + lists + (1 + len(tests) if tests else 0)


def _lines_by_name(keys):
    return _HEAD + 1 + len(keys) if keys else 0


def _fewest_lines(run, keys):
    """With one entry by operator or dtype at most, and the other tests by name."""
    running = {key: test for key, test in run.cases.items() if run.ran(key)}
    fewest = _lines_by_name(keys)
    for area_of in (_everywhere, _file_of, _function_of):
        for lists in (("op",), ("dtype",), ("op", "dtype")):
            for part in _parts_of(keys, running, lists):
                areas = {area_of(key, running[key]) for key in part}
                covered = _covered(running, part, area_of, lists)
                if len(covered) > 1 and covered <= keys:
                    lines = _HEAD + len(lists) + (0 if area_of is _everywhere else 1 + len(areas))
                    fewest = min(fewest, lines + _lines_by_name(keys - covered))
    return fewest


def _parts_of(keys, tests, lists):
    """All the tests that have these parameters, and those with each value of one of them."""
    fitting = {key for key in keys if all(getattr(tests[key], name) for name in lists)}
    yield fitting
    for name in lists:
        for value in {getattr(tests[key], name) for key in fitting}:
            yield {key for key in fitting if getattr(tests[key], name) == value}


def _covered(tests, part, area_of, lists):
    """The tests under the least entry with these lists that covers the `part`."""
    areas = {area_of(key, tests[key]) for key in part}
    values = {name: {getattr(tests[key], name) for key in part} for name in lists}
    covered = set()
    for key, test in tests.items():
        if area_of(key, test) in areas and all(getattr(test, n) in values[n] for n in lists):
            covered.add(key)
    return covered


def _everywhere(key, test):
    return ""


def _file_of(key, test):
    return key.file


def _function_of(key, test):
    return key.id.rpartition(f"_{test.op.replace('.', '_')}_")[0] if test.op else key.id
