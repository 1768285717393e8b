"""The status of each result, from the attempts that count and from the table."""

from collections import Counter

from tests.oracle.errors import IMPORT_ERROR, LACKS, LEAK
from tests.oracle.truth.runs import Attempt, Outcome
from tests.oracle.world import Fault, Key

RED = ("regression", "xpass")
FINDINGS = (*RED, "recovered")
_GIVEN_UP_AFTER = 20
_CLEAN_END = Attempt(Outcome.PASSED)


def statuses_of(run, table):
    """The status of each test that the run has collected, and of each file that has one."""
    statuses = {}
    for file in run.files:
        statuses[Key(file.name)] = status_of(run, table, Key(file.name))
    for key in run.cases:
        if Key(key.file, key.variant) in run.diary.collected:
            statuses[key] = status_of(run, table, key)
    return statuses


def status_of(run, table, key):
    listing, ran = run.listing(key, table), run.ran(key)
    if run.results.get(key) and not ran:
        return "skipped"
    if listing.expect == "skip":
        return "deselected"
    if not ran:
        return "passed" if key.is_file and _needs_no_start(run, key.file) else "missing"
    *earlier, last = [listing.status_of(attempt, of_file=key.is_file) for attempt in ran]
    if last == "flaky" and is_at_import(ran[-1]):
        return "regression"  # `flaky` would hide all of the file's tests.
    if last == "xpass" and key.is_file and not run.scope.has_all_of(key.file):
        return "recovered"  # It has failed in another way, and a part of it shows no fix.
    if last in RED:
        return last
    if any(status in RED for status in earlier):
        return "recovered"
    return "flaky" if "flaky" in earlier else last


def own_attempts(run, file):
    """How a file fared outside its tests. It has passed only if all of its tests ran to the end."""
    made = run.diary.attempts.get(Key(file.name), ())
    restart = run.diary.restarts.get(Key(file.name), 0)
    made = [*(attempt for attempt in made[:restart] if attempt.has_died), *made[restart:]]
    failures = [attempt for attempt in made if attempt.causes[0] not in LACKS]
    clean_shards = {shard for name, shard in run.diary.clean_ends if name == file.name}
    if not any(key.file == file.name for key in run.cases):
        clean_shards = set()  # A file with no test to run shows nothing by ending well.
    if not failures:
        is_whole = clean_shards and run.scope.has_all_of(file.name)
        return [_CLEAN_END] if is_whole and not _is_abandoned(run, file.name) else []
    has_recovered = file.fault is Fault.FLAKES_AT_IMPORT and failures[-1].shard in clean_shards
    return [*failures, _CLEAN_END] if has_recovered else failures


def is_given_up(run, name):
    attempts = run.diary.attempts
    dead = [key for key in attempts if key.file == name and attempts[key][0].has_died]
    return len(dead) >= _GIVEN_UP_AFTER


def _is_abandoned(run, name):
    """It was given up with tests left, whatever became of one worker's share."""
    keys = [key for key in run.cases if key.file == name and run.listing(key).expect != "skip"]
    return is_given_up(run, name) and not all(key in run.diary.attempts for key in keys)


def is_at_import(attempt):
    return IMPORT_ERROR in attempt.causes


def fails_at_import(run, name):
    return any(map(is_at_import, run.ran(Key(name))[-1:]))


def _needs_no_start(run, name):
    """The file has been started, or is known to have no test of the operator or the dtype."""
    may_spare_files = run.scope.op or run.scope.dtype or run.scope.kernel
    if may_spare_files and not any(key.file == name for key in run.cases):
        return True
    has_ended = any(name == ended for ended, _ in run.diary.clean_ends)
    return has_ended or any(key.file == name for key in run.diary.collected)


def has_backends_left(run, file):
    """run_test.py stops at the first backend that fails, so nobody can tell how many remain."""
    failures = run.ran(Key(file.name))
    has_collected = any(key.file == file.name for key in run.diary.collected)
    is_stuck = failures and failures[-1].has_failed and LEAK not in failures[-1].causes
    if not (file.variants != ("",) and has_collected and is_stuck):
        return False
    return (file.name, failures[-1].shard) not in run.diary.clean_ends


def unstable_files(run, recovered):
    """The files with too many of these results. Only a file's last start counts, and cold ones."""
    numbers = Counter()
    for key in recovered:
        before_restart = run.diary.attempts[key][: run.diary.restarts.get(key, 0)]
        ran = [attempt for attempt in run.ran(key) if attempt not in before_restart]
        cold = {attempt.outcome for attempt in ran if not attempt.is_warm}
        warm = {attempt.has_passed for attempt in ran if attempt.is_warm}
        is_due_to_warm = ran and ran[0].is_warm and len(cold) == len(warm) == 1
        numbers[key.file] += len(ran) > 1 and not is_due_to_warm
    return {name for name, number in numbers.items() if number > run.settings.max_recovered}


def did_the_same(earlier, run, table, key):
    """Whether the earlier night had this finding too. Another error is another finding."""
    then, now = earlier.ran(key), run.ran(key)
    if not (then and now) or status_of(earlier, earlier.table, key) not in FINDINGS:
        return False
    status = status_of(run, table, key)
    if status == "xpass":
        return then[-1].outcome is now[-1].outcome and causes_of(then) <= causes_of(now)
    if status == "regression" and then[-1].has_passed:
        return False
    if not causes_of(now):  # Only PyTorch's own expectation is at stake.
        return not all(attempt.has_passed for attempt in then)
    return causes_of(now) <= causes_of(then)


def causes_of(attempts):
    return {cause for attempt in attempts if attempt.has_failed for cause in attempt.causes}
