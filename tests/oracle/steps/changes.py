"""Steps that change the world, the machine or the table, with no command of torchgate."""

import os
from dataclasses import replace

from tests.oracle.steps import pick
from tests.oracle.workplace import remove
from tests.oracle.world import ERRORS, PYTHONS, RELEASES, Deed, Fault, Test


def change_tests(
    team, file=0, test=0, group="number", deed="fails", error=0, variant=None, cause="source"
):
    """Change what a test does, and with it all tests that have the same `group` attribute."""
    file = pick(team.world.files, file)
    if not file.tests:
        return
    chosen = pick(file.tests, test)
    group = group if getattr(chosen, group) != "" else "number"
    neighbours = {b: a.number for a, b in zip(file.tests, file.tests[1:], strict=False)}
    new = {"deed": Deed(deed), "error": ERRORS[error], "only_under": _variant(file, variant)}
    changed = [
        replace(each, neighbour=neighbours.get(each), **new)
        for each in file.tests
        if getattr(each, group) == getattr(chosen, group)
    ]
    news = f"{_names(changed)} now {deed} {new['only_under']}"
    _change_file(team, file, file.with_tests(changed), cause, news)


def change_file(team, file=0, fault="exits at import", variant=None, cause="source"):
    file = pick(team.world.files, file)
    changed = replace(file, fault=Fault(fault), only_under=_variant(file, variant))
    _change_file(team, file, changed, cause, f"the file now {fault} {changed.only_under}")


def lose_tests(team, file=0, number=1, by_skipping=False, cause="source"):
    """The last tests that still run are deleted, or start to skip."""
    file = pick(team.world.files, file)
    lost = [test for test in file.tests if test.deed is not Deed.SKIPS][-number:]
    if by_skipping:
        changed = file.with_tests(replace(test, deed=Deed.SKIPS, only_under="") for test in lost)
    else:
        changed = replace(file, tests=tuple(test for test in file.tests if test not in lost))
    news = f"{_names(lost)} {'now skips' if by_skipping else 'is deleted'}"
    _change_file(team, file, changed, cause, news)


def add_test(team, file=0, deed="passes", error=0):
    """The new test has the class, the operator and the dtype of the file's last test."""
    file, number = pick(team.world.files, file), team.next_number()
    like = file.tests[-1] if file.tests else Test(number, "TestNew", "")
    name = f"test_new{number}" + (f"_{like.op}_cpu_{like.dtype}" if like.op else "")
    new = Test(number, like.cls, name, like.op, like.dtype, Deed(deed), ERRORS[error])
    changed = replace(file, tests=(*file.tests, new))
    _change_file(team, file, changed, "source", f"{_names([new])} is new, and {deed}")


def toggle_operator(team, cause="package"):
    """The backend drops `erf` from its list of operators, or gains it. No test's source changes."""
    file = next((file for file in team.world.files if any(t.op for t in file.tests)), None)
    if not file or not (others := tuple(test for test in file.tests if test.op != "erf")):
        return
    if len(others) < len(file.tests):
        tests, news = others, "the tests of erf are gone"
    else:
        number = team.next_number()
        name = f"test_new{number}_erf_cpu_float64"
        new = Test(number, others[-1].cls, name, "erf", "float64", Deed.FAILS, ERRORS[0])
        tests, news = (*others, new), f"{_names([new])} is new, and fails"
    if any(test.op for test in tests):
        _change_file(team, file, replace(file, tests=tests), cause, news)


def rename(team, file=0, test=0, what="test"):
    file, number = pick(team.world.files, file), team.next_number()
    if what == "file" and file.variants == ("",):  # a file's name decides whether it has variants
        changed = replace(file, name=file.name.replace(".py", f"_{number}.py"))
        _change_file(team, file, changed, "source", f"the file is renamed to {changed.name}")
    elif file.tests:
        old = pick(file.tests, test)
        if what == "test":
            new = [replace(old, name=old.name.replace("test_", f"test_v{number}_", 1))]
        else:
            cls = old.cls.replace("Test", f"TestV{number}", 1)
            new = [replace(each, cls=cls) for each in file.tests if each.cls == old.cls]
        news = f"{old.name if what == 'test' else old.cls} is renamed, to give {_names(new)}"
        _change_file(team, file, file.with_tests(new), "source", news)


def delete(team, file=0, test=0, what="class"):
    file = pick(team.world.files, file)
    if what == "file" and len(team.world.files) > 1:
        team.world = team.world.with_file(file.name, None)
        team.tell(f"{file.name} is deleted")
    elif file.tests:
        cls = pick(file.tests, test).cls
        changed = replace(file, tests=tuple(each for each in file.tests if each.cls != cls))
        _change_file(team, file, changed, "source", f"{cls} is deleted")


def repair(team, cause="source"):
    """Every test passes, and every file works. Tests that were deleted stay deleted."""
    for file in team.world.files:
        healthy = [replace(test, deed=Deed.PASSES) for test in file.tests]
        changed = replace(file, fault=Fault.NONE).with_tests(healthy)
        if changed != file:
            _change_file(team, file, changed, cause, "everything works again")


def work_on_failure(team, failure=0, how="fix"):
    """Someone edits a test that goes wrong. Only a fix makes it pass."""
    failures = [
        (file, test)
        for file, each in enumerate(team.world.files)
        for test, candidate in enumerate(each.tests)
        if candidate.deed not in (Deed.PASSES, Deed.SKIPS)
    ]
    if not failures:
        return
    file, test = pick(failures, failure)
    if how == "rename":
        rename(team, file, test)
    else:
        change_tests(team, file, test, deed={"fix": "passes", "skip": "skips"}[how])


def change_build(team, what="torch"):
    world = team.world
    if what == "release":
        [release] = set(RELEASES) - {world.build.release}
        team.world = team.other_release or world.with_build(release=release)
        team.other_release = world
    elif what == "python":
        [python] = set(PYTHONS) - {world.build.python}
        team.world = world.with_build(python=python)
    else:
        team.world = _rebuilt(team, what)
    team.tell(f"the build is now {team.world.build}")


def move_to_new_machine(team):
    """The table's folder comes from git, and the history and old results are downloaded."""
    remove("test-results")
    team.in_folder = None
    team.tell("the team moves to a new CI machine, which has no test-results")


def set_step_key(team, file=0):
    """A CI system sets a variable that is named like a secret, and holds a part of a path."""
    value = pick(team.world.files, file).name.removesuffix(".py").partition("/")[0]
    os.environ["BUILDKITE_STEP_KEY"] = value
    team.tell(f"export BUILDKITE_STEP_KEY={value}")


def list_by_hand(team, file=0, test=0, what="test", expect="skip"):
    """Someone writes an entry, which takes the place of the last one that was written by hand."""
    file = pick(team.world.files, file)
    test = pick(file.tests or [Test(0, "TestNone", "test_none")], test)
    selectors = {
        "test": f"tests: '{file.name}::{test.cls}::{test.name}'",
        "name": f"tests: '{file.name}::{test.name}'",
        "class": f"tests: '{file.name}::{test.cls}'",
        "file": f"tests: '{file.name}'",
        "op": f"ops: {test.op or 'erf'}",
        "dtype": f"dtypes: {test.dtype or 'float64'}",
    }
    entry = f"{{reason: by hand, expect: {expect}, {selectors[what]}}}"
    team.edit_table("by-hand.yaml", f"version: 1\nentries:\n  - {entry}\n")
    team.tell(f"skiplists/by-hand.yaml now has only {entry}")


def _change_file(team, file, changed, cause, news):
    """Nothing changes by itself: the file's source, torch or a package has changed with it."""
    if cause == "source":
        changed = replace(changed, edits=team.next_number())
    team.world = _rebuilt(team, cause).with_file(file.name, changed)
    team.tell(f"after a change of the {cause}, in {file.name}: {news}")


def _rebuilt(team, what):
    field = {"torch": "nightly", "package": "package"}.get(what)
    return team.world.with_build(**{field: team.next_number()}) if field else team.world


def _variant(file, position):
    return "" if position is None else pick(file.variants, position)


def _names(tests):
    return ", ".join(f"{test.cls}::{test.name}" for test in tests) or "no test"
