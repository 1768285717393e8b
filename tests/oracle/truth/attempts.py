"""Every attempt is stored, none is wrongly set aside, and a red result has had its chances."""

import itertools

from tests.oracle.errors import LACKS
from tests.oracle.truth.runs import Outcome, Scope, Violation
from tests.oracle.truth.statuses import (
    RED,
    fails_at_import,
    has_backends_left,
    is_given_up,
    own_attempts,
    status_of,
    statuses_of,
    unstable_files,
)
from tests.oracle.world import Deed, Key

_SECONDS_FOR_LEAD_INS = 50


def take_in(command, run, rows):
    """Hold the stored attempts against the diary, and note in the run which of them count."""
    stored = {}
    for row in rows:
        key = Key(row["id"], row["variant"])
        if key in stored and not key.is_file:
            raise Violation(f"`{command}` gives a test two results", key)
        stored[key] = [*stored.get(key, ()), *row["attempts"]]
    run.results = {Key(file.name): own_attempts(run, file) for file in run.files}
    for key in sorted(stored.keys() | run.diary.attempts.keys()):
        if key.is_file:
            _take_in_file(command, run, key, stored.get(key, []))
            continue
        made = run.diary.attempts.get(key, [])
        if made and key not in run.cases:
            raise Violation(f"`{command}` runs a test that it was not asked for", key)
        run.results[key] = _counted(command, run, key, made, stored.get(key, []))


def _take_in_file(command, run, key, stored):
    """The workers that share a file make one attempt together, but never across its new start."""
    made, restart = run.diary.attempts.get(key, []), run.diary.restarts.get(key, 0)
    outcomes = [record.get("observed", record["outcome"]) for record in stored]
    failures = sum(outcome in ("failed", "error", "crash") for outcome in outcomes)
    if failures > len(made):
        raise Violation(f"`{command}` stores a failure that a file never had", key)
    is_stopped = run.flaw or run.is_continued
    if failures < bool(made[:restart]) + bool(made[restart:]) and not is_stopped:
        raise Violation(f"`{command}` erases a failure of a file", key)
    is_all_aside = failures and all("observed" in record for record in stored)
    if run.flaw and is_all_aside and all(attempt.workers > 1 for attempt in made):
        run.results[key] = []  # The file never came to have the device to itself.


def _counted(command, run, key, made, stored):
    unmatched, counted, aside = list(made), [], []
    for record in stored:
        outcome = Outcome(record.get("observed", record["outcome"]))
        alike = [attempt for attempt in unmatched if attempt.outcome is outcome]
        if not alike:
            raise Violation(f"`{command}` stores an attempt that was never made", key)
        attempt = max(alike, key=lambda attempt: record.get("message") in attempt.messages)
        unmatched.remove(attempt)
        (aside if "observed" in record else counted).append(attempt)
    for attempt in unmatched:
        # A launch that is stopped gets no last check of its device, so its skips prove nothing.
        if not (attempt.outcome is Outcome.SKIPPED and (run.flaw or run.is_continued)):
            raise Violation(f"`{command}` erases an attempt", f"{key}: {attempt.outcome.value}")
    for attempt in counted:
        if attempt.is_crowded and _lacked_something(attempt):
            raise Violation(f"`{command}` counts an attempt that other workers spoilt", key)
    for attempt in aside:
        if not _may_be_set_aside(run, key, attempt, aside):
            raise Violation(f"`{command}` sets aside an attempt that counts", key)
    # Only a warm attempt, or a clean failure after its predecessors, may be put before the retry
    # that it follows.
    for attempt, following in itertools.pairwise(counted):
        is_moved = made.index(attempt) > made.index(following)
        if is_moved and attempt.has_died and not attempt.is_warm:
            raise Violation(f"`{command}` stores attempts in another order", key)
    return counted


def _lacked_something(attempt):
    return any(cause in LACKS for cause in attempt.causes)


def _may_be_set_aside(run, key, attempt, aside):
    if attempt.workers > 1 and _lacked_something(attempt):
        return True
    was_stopped = run.flaw or run.is_continued or is_given_up(run, key.file)
    if attempt.workers > 1 and attempt.has_failed and was_stopped:
        return True  # The test never came to have the device to itself.
    if attempt.has_died:
        return False
    if attempt in run.diary.attempts[key][: run.diary.restarts.get(key, 0)]:
        return True
    # What is left is a result that was due to a split. A single failure may have been a flake.
    may_be_split = attempt.workers > 1 or run.is_continued
    return may_be_split and (attempt.has_passed or len(aside) > 1 or not attempt.has_failed)


def check_chances(command, run):
    """What a run that nothing has stopped owes to each test."""
    _check_workers_are_busy(command, run)
    recovered = []
    for key, status in statuses_of(run, run.table).items():
        file = run.world.file(key.file)
        if key.is_file or has_backends_left(run, file):
            continue
        if status in RED and not is_given_up(run, key.file):
            _check_confirmed(command, run, key)
        if status == "recovered" and not is_given_up(run, key.file):
            _check_recovered(command, run, key)
            recovered.append(key)
    for key in run.cases:
        file = run.world.file(key.file)
        if run.listing(key).expect == "skip":
            if run.results.get(key) and not run.is_continued:
                raise Violation(f"`{command}` runs a test that the table skips", key)
        elif not run.results.get(key):
            is_held_up = fails_at_import(run, key.file) or has_backends_left(run, file)
            if not (is_held_up or is_given_up(run, key.file)):
                raise Violation(f"`{command}` never runs a test that it owes", key)
    # A rerun adds to the night's attempts, and takes the place of none.
    for key in recovered if "--rerun" not in command else ():
        is_unstable = key.file in unstable_files(run, recovered)
        if is_unstable and run.ran(key)[0].shares_file and key not in run.diary.restarts:
            raise Violation(f"`{command}` fails a file that one worker has not tried", key)


def _check_workers_are_busy(command, run):
    """Several workers begin side by side, unless their tests are distributed."""
    firsts = {key: made[0] for key, made in run.diary.attempts.items()}
    if run.is_continued or run.scope != Scope() or run.world.suite == "distributed":
        return
    files = {key.file for key, first in firsts.items() if first.workers > 1 and not first.shard}
    if len(files) > 2 and not any(attempt.is_crowded for attempt in firsts.values()):
        raise Violation(f"`{command}` keeps all workers but one waiting", sorted(files))


def _check_confirmed(command, run, key):
    counted, retries = run.results[key], run.settings.retries
    last = run.ran(key)[-1]
    hangs = sum(attempt.outcome is Outcome.TIMEOUT for attempt in counted)
    needed = 1 + retries if retries is not None else 2 if hangs > 1 else 3
    # A rerun owes its retries to what fails in it, and a skip is no failure.
    if len(counted) < needed and not (run.is_continued and counted[-1] is not last):
        raise Violation(f"`{command}` counts a result before its retries", key)
    # One more is for a cold start, and one for the file's own order.
    allowed = 3 if retries is None else needed
    if len(counted) > allowed + last.workers - 1 + counted[0].is_warm + _extra(run, key):
        raise Violation(f"`{command}` retries a test too often", key)
    if counted[-1] is not last:
        return  # A retry that is skipped confirms nothing, and refutes nothing.
    if last.is_warm:
        raise Violation(f"`{command}` counts a result that only a warm start has shown", key)
    needs_device = run.family.platform != "cpu" or last.outcome is Outcome.TIMEOUT
    if last.has_failed and last.is_crowded and needs_device:
        raise Violation(f"`{command}` counts a failure that never had the device to itself", key)
    # A failure must have followed the nearest test, and an XPASS all of them.
    predecessors = _predecessors(run, key)[0 if last.has_passed else -1 :]
    if not (_has_followed(predecessors, counted) or (last.has_failed and _has_many_red(run, key))):
        raise Violation(f"`{command}` counts a result that was never tried in order", key)
    has_passed_alone = any(run.listing(key).status_of(a) not in RED for a in run.ran(key))
    if has_passed_alone and not last.has_died and retries != 0 and not run.is_continued:
        raise Violation(f"`{command}` does not forgive a failure that passes alone", key)


def _has_many_red(run, key):
    """The tests that precede a file's failures get a minute, which is not enough for so many."""
    tests = [other for other in run.cases if other.file == key.file and run.ran(other)]
    failures = sum(run.ran(test)[-1].has_failed for test in tests)
    return failures * run.world.file(key.file).seconds > _SECONDS_FOR_LEAD_INS


def _extra(run, key):
    """Attempts beyond the retries: in order after a crash, and those of earlier commands."""
    if run.is_continued or key in run.diary.restarts:
        return len(run.results[key])
    return any(attempt.has_died for attempt in run.results[key]) or run.results[key][0].is_warm


def _check_recovered(command, run, key):
    ran = run.ran(key)
    warm = [attempt for attempt in run.results[key] if attempt.is_warm]
    if len(warm) == 1 and not (run.is_continued or key in run.diary.restarts):
        raise Violation(f"`{command}` blames a warm start after one attempt", key)
    if _has_failed_for_a_split(run, key):
        raise Violation(f"`{command}` counts failures that a split has caused", key)
    if any(attempt.has_died for attempt in ran):
        later = [*run.results[key][1:], *run.diary.repeats.get(key, ())]
        if not _has_followed(_predecessors(run, key), later):
            raise Violation(f"`{command}` forgives a crash that it has not tried in order", key)
        made = [attempt for attempt in run.diary.attempts[key] if attempt in ran]
        made = [attempt for attempt in made if not attempt.is_warm]
        if made and made[-1].has_died and status_of(run, run.table, key) == "recovered":
            raise Violation(f"`{command}` forgives a crash that repeats in order", key)


def _has_failed_for_a_split(run, key):
    """It needs its neighbour, and lacked it in every retry. An earlier pass looks like a flake."""
    *failures, last = run.ran(key)
    retries = 2 if run.settings.retries is None else run.settings.retries
    if run.cases[key].deed is not Deed.NEEDS_NEIGHBOUR or run.is_continued or not last.has_passed:
        return False
    is_split = all(attempt.workers > 1 and not attempt.is_warm for attempt in failures)
    return is_split and len(failures) > retries > 0


def _has_followed(predecessors, attempts):
    return any(set(predecessors) <= set(attempt.follows) for attempt in attempts)


def _predecessors(run, key):
    """The tests that one worker runs before this one, in the same process."""
    predecessors, shard = [], run.results[key][0].shard
    for other in run.cases:
        made = run.diary.attempts.get(other)
        if other == key:
            break
        is_alike = (other.file, other.variant) == (key.file, key.variant)
        if is_alike and run.ran(other) and made[0].shard == shard:
            has_died = any(attempt.has_died for attempt in made)
            predecessors = [] if has_died else [*predecessors, other]
    return predecessors
