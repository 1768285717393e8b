"""What a test does on a family: the one state on which `add`, `prune` and the history agree."""

import re

from tests.oracle.truth.runs import Outcome

_OF_LATE, _PROBES = 10, 3


def marks_of(key, family, runs):
    """For each night on which the test ran, oldest first: passed, failed or both (P, F, B)."""
    marks = ""
    for run in sorted(runs, key=lambda run: run.day):
        if run.family == family and (ran := telling(run, key)):
            passes = {attempt.has_passed for attempt in ran}
            marks += "B" if len(passes) > 1 else "P" if True in passes else "F"
    return marks


def telling(run, key):
    """Warm attempts that all agree say nothing of the test, where there is a cold one."""
    ran = run.ran(key)
    if len({attempt.has_passed for attempt in ran if attempt.is_warm}) > 1:
        return ran
    return [attempt for attempt in ran if not attempt.is_warm] or ran


def state_of(marks):
    if not marks:
        return "not run"
    if re.search("B|FP+F", marks[-_OF_LATE:]):
        return "flaky"
    return "passing" if marks[-1] == "P" else "failing"


def passes_in_a_row(key, family, runs):
    """Each attempt of a probe is a pass of its own. So is each shard's clean end of a file."""
    passes = 0
    for run in sorted(runs, key=lambda run: run.day):
        if run.family == family and (ran := telling(run, key)):
            if not all(attempt.has_passed for attempt in ran):
                passes = 0
            else:
                passes += _PROBES if run.is_probe else max(_clean_ends(run, key), 1)
    return passes


def _clean_ends(run, key):
    return sum(file == key.id for file, _ in run.diary.clean_ends)


def has_gone_wrong(key, run):
    """Whether any attempt that counts was no plain pass."""
    return any(attempt.outcome is not Outcome.PASSED for attempt in run.ran(key))
