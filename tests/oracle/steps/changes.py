"""Steps that change the world, the machine or the table, with no command of torchgate."""

import os
from dataclasses import replace

from tests.oracle.steps import pick
from tests.oracle.workplace import remove
from tests.oracle.world import ARCHS, PYTHONS, RELEASES, Deed, Fault, Test

RENAMES = ("test", "class", "part", "device", "file")
"""A `part` of a class moves to a new one, and a class for each `device` replaces a plain one."""


def change_tests(
    team, file=0, test=0, group="number", deed="fails", error="numbers", where="", cause="source"
):
    """Change what a test does, and with it all tests that have the same `group` attribute."""
    file = pick(team.world.files, file)
    if not file.tests:
        return
    chosen, only_on = pick(file.tests, test), _place(team, file, where)
    changed, neighbour = [], None
    for other in file.tests:
        if other is chosen or _group_of(other, group) == _group_of(chosen, group):
            news = {"deed": Deed(deed), "error": error, "only_on": only_on}
            changed.append(replace(other, neighbour=neighbour, **news))
        neighbour = other.number
    news = f"{_names(changed)} now {deed} ({error}) {only_on}"
    _change_file(team, file, file.with_tests(changed), cause, news)


def change_operators(team, ops="", dtypes="", checks="", files="", deed="fails", error="numbers"):
    """Change each test with one of these operators, dtypes and so on. An empty list allows all."""
    for position, file in enumerate(team.world.files):
        changed = []
        for test in file.tests:
            own = (test.op, test.dtype, _group_of(test, "check"), str(position))
            pairs = zip(own, (ops, dtypes, checks, files), strict=True)
            if test.dtype and all(not names or name in names.split() for name, names in pairs):
                changed.append(replace(test, deed=Deed(deed), error=error, only_on=""))
        if changed:
            news = f"{_names(changed)} now {deed} ({error})"
            _change_file(team, file, file.with_tests(changed), "source", news)


def change_file(team, file=0, fault="exits at import", where="", cause="source"):
    file = pick(team.world.files, file)
    if Fault(fault) is Fault.FLAKES_AT_IMPORT and where == "last":
        where = "first"  # That is where its first import is.
    changed = replace(file, fault=Fault(fault), only_on=_place(team, file, where))
    _change_file(team, file, changed, cause, f"the file now {fault} {changed.only_on}")


def slow_down(team, file=0):
    """Other workers then join the file, and are still busy with it while another is retried."""
    file = pick(team.world.files, file)
    _change_file(team, file, replace(file, seconds=15), "source", "each test now takes 15 s")


def lose_tests(team, file=0, number=1, by_skipping=False, where="", cause="source"):
    """The last tests that still run are deleted, or start to skip."""
    file = pick(team.world.files, file)
    lost = [test for test in file.tests if test.deed is not Deed.SKIPS][-number:]
    if by_skipping:
        only_on = _place(team, file, where)
        changed = file.with_tests(replace(test, deed=Deed.SKIPS, only_on=only_on) for test in lost)
        news = f"{_names(lost)} now skips {only_on}"
    else:
        changed = replace(file, tests=tuple(test for test in file.tests if test not in lost))
        news = f"{_names(lost)} is deleted"
    _change_file(team, file, changed, cause, news)


def add_tests(team, file=0, number=1, deed="passes", error="numbers"):
    """A new test has the class, the operator and the dtype of the file's last test."""
    file, new = pick(team.world.files, file), []
    like = file.tests[-1] if file.tests else Test(0, "TestNew", "")
    for _ in range(number):
        serial = team.next_number()
        name = _name_for(team, f"new{serial}", like.op, like.dtype)
        new.append(Test(serial, like.cls, name, like.op, like.dtype, Deed(deed), error))
    changed = replace(file, tests=(*file.tests, *new))
    _change_file(team, file, changed, "source", f"{_names(new)} is new, and {deed}")


def toggle_operator(team, cause="package"):
    """The backend drops `erf` from its list of operators, or gains it. No test's source changes."""
    file = team.world.files[0]
    others = tuple(test for test in file.tests if test.op != "erf")
    if not any(test.op for test in others):
        return
    if len(others) < len(file.tests):
        tests, news = others, "the tests of erf are gone"
    else:
        serial = team.next_number()
        name = _name_for(team, f"new{serial}", "erf", "float64")
        new = Test(serial, others[-1].cls, name, "erf", "float64", Deed.FAILS)
        tests, news = (*others, new), f"{_names([new])} is new, and fails"
    _change_file(team, file, replace(file, tests=tests), cause, news)


def rename(team, file=0, test=0, what="test"):
    file, serial = pick(team.world.files, file), team.next_number()
    if what == "file" and file.variants == ("",):  # A file's name decides whether it has variants.
        changed = replace(file, name=file.name.replace(".py", f"_{serial}.py"))
        _change_file(team, file, changed, "source", f"the file is renamed to {changed.name}")
    elif file.tests:
        old = pick(file.tests, test)
        new = _renamed(team, file, old, what, serial)
        news = f"{old.name if what == 'test' else old.cls} is renamed, to give {_names(new)}"
        _change_file(team, file, file.with_tests(new), "source", news)


def _renamed(team, file, old, what, serial):
    if what == "test":
        return [replace(old, name=old.name.replace("test_", f"test_v{serial}_", 1))]
    members = [test for test in file.tests if test.cls == old.cls]
    device = team.world.family.platform
    if what == "device" and not old.cls.endswith(device.upper()):  # It is made device-generic.
        cls = f"{old.cls}{device.upper()}"
        return [replace(test, cls=cls, name=f"{test.name}_{device}") for test in members]
    moved = members[members.index(old) :][:2] if what == "part" else members
    return [replace(test, cls=old.cls.replace("Test", f"TestV{serial}", 1)) for test in moved]


def delete(team, file=0, test=0, what="class"):
    file = pick(team.world.files, file)
    if what == "file" and len(team.world.files) > 1:
        team.world = team.world.with_file(file.name, None)
        team.tell(f"{file.name} is deleted")
    elif file.tests:
        cls = pick(file.tests, test).cls
        changed = replace(file, tests=tuple(other for other in file.tests if other.cls != cls))
        _change_file(team, file, changed, "source", f"{cls} is deleted")


def repair(team, cause="source"):
    """Every test passes, and every file works. Tests that were deleted stay deleted."""
    for file in team.world.files:
        healthy = [replace(test, deed=Deed.PASSES) for test in file.tests]
        changed = replace(file, fault=Fault.NONE).with_tests(healthy)
        if changed != file:
            _change_file(team, file, changed, cause, "everything works again")


def work_on_failure(team, failure=0, how="passes", error="numbers", group="number", where=""):
    """Someone edits a test that goes wrong. `how` is its new deed, or what is renamed."""
    failures = team.world.troubled_tests
    if failures and how in RENAMES:
        rename(team, *pick(failures, failure), what=how)
    elif failures:
        change_tests(team, *pick(failures, failure), group, how, error, where)


def change_build(team, what="torch", to=1):
    """`to` says how many places further the new release, Python or arch is in its list."""
    world, family = team.world, team.world.family
    choices = {"release": RELEASES, "python": PYTHONS, "arch": ARCHS[family.platform]}.get(what)
    if choices:
        value = pick(choices, choices.index(getattr(family, what)) + to)
        family = family._replace(**{what: value})
        team.other_releases[world.family.release] = world
        team.world = replace(team.other_releases.get(family.release, world), family=family)
    else:
        team.world = _rebuilt(team, what)
    team.tell(f"the tests now run on {family}, build {team.world.nightly}.{team.world.package}")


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


def _change_file(team, file, changed, cause, news):
    """Nothing changes by itself: the file's source, torch or a package has changed with it."""
    if cause == "source":
        changed = replace(changed, edits=team.next_number())
    team.world = _rebuilt(team, cause).with_file(file.name, changed)
    team.tell(f"after a change of the {cause}, in {file.name}: {news}")


def _rebuilt(team, what):
    field = {"torch": "nightly", "package": "package"}.get(what)
    return replace(team.world, **{field: team.next_number()}) if field else team.world


def _group_of(test, group):
    """A test with no operator or dtype is in a group of its own."""
    if group == "check":
        return test.name.split("_")[1]
    return getattr(test, group) or test.number


def _place(team, file, where):
    """This machine's `arch` or `python`, the file's `first` or `last` variant, or everywhere."""
    places = {"first": file.variants[0], "last": file.variants[-1], **team.world.family._asdict()}
    return places.get(where, "")


def _name_for(team, check, op, dtype):
    parameters = f"_{op.replace('.', '_')}_{team.world.family.platform}_{dtype}" if op else ""
    return f"test_{check}{parameters}"


def _names(tests):
    names = [f"{test.cls}::{test.name}" for test in tests] or ["no test"]
    return ", ".join(names) if len(names) < 7 else f"{names[0]} and {len(names) - 1} more"
