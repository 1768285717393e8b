"""What `prune` must remove, and what it must leave."""

from tests.oracle.truth.runs import Outcome, Violation
from tests.oracle.truth.table import on_device
from tests.oracle.truth.timelines import has_gone_wrong, passes_in_a_row, telling
from tests.oracle.world import Key

_PASSES, _PASSES_OF_A_FLAKE = 3, 30


def check_removal(edit, min_passes, skip_to_fail):
    for place in edit.places:
        if place.now.hides and not place.then.hides:
            raise Violation("`prune` lists a test", place)
        if not (place.then.hides and place.nights):
            continue
        is_flaky = "flaky" in (place.then.expect, place.state)
        needed = min_passes or (_PASSES_OF_A_FLAKE if is_flaky else _PASSES)
        passes = _passes_since_failure(place)
        if passes >= needed and edit.is_plain(place) and _is_owed(edit, place):
            _check_is_gone(edit, place)
        is_fixed = passes and passes + _passes_on_other_releases(edit, place) >= needed
        if not is_fixed and not place.now.hides and not _is_left_to_pytorch(edit, place):
            raise Violation(f"`prune` unlists a test that is {place.state}, and not fixed", place)
        if place.then.expect == "skip" and not place.now.hides:
            _check_lifted_skip(edit, place)
        if place.then.expect == "skip" and place.now.expect == "fail" and edit.is_plain(place):
            _check_skip_to_fail(place, skip_to_fail)
        elif skip_to_fail and place.now.expect == "skip" and _fails_cleanly(edit, place, needed):
            raise Violation("`prune --skip-to-fail` keeps a skip that fails cleanly", place)


def check_keyword(edit, keyword):
    for place in edit.changes:
        entries = edit.lines_naming(edit.before, place.family, place.key)
        is_named_exactly = all(place.key.id in entry.values("tests") for entry in entries)
        if is_named_exactly and not place.key.is_file and keyword not in place.key.id.lower():
            raise Violation("`prune` changes a line that -k does not select", place)


def _check_lifted_skip(edit, place):
    """A skip may protect its file. And a probe of a whole line leaves no need for an exception."""
    last = place.nights[-1]
    if has_gone_wrong(Key(place.key.file), last) and edit.is_plain(place):
        raise Violation("`prune` lifts a skip although its file goes wrong", place)
    [entry, *others] = edit.lines_naming(edit.before, place.family, place.key)
    is_simple = entry.fields.keys() == {"reason", "expect", "tests"} and not others
    is_simple &= not (_reaches_other_suites(entry) or _has_placeholder(entry))
    is_probed = edit.runs == [last] and last.is_probe and last.table.entries == edit.before.entries
    has_trouble = any(has_gone_wrong(Key(file.name), last) for file in last.world.files)
    is_exception = place.now.expect == "pass" and not _has_surprised_pytorch(edit, place.key)
    if is_exception and is_simple and is_probed and len(edit.families) == 1 and not has_trouble:
        raise Violation("`prune` keeps a line that was probed whole, and adds exceptions", place)


def _check_is_gone(edit, place):
    [entry] = edit.winners(edit.before, place)
    names = [on_device(selector, place.family.platform) for selector in entry.values("tests")]
    if place.key.id not in names and not _can_break_up(edit, place, entry):
        return
    if not _can_narrow(edit, place, entry):
        return
    if place.now.hides:
        raise Violation("`prune` keeps a test that is fixed", place)
    is_for_all = entry.fields.get("when", {}).keys() <= {"platform"} and not place.key.variant
    if is_for_all and len(edit.families) == 1 and not _has_placeholder(entry):
        elsewhere = place.family._replace(arch="another")
        if edit.listing(edit.after, elsewhere, place.key).hides:
            raise Violation("`prune` leaves a line that no family needs", place)


def _can_break_up(edit, place, entry):
    """A wide line needs the word of each family on all of its tests, or exceptions from it."""
    if _has_placeholder(entry) or _has_surprised_pytorch(edit, place.key):
        return False
    for other in edit.places:
        lines = edit.lines_naming(edit.before, other.family, other.key)
        if entry in lines and (len(lines) > 1 or _passes_only_by_itself(other)):
            return False
    if edit.families != edit.latest.keys():
        return False
    if len(edit.families) == 1:
        is_whole = edit.latest[place.family].has_everything
    else:
        tried = {frozenset(filter(run.results.get, run.cases)) for run in edit.runs}
        has_same_tests = len(tried) == len({frozenset(run.cases) for run in edit.runs}) == 1
        if not (is_whole := has_same_tests and all(run.has_everything for run in edit.runs)):
            return False
    if is_whole and not _reaches_other_suites(entry):
        return True
    # The line has to stay. An exception from it is for tests that are fixed wherever it applies.
    has_failed = any(has_gone_wrong(place.key, run) for run in edit.runs)
    is_fixed_everywhere = not (has_failed or place.key.variant or "when" in entry.fields)
    return is_fixed_everywhere and "probe all of it" not in edit.output


def _passes_only_by_itself(place):
    """It went wrong in the latest gate, and passed in a probe or after a cold start."""
    gates = [run for run in place.nights if not run.is_probe]
    has_failed = gates and has_gone_wrong(place.key, gates[-1])
    if not has_failed:
        return False
    return place.state == "passing" or not has_gone_wrong(place.key, place.nights[-1])


def _can_narrow(edit, place, entry):
    """An entry has one `when` and one `unless`. They can always tell one place from one other."""
    variants = {key.variant for key in edit.tests if key.id == place.key.id}
    has_condition = "unless" in entry.fields or entry.fields.get("when", {}).keys() - {"platform"}
    has_condition = has_condition or _has_placeholder(entry)
    places = len(edit.families) * len(variants)
    turns_on_one_fact = any(edit.turns_only_on(fact, entry) for fact in ("arch", "python", "torch"))
    if len(variants) == 1 and turns_on_one_fact and not _has_placeholder(entry):
        return True
    if places == 1 or (places == 2 and not has_condition):
        is_simple = "unless" not in entry.fields and not _has_surprised_pytorch(edit, place.key)
        return is_simple or "narrow it yourself" not in edit.output
    same_test = [other for other in edit.places if other.key.id == place.key.id]
    is_fixed_everywhere = len(same_test) == places and all(
        other.nights and not any(has_gone_wrong(other.key, run) for run in other.nights)
        for other in same_test
    )
    return is_fixed_everywhere and "narrow it yourself" not in edit.output


def _reaches_other_suites(entry):
    return any(selector.startswith("*") for selector in entry.values("tests"))


def _has_placeholder(entry):
    return any("{" in selector for selector in entry.values("tests"))


def _has_surprised_pytorch(edit, key):
    outcomes = {attempt.outcome for run in edit.runs for attempt in run.ran(key)}
    return Outcome.UNEXPECTED_SUCCESS in outcomes


def _passes_on_other_releases(edit, place):
    passes = 0
    for family in edit.families - {place.family}:
        if family._replace(release=place.family.release) == place.family:
            runs = edit.runs if family in edit.latest else edit.earlier_nights_of(family)
            passes += passes_in_a_row(place.key, family, runs)
    return passes


def _passes_since_failure(place):
    """A probe runs a test apart from its neighbours, so it never overrules a gate."""
    gates = [run for run in place.nights if not run.is_probe]
    fails_in_a_gate = gates and any(attempt.has_failed for attempt in telling(gates[-1], place.key))
    if fails_in_a_gate and place.then.expect != "skip":
        return 0
    return passes_in_a_row(place.key, place.family, place.nights)


def _is_owed(edit, place):
    """A skip may be all that keeps a test from harming its file, and a file is skipped whole."""
    file = Key(place.key.file)
    if place.then.expect == "skip" and edit.listing(edit.before, place.family, file).hides:
        return False
    if place.then.expect == "skip" and any(has_gone_wrong(file, run) for run in place.nights):
        return False
    gates = [run for run in edit.runs if run.family == place.family and not run.is_probe]
    with_the_file = [run for run in gates if run.scope.has_file(file.id)]
    if any(has_gone_wrong(place.key, run) for run in with_the_file[-1:]):
        return False  # Only a probe has seen it pass.
    return place.nights[-1] is edit.latest[place.family]


def _is_left_to_pytorch(edit, place):
    runs = [run for run in edit.runs if run.family == place.family and run.results.get(place.key)]
    latest = max(runs, key=lambda run: run.day)
    outcomes = {attempt.outcome for attempt in latest.results[place.key]}
    return outcomes <= {Outcome.SKIPPED, Outcome.EXPECTED_FAILURE}


def _fails_cleanly(edit, place, needed):
    """Always in one way, on the only family, and under a skip that names just this test."""
    attempts = [attempt for run in place.nights for attempt in telling(run, place.key)]
    kinds = {(attempt.outcome, attempt.causes) for attempt in attempts}
    [entry, *others] = edit.winners(edit.before, place)
    is_plain = place.key.id in entry.values("tests") and not (others or place.key.variant)
    is_plain = is_plain and entry.fields.get("when", {}).keys() <= {"platform"}
    is_steady = len(kinds) == 1 and kinds.pop()[0] is Outcome.FAILED and len(attempts) >= needed
    is_alone = len(edit.families) == 1 and not place.key.is_file
    return is_plain and is_steady and is_alone and _is_owed(edit, place)


def _check_skip_to_fail(place, is_asked_for):
    attempts = telling(place.nights[-1], place.key)
    if not is_asked_for or any(attempt.outcome is not Outcome.FAILED for attempt in attempts):
        raise Violation("`prune` turns a skip into `fail` without a clean failure", place)
