"""What `add` must list, what it must not, and how precisely."""

from dataclasses import replace

from tests.oracle.errors import ERRORS, spelt_out
from tests.oracle.truth.edits import check_lines_follow, renamed_tests
from tests.oracle.truth.runs import Outcome, Scope, Violation
from tests.oracle.truth.statuses import (
    FINDINGS,
    RED,
    causes_of,
    is_at_import,
    status_of,
    statuses_of,
    unstable_files,
)
from tests.oracle.truth.table import Table
from tests.oracle.truth.timelines import has_gone_wrong, telling
from tests.oracle.world import Key

_ALL_CAUSES = sorted({cause for causes in ERRORS.values() for cause in causes})


def check_addition(edit, keyword):
    for place in edit.places:
        if place.nights and keyword in place.key.id.lower():
            _check_what_is_owed(edit, place, is_asked_for=bool(keyword))
    for place in edit.changes:
        if place.nights and not edit.follows_a_rename(place):
            _check_what_is_listed(edit, place, keyword)
            _check_errors(edit, place)
            _check_later_releases(edit, place)
            _check_backend(edit, place)
    for entry in edit.after.entries:
        if entry not in edit.before.entries and entry.fields["reason"] != "by hand":
            _check_condition(edit, entry)
    if len(edit.runs) == 1 and not keyword:
        [run] = edit.runs
        _check_brevity(edit, run)
        if run.earlier:
            check_lines_follow(edit, run.earlier, run)
            _check_earlier_release(edit, run)


def _check_what_is_owed(edit, place, is_asked_for):
    key, last = place.key, place.nights[-1]
    if last is not edit.latest[place.family]:
        return  # The test may be gone, or be skipped by now.
    status = status_of(last, edit.before, key)
    is_listed_xpass = status == "xpass" and place.then.expect == "fail"
    if is_listed_xpass and _is_fixed_by_its_release(edit, place) and place.now.hides:
        raise Violation("`add` keeps a line that a new release has fixed", place)
    # A line that has followed a renamed test may make it the XPASS of a listed test too.
    is_listed_xpass |= status == "xpass" and place.now.hides and edit.follows_a_rename(place)
    if status in RED and not is_listed_xpass and status_of(last, edit.after, key) in RED:
        raise Violation(f"`add` leaves a red result that is {place.state}", place)
    is_left = status == status_of(last, edit.after, key) == "recovered"
    if is_left and place.state == "flaky" and _is_enough_for_a_flake(edit, place, is_asked_for):
        raise Violation("`add` does not list a flake that it has evidence of", place)


def _is_fixed_by_its_release(edit, place):
    last, winners = place.nights[-1], edit.winners(edit.before, place)
    old = last.earlier
    if not old or edit.families != {old.family, place.family} or len(edit.runs) > 1:
        return False
    is_upgrade = old.family != place.family == old.family._replace(release=place.family.release)
    is_plain = all(
        place.key.id in entry.values("tests") and "unless" not in entry.fields for entry in winners
    )
    has_failed = old.ran(place.key) and all(attempt.has_failed for attempt in old.ran(place.key))
    has_passed = all(attempt.outcome is Outcome.PASSED for attempt in last.ran(place.key))
    return is_upgrade and is_plain and has_failed and has_passed and not place.key.is_file


def _is_enough_for_a_flake(edit, place, is_asked_for):
    wrong = [run for run in place.nights if status_of(run, edit.before, place.key) in FINDINGS]
    for run in wrong:
        statuses = statuses_of(run, edit.before)
        recovered = [key for key, status in statuses.items() if status == "recovered"]
        is_unstable = place.key.file in unstable_files(run, recovered)
        if run.settings.strict or is_unstable or statuses[place.key] in RED:
            return True
    return is_asked_for or len(wrong) > 1


def _check_what_is_listed(edit, place, keyword):
    """A new entry says what `history show` would say of the test."""
    if not place.now.hides or place.now.expect == place.then.expect:
        return
    attempts = [attempt for run in place.nights for attempt in telling(run, place.key)]
    if place.now.expect == "skip" and not any(attempt.has_died for attempt in attempts):
        raise Violation("`add` skips a test that never crashed or hung", place)
    if keyword not in place.key.id.lower():
        raise Violation("`add` lists a test that -k does not select", place)
    crashes_at_exit = place.key.is_file and not any(map(is_at_import, attempts))
    right = {"failing": ("fail", "skip", *["flaky"] * crashes_at_exit), "flaky": ("flaky",)}
    if place.now.expect not in right.get(place.state, ()):
        raise Violation(f"`add` lists a test that is {place.state} as {place.now.expect}", place)
    if place.state == "flaky" and not _is_enough_for_a_flake(edit, place, bool(keyword)):
        raise Violation("`add` lists a single flake", place)


def _check_later_releases(edit, place):
    """What is listed on the latest known release stays listed after the next upgrade."""
    is_latest = all(family.release <= place.family.release for family in edit.families)
    future = place.family._replace(release="2.99")
    is_new = place.now.hides and not edit.listing(edit.before, future, place.key).expect
    is_new = is_new and not place.then.expect
    if is_latest and is_new and not edit.listing(edit.after, future, place.key).hides:
        raise Violation("`add` lists a test for one release only", place)


def _check_earlier_release(edit, run):
    """A run keeps what its earlier night showed, so `add` spares a release where a test passed."""
    old = run.earlier
    if old.family == run.family or old.family._replace(release=run.family.release) != run.family:
        return
    for place in edit.changes:
        then, now = (old.listing(place.key, table) for table in (edit.before, edit.after))
        has_passed = old.ran(place.key) and not has_gone_wrong(place.key, old)
        if has_passed and now.hides and not then.hides and not place.key.is_file:
            raise Violation("`add` hides a test that passed on the earlier release", place)


def _check_backend(edit, place):
    """A failure under one backend says nothing of a backend that has never run."""
    if place.key.variant:
        other = place.key._replace(variant="dist-ucc-init-file")
        where = edit.runs[0].world.suite, place.family, other, edit.tests[place.key]
        if edit.after.listing(*where).hides and not edit.before.listing(*where).hides:
            raise Violation("`add` lists a test for every backend", place)


def _check_errors(edit, place):
    """The `error` allows the test's failure with other numbers, and no other failure."""
    if place.now.expect not in ("fail", "flaky"):
        return
    test = edit.tests[place.key]
    op = test.op if test else ""
    seen = set()
    for run in edit.runs:
        for key in run.results:
            seen |= causes_of(run.ran(key)) if key.id == place.key.id else set()
    for cause in _ALL_CAUSES:
        message = spelt_out(cause, op, "another night")
        if place.now.names(message) and not (cause in seen or place.then.names(message)):
            raise Violation(
                "`add` writes an `error` that allows another failure", f"{place}: {cause}"
            )
    last = place.nights[-1]
    if status_of(last, edit.after, place.key) in ("xfail", "flaky"):
        for cause in causes_of(last.ran(place.key)[-1:]):
            if not place.now.names(spelt_out(cause, op, "another night")):
                raise Violation("`add` writes an `error` that the next night fails", place)


def _check_condition(edit, entry):
    """A new entry names its platform, and no fact that it could do without."""
    when = entry.fields.get("when", {})
    is_new = all(entry.fields["reason"] != old.fields["reason"] for old in edit.before.entries)
    if is_new and "platform" not in when | entry.file_fields.get("when", {}):
        raise Violation("`add` writes an entry for every platform", entry.fields)
    if any(old.fields.get("when") == when for old in edit.before.entries):
        return  # The condition is not this command's work.
    for fact in when.keys() - {"platform", "backend"}:
        shorter = {name: value for name, value in when.items() if name != fact}
        widened = replace(entry, fields=entry.fields | {"when": shorter})
        old, new = Table([entry]), Table([widened])
        places = ((family, key) for family in edit.families for key in edit.tests)
        if all(edit.listing(old, *place) == edit.listing(new, *place) for place in places):
            raise Violation(f"`add` names `{fact}` in a condition that needs none", entry.fields)


def _check_brevity(edit, run):
    """If just the tests of one operator or dtype have broken in one way, it names none of them."""
    if run.scope != Scope() or run.flaw or len(edit.families) > 1:
        return
    groups, broken = {}, {}
    for key, test in run.cases.items():
        for name in (test.op, test.dtype) if test.op else ():
            groups.setdefault(name, set()).add(key)
        ran = run.ran(key)
        is_steady = ran and all(attempt.outcome is Outcome.FAILED for attempt in ran)
        if is_steady and not run.listing(key, edit.before).expect:
            broken.setdefault(ran[-1].causes, set()).add(key)
    for name, keys in groups.items():
        if len(keys) > 3 and keys in broken.values() and _has_all_tests(run, edit.before):
            for entry in edit.after.entries:
                if not {key.id for key in keys}.isdisjoint(entry.values("tests")):
                    raise Violation("`add` lists by name what an operator or dtype would say", name)


def _has_all_tests(run, table):
    for file in run.files:
        if Key(file.name) not in run.diary.collected or run.skips_file(file.name, table):
            return False
    return not (run.earlier and any(renamed_tests(run.earlier, run)))
