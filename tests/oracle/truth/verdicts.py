"""The verdict: each result's status, each file's loss, and the exit status that follows."""

import json
from typing import NamedTuple

from tests.oracle.truth import losses
from tests.oracle.truth.runs import Scope, Violation
from tests.oracle.truth.statuses import (
    FINDINGS,
    RED,
    did_the_same,
    has_backends_left,
    status_of,
    statuses_of,
    unstable_files,
)
from tests.oracle.truth.timelines import has_gone_wrong
from tests.oracle.world import Key

PASS, FAIL, REFUSED, INCOMPLETE = 0, 1, 2, 3
_VERDICTS = {PASS: "pass", FAIL: "fail", INCOMPLETE: "incomplete"}
# A file that has nothing of its own to say has one of these statuses, or no result.
_QUIET = ("passed", "empty", "skipped", "deselected")


class Answer(NamedTuple):
    """What a command has told the user."""

    command: str
    status: int
    last_line: str
    report: dict
    rows: list[dict]

    @classmethod
    def read(cls, command, done, folder):
        if done.status not in _VERDICTS:
            raise Violation(f"`{command}` gives no verdict", done.err)
        report = json.loads((folder / "report.json").read_text())
        rows = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
        return cls(command, done.status, done.out.strip().rpartition("\n")[2], report, rows)


def check_verdict(answer, run, table, counts, *, new_only=False):
    statuses = _checked_statuses(answer, run, table)
    findings = {key: status for key, status in statuses.items() if status in FINDINGS}
    # Of a night that was stopped, nobody can say which results had been confirmed.
    if run.earlier and run.earlier.family == run.family and not run.earlier.flaw:
        _check_changes(answer, run, table, findings)
    if new_only:
        for key in list(findings):
            is_open = run.earlier.flaw and key not in _continuing(answer)
            if did_the_same(run.earlier, run, table, key) and not is_open:
                del findings[key]
    lost_files = losses.check_losses(answer, run, table, counts, new_only=new_only)
    if failure := _reason_to_fail(run, findings):
        expected, reason = FAIL, failure
    elif problem := _problem(run, table, statuses, lost_files):
        expected, reason = INCOMPLETE, problem
    else:
        expected, reason = PASS, "nothing wrong"
    if answer.status != expected:
        kind = f"`{answer.command}` exits with {answer.status} with {reason}"
        raise Violation(kind, f"it should be {expected}")
    if answer.report["verdict"] != _VERDICTS[expected]:
        raise Violation(f"`{answer.command}` stores another verdict", answer.report["verdict"])


def _checked_statuses(answer, run, table):
    stored = {}
    for row in answer.rows:
        key = Key(row["id"], row["variant"])
        # A file has a result in each shard that runs a part of it.
        if stored.get(key) not in FINDINGS:
            stored[key] = row["status"]
    statuses = statuses_of(run, table)
    for key in run.gone:
        statuses[key] = "deselected" if run.listing(key, table).expect == "skip" else "missing"
    for key in sorted(statuses.keys() | stored.keys()):
        said, true = stored.get(key), statuses.get(key)
        if key.is_file and said in (None, *_QUIET) and true in (None, *_QUIET):
            continue
        if run.flaw and (key.is_file or said is None or true is None):
            statuses[key] = said  # Nobody can say how far a stopped file had got.
        elif key.is_file and _may_have_seen_otherwise(run, key.file, said, true):
            statuses[key] = said
        elif said != true:
            what = "a file" if key.is_file else "a test"
            raise Violation(f"`{answer.command}` says {said} of {what} that is {true}", key)
    return statuses


def _may_have_seen_otherwise(run, file, said, true):
    """A file's own status depends on which of its tests each of its processes came to run."""
    if (said, true) == ("recovered", "xfail"):  # One ended cleanly before another failed.
        return any(name == file for name, _ in run.diary.clean_ends)
    # The attempt that had to decide did not get to the file's end.
    return (said == "missing" or (said, true) == (None, "xpass")) and _has_a_death(run, file)


def _has_a_death(run, file):
    for key, attempts in run.diary.attempts.items():
        if key.file == file and not key.is_file and any(attempt.has_died for attempt in attempts):
            return True
    return False


def _check_changes(answer, run, table, findings):
    for finding in answer.report["findings"]:
        key = Key(finding["id"], finding["variant"])
        if run.is_continued or (finding["change"] is None and table is not run.table):
            continue  # The earlier night is no longer at hand, and the finding may have come since.
        was_split = sum(name == key.id for name, _ in run.earlier.diary.clean_ends) > 1
        if was_split and findings.get(key) == "xpass":
            continue  # The history has each shard's own word, and a part of a file shows no fix.
        if key in findings and not (key.is_file and run.flaw):
            is_continuing = did_the_same(run.earlier, run, table, key)
            if is_continuing != (finding["change"] == "continuing"):
                what = "an old finding" if is_continuing else "a new finding"
                raise Violation(f"`{answer.command}` calls {what} {finding['change']}", key)
            if (change := _plain_change(run, table, key)) not in (None, finding["change"]):
                raise Violation(f"`{answer.command}` says {finding['change']} for {change}", key)


def _plain_change(run, table, key):
    """How a regression came about, where anybody would say the same."""
    earlier = run.earlier
    if key.is_file or status_of(run, table, key) != "regression":
        return None
    if earlier.scope != Scope() or Key(key.file, key.variant) not in earlier.diary.collected:
        return None
    if earlier.ran(key):
        return None if has_gone_wrong(key, earlier) else "broke"
    if key in earlier.cases:
        was_skipped = earlier.results.get(key) or earlier.listing(key).expect == "skip"
        return "unskipped" if was_skipped else None
    is_unfinished = has_backends_left(earlier, earlier.world.file(key.file))
    if is_unfinished or "missing" in statuses_of(earlier, earlier.table).values():
        return None  # The history does not know which tests that night still owed.
    numbers = {test.number for file in earlier.world.files for test in file.tests}
    is_new = run.cases[key].number not in numbers and earlier.world.file(key.file).tests
    return "new test" if is_new and earlier.listing(key, table).expect != "skip" else None


def _continuing(answer):
    findings = answer.report["findings"]
    return {Key(row["id"], row["variant"]) for row in findings if row["change"] == "continuing"}


def _reason_to_fail(run, findings):
    recovered = [key for key, status in findings.items() if status == "recovered"]
    if any(status in RED for status in findings.values()):
        return "a red result"
    if recovered and run.settings.strict:
        return "a recovered result under --strict"
    return "too many recovered results" if unstable_files(run, recovered) else ""


def _problem(run, table, statuses, lost_files):
    if run.flaw:
        return run.flaw
    if "missing" in statuses.values():
        return "a missing result"
    if lost_files:
        return "a file that has lost its tests"
    for file in run.files:
        if has_backends_left(run, file) and statuses[Key(file.name)] != "deselected":
            return "a file with backends left"
    for key, status in statuses.items():
        if not key.is_file and status != "deselected" and run.ran(key):
            return ""
    return "no test that ran"
