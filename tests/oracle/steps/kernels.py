"""The step of a developer who has changed a kernel."""

import json
from dataclasses import replace
from pathlib import Path

from tests.oracle.kernels import kernels_of
from tests.oracle.steps.judging import compare_with, judge, launch
from tests.oracle.truth.runs import Scope, Violation
from tests.oracle.truth.verdicts import REFUSED
from tests.oracle.workplace import remove
from tests.oracle.world import Key

_OWN_FOLDER = Path("kernel-results")


def run_kernel(team, kernel="erf", compare="baseline", jobs=1):
    """It may run more than the kernel's callers, so the results say what it was asked for."""
    new = team.new_run(Scope(kernel=kernel))
    options = compare_with(team, new, compare)
    remove(_OWN_FOLDER)
    words = [team.world.suite, *new.scope.arguments, *options, "--out", _OWN_FOLDER]
    done = launch(team, new, words, jobs)
    if done.status == REFUSED and "--kernel" in done.err:
        if _has_a_record_with(new.earlier, new, kernel):
            raise Violation("`run --kernel` refuses a good record", done.err)
        return
    folder = _OWN_FOLDER / team.world.suite
    rows = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
    chosen = frozenset(Key(row["id"], row["variant"]) for row in rows)
    _require_every_caller(team, new, chosen)
    judge(team, "run --kernel", done, replace(new, scope=replace(new.scope, chosen=chosen)), folder)


def _callers(run, kernel):
    cases = run.world.cases.items()
    return [key for key, test in cases if f"aten::{kernel}" in kernels_of(test)]


def _has_a_record_with(earlier, run, kernel):
    """Whether the earlier night has certainly seen a call. A retry is not recorded."""
    if not (run.settings.record and earlier and earlier.family == run.family) or earlier.flaw:
        return False
    if any(night.day > earlier.day for night in run.history):
        return False  # The history has one record, in which a later night replaces a changed file.
    if earlier.scope.only is not None:
        return False  # A story's reruns record nothing.
    for key in _callers(earlier, kernel):
        attempts = earlier.results.get(key, ())
        may_be_a_retry = earlier.is_continued or Key(key.file) in earlier.diary.attempts
        if len(attempts) == 1 and attempts[0].has_passed and not may_be_a_retry:
            return True
    return False


def _require_every_caller(team, run, chosen):
    for key in _callers(run, run.scope.kernel):
        is_skipped = run.skips_file(key.file) or run.listing(key).expect == "skip"
        has_failed_at_import = Key(key.file) in run.diary.attempts
        is_excused = is_skipped or has_failed_at_import or _is_beyond_any_record(team, run, key)
        if key not in chosen and not is_excused:
            raise Violation("`run --kernel` leaves out a test that calls the kernel", key)


def _is_beyond_any_record(team, run, key):
    """A package can give a file a new test, of which nobody learns until the file is started."""
    edits = run.world.file(key.file).edits
    for night in team.runs:
        file = night.world.file(key.file)
        if file and file.edits == edits and key not in night.world.cases:
            return Key(key.file, key.variant) not in run.diary.collected
    return False
