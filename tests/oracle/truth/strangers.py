"""What an edit may do on the families that nobody has run yet: other machines, other releases."""

from dataclasses import replace

from tests.oracle.truth.runs import Violation
from tests.oracle.world import ARCHS, PYTHONS, RELEASES, Key

_ALL_RELEASES = ("2.11", *RELEASES, "2.99")


def check_strangers(edit):
    for place in edit.changes:
        if not (place.nights and edit.is_plain(place)) or edit.follows_a_rename(place):
            continue
        _check_later_releases(edit, place)
        if place.then.hides and not place.now.hides and place.state == "passing":
            _check_what_the_entry_names(edit, place)
            _check_other_device(edit, place)
        if edit.command == "prune":
            _check_nothing_is_listed(edit, place)


def check_placeholders(edit):
    """Only people write `{device}`, and one test's line keeps it when it follows a rename."""
    old, new = (_selectors_with_device(table) for table in (edit.before, edit.after))
    if new and not old:
        raise Violation(f"`{edit.command}` writes a line for every device", new)
    is_for_one_test = any("*" not in selector for selector in old)
    if is_for_one_test and not new and edit.command != "prune":
        raise Violation(f"`{edit.command}` leaves no line for the other devices", old)


def _selectors_with_device(table):
    selectors = []
    for entry in table.entries:
        selectors += (selector for selector in entry.values("tests") if "{" in selector)
    return selectors


def _hides(edit, table, family, key):
    return edit.listing(table, family, key).hides


def _check_later_releases(edit, place):
    """The next release is taken to behave like the last one, where it did so before the edit."""
    releases = {family.release for family in edit.families}
    if place.family.release != max(releases) or (len(releases) > 2 and not place.now.hides):
        return
    future = place.family._replace(release="2.99")
    then, now = (edit.listing(table, future, place.key) for table in (edit.before, edit.after))
    if then == place.then and now.hides != place.now.hides:
        how = "lists" if place.now.hides else "unlists"
        raise Violation(f"`{edit.command}` {how} a test for one release only", place)


def _check_what_the_entry_names(edit, place):
    """Somebody has seen the test fail on whatever its entry names, so a fix must be seen there."""
    [entry] = edit.lines_naming(edit.before, place.family, place.key)
    when = entry.fields.get("when", {})
    strangers = []
    for fact, values in (("arch", ARCHS[place.family.platform]), ("python", PYTHONS)):
        unseen = set(values) - {getattr(family, fact) for family in edit.families}
        named = unseen.intersection(when.get(fact, ()) if isinstance(when.get(fact), list) else ())
        strangers += [place.family._replace(**{fact: value}) for value in named]
    is_still_needed = False
    for other in edit.families:
        is_its_line = entry in edit.winners(edit.before, place._replace(family=other))
        is_still_needed |= is_its_line and _hides(edit, edit.after, other, place.key)
    if is_still_needed and edit.turns_only_on("arch", entry):
        strangers.append(place.family._replace(arch="another"))
    oldest = min(family.release for family in edit.families)
    if "torch" in when:
        strangers += [place.family._replace(release=r) for r in _ALL_RELEASES if r < oldest]
    for stranger in strangers:
        was_listed = _hides(edit, edit.before, stranger, place.key)
        if was_listed and not _hides(edit, edit.after, stranger, place.key):
            detail = f"{place.key} on {stranger}"
            raise Violation(f"`{edit.command}` unlists a test where its entry names it", detail)


def _check_other_device(edit, place):
    """A line with `{device}` stands for each device's test."""
    [entry] = edit.lines_naming(edit.before, place.family, place.key)
    test, device = edit.tests[place.key], place.family.platform
    if not any("{device}" in selector for selector in entry.values("tests")):
        return
    twin = replace(
        test, cls=test.cls.replace(device.upper(), "XPU"), name=test.name.replace(device, "xpu")
    )
    key = Key(f"{place.key.file}::{twin.cls}::{twin.name}")
    where = edit.runs[0].world.suite, place.family._replace(platform="xpu"), key, twin
    if edit.before.listing(*where).hides and not edit.after.listing(*where).hides:
        raise Violation(f"`{edit.command}` unlists the test of another device", place)


def _check_nothing_is_listed(edit, place):
    for arch in ARCHS[place.family.platform]:
        for release in _ALL_RELEASES:
            for python in PYTHONS:
                stranger = place.family._replace(arch=arch, release=release, python=python)
                was_listed = _hides(edit, edit.before, stranger, place.key)
                if _hides(edit, edit.after, stranger, place.key) and not was_listed:
                    raise Violation("`prune` lists a test", f"{place.key} on {stranger}")
