"""What `add` must list, what it must not, and how precisely."""

from dataclasses import replace

from tests.oracle.errors import ERRORS, spelt_out
from tests.oracle.truth.brevity import check_brevity
from tests.oracle.truth.edits import check_lines_follow
from tests.oracle.truth.runs import Outcome, Violation
from tests.oracle.truth.statuses import (
    FINDINGS,
    RED,
    causes_of,
    fails_at_import,
    is_at_import,
    status_of,
    statuses_of,
    unstable_files,
)
from tests.oracle.truth.table import Listing, Table
from tests.oracle.truth.timelines import has_gone_wrong, marks_of, state_of, telling

_ALL_CAUSES = sorted({cause for causes in ERRORS.values() for cause in causes})
_NOT_BY_ADD = ("by hand", "Fixed, unlike")
"""The reasons of the entries that get their conditions from another."""
_ADMISSIONS = ("list by hand", "cannot settle an XPASS")


def check_addition(edit, keyword):
    check_what_is_owed(edit, keyword)
    for place in edit.changes:
        if place.nights and not edit.follows_a_rename(place):
            _check_is_called_for(edit, place)
            _check_what_is_listed(edit, place, keyword)
            _check_errors(edit, place)
            _check_backend(edit, place)
    for entry in edit.after.entries:
        if entry not in edit.before.entries and not entry.fields["reason"].startswith(_NOT_BY_ADD):
            _check_condition(edit, entry)
    if len(edit.runs) == 1 and not keyword:
        [run] = edit.runs
        check_brevity(edit, run)
        if run.earlier:
            check_lines_follow(edit, run.earlier, run)
            _check_earlier_release(edit, run)


def check_what_is_owed(edit, keyword=""):
    for place in edit.places:
        if place.nights and keyword in place.key.id.lower():
            _check_is_settled(edit, place, is_asked_for=bool(keyword))


def _check_is_settled(edit, place, is_asked_for):
    key, last = place.key, place.nights[-1]
    if last is not edit.latest[place.family]:
        return  # The test may be gone, or be skipped by now.
    status = status_of(last, edit.before, key)
    is_listed_xpass = status == "xpass" and place.then.expect == "fail"
    # No line that `add` could write wins over one that calls a whole file flaky, and none suits
    # a file whose import fails on some nights only.
    is_flaky_import = place.state == "flaky" and fails_at_import(last, key.file)
    is_flaky_file = key.is_file and (place.then.expect == "flaky" or is_flaky_import)
    is_plain = edit.is_plain(place) and not is_flaky_file
    if is_listed_xpass and is_plain and _is_fixed_by_its_release(edit, place) and place.now.hides:
        raise Violation("`add` keeps a line that a new release has fixed", place)
    if status in RED and status_of(last, edit.after, key) in RED:
        if is_plain and not (is_listed_xpass or edit.follows_a_rename(place)):
            raise Violation(f"`add` leaves a red result that is {place.state}", place)
        if not any(admission in edit.output for admission in _ADMISSIONS):
            raise Violation("`add` leaves a red result, and does not say so", place)
    is_left = status == status_of(last, edit.after, key) == "recovered"
    # Lines that follow a rename may leave too few recovered results to fail the file.
    if is_left and place.state == "flaky" and _is_enough(edit.after, place, is_asked_for):
        raise Violation("`add` does not list a flake that it has evidence of", place)
    is_unlisted_flake = place.state == "flaky" and not (place.now.expect or key.is_file)
    if is_unlisted_flake and is_plain and _is_enough(edit.after, place, is_asked_for=False):
        raise Violation("`add` does not list a flake that passed on its latest night", place)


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


def _is_enough(table, place, is_asked_for):
    """Whether there is evidence enough to list a flake."""
    wrong = [run for run in place.nights if status_of(run, table, place.key) in FINDINGS]
    for run in wrong:
        statuses = statuses_of(run, table)
        recovered = [key for key, status in statuses.items() if status == "recovered"]
        is_unstable = place.key.file in unstable_files(run, recovered)
        if run.settings.strict or is_unstable or statuses[place.key] in RED:
            return True
    return is_asked_for or len(wrong) > 1


def _check_is_called_for(edit, place):
    """What the table expects of a listed test changes only if some run has a finding for it."""
    outcomes = {attempt.outcome for attempt in place.nights[-1].ran(place.key)}
    needs_no_line = outcomes == {Outcome.EXPECTED_FAILURE} and not place.now.expect
    if place.then.expect in (None, place.now.expect) or needs_no_line:
        return
    for run in edit.runs:
        for key, status in statuses_of(run, edit.before).items():
            if key.id in (place.key.id, place.key.file) and status in FINDINGS:
                return
    raise Violation("`add` changes the line of a test that did as expected", place)


def check_against_history(edit, history):
    [run] = edit.runs
    nights = [night for night in history if night.family == run.family]
    is_one_series = len(nights) == len(history) and all(night.has_everything for night in nights)
    for place in edit.changes:
        has_one_name = all(place.key in night.cases for night in nights)
        if place.nights and is_one_series and has_one_name and not place.then.expect:
            state = state_of(marks_of(place.key, run.family, nights))
            if (state == "flaky") != (place.now.expect == "flaky") and state != "passing":
                what = f"a test that is {state} as {place.now.expect}"
                raise Violation(f"`add --history` lists {what}", place)


def _check_what_is_listed(edit, place, keyword):
    """A new entry says what `history show` would say of the test."""
    if not place.now.hides or place.now.expect == place.then.expect:
        return
    attempts = [attempt for run in place.nights for attempt in telling(run, place.key)]
    if place.now.expect == "skip" and not any(attempt.has_died for attempt in attempts):
        raise Violation("`add` skips a test that never crashed or hung", place)
    is_left_to_pytorch = all(attempt.outcome is Outcome.EXPECTED_FAILURE for attempt in attempts)
    if keyword not in place.key.id.lower() and not is_left_to_pytorch:
        raise Violation("`add` lists a test that -k does not select", place)
    if place.now.expect not in _fitting_expectations(edit, place):
        raise Violation(f"`add` lists a test that is {place.state} as {place.now.expect}", place)
    same_test = [other for other in edit.places if other.key == place.key and other.nights]
    is_enough = any(_is_enough(edit.before, other, bool(keyword)) for other in same_test)
    if place.state == "flaky" and not is_enough:
        raise Violation("`add` lists a single flake", place)


def _fitting_expectations(edit, place):
    last = place.nights[-1]
    differs_when_warm = len({attempt.has_passed for attempt in last.ran(place.key)}) > 1
    if place.state == "flaky" or (last.settings.strict and differs_when_warm):
        return ("flaky",)
    if place.state == "passing":
        # It has failed only when warm. That fails a strict run, and a file may have passed so too.
        has_failed = any(has_gone_wrong(place.key, run) for run in place.nights)
        return ("flaky",) if (last.settings.strict or place.key.is_file) and has_failed else ()
    if not edit.is_plain(place) or (
        place.key.is_file and not is_at_import(last.ran(place.key)[-1])
    ):
        return "fail", "skip", "flaky"
    if any(attempt.has_died for attempt in telling(last, place.key)):
        return ("skip",)
    return "fail", "skip"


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
    if not seen:
        return  # PyTorch expects it to fail, and so an entry for its operator may cover it.
    old_errors = set()
    for entry in edit.lines_naming(edit.before, place.family, place.key):
        if entry.fields.get("expect") in ("fail", "flaky"):
            old_errors.update(entry.values("error") or [""])
    allowed_before = Listing("fail", frozenset(old_errors))
    for cause in _ALL_CAUSES:
        message = spelt_out(cause, op, "another night")
        if place.now.names(message) and not (cause in seen or allowed_before.names(message)):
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
    lacks_files = all(run.scope.include or run.scope.exclude for run in edit.runs)
    if is_new and lacks_files and not entry.values("tests"):
        raise Violation("`add` writes an entry for files that no run had", entry.fields)
    if not is_new or any(old.fields.get("when") == when for old in edit.before.entries):
        return  # The condition is not this command's work.
    for fact in when.keys() - {"platform", "backend"}:
        shorter = {name: value for name, value in when.items() if name != fact}
        widened = replace(entry, fields=entry.fields | {"when": shorter})
        old, new = Table([entry]), Table([widened])
        places = ((family, key) for family in edit.families for key in edit.tests)
        if all(edit.listing(old, *place) == edit.listing(new, *place) for place in places):
            raise Violation(f"`add` names `{fact}` in a condition that needs none", entry.fields)
