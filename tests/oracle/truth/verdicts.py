"""The first two invariants, which hold for every command that gives a verdict.

1. Exit 0 means that every test in the run's scope ran as the table expects, and that no file has
   lost more tests than is tolerated or accepted.
2. With nothing wrong in the world, the exit status is 0.
"""

import json
from collections import Counter
from dataclasses import dataclass, field

from tests.oracle.truth.counts import falls_short, has_measured, may_lack_tests_by_id, size_of
from tests.oracle.truth.runs import Violation
from tests.oracle.truth.statuses import forgiven_statuses, is_green, is_red, possible_statuses
from tests.oracle.world import Deed, Fault, Key

_VERDICTS = {0: "pass", 1: "fail", 3: "incomplete"}


@dataclass
class Outlook:
    wrongs: dict[str, str] = field(default_factory=dict)
    """For each kind of thing that forbids a pass, one example."""
    is_in_doubt: bool = False
    """Whether the rules allow a red verdict too, although nothing forbids a pass."""

    @property
    def must_pass(self):
        return not (self.wrongs or self.is_in_doubt)


def outlook(run, table, reference, only_new_since=None):
    """`reference` has each file's count. `only_new_since` is the baseline of --new-only."""
    found = Outlook({run.flaw: "the run is not whole"} if run.flaw else {})
    results = possible_statuses(run, table)
    if only_new_since:
        results |= forgiven_statuses(run, table, only_new_since)
    for key, statuses in results.items():
        if is_red(statuses):
            found.wrongs.setdefault(_describe(run, key, statuses), str(key))
        found.is_in_doubt |= not is_green(statuses)
    for name, count in reference.items():
        # The count may follow a renamed file, or the old name may count as lost.
        heir = run.world.name_today(name)
        now = size_of(run, heir, table).most
        is_measured = has_measured(run, name, table) and has_measured(run, heir, table)
        if is_measured and falls_short(now, count.least):
            kind = "a file that lost " + ("some tests" if now else "all tests")
            found.wrongs.setdefault(kind, f"{name} ran {count.least} tests, and runs {now}")
        if run.scope.has_file(name) or run.scope.has_file(heir):
            least = size_of(run, name, table).least
            found.is_in_doubt |= falls_short(least, count.most)
            # A loss that is small for the file may be large for the tests that the run selects.
            found.is_in_doubt |= least < count.most and not run.scope.has_all_of(name)
    held = {id_ for key in run.world.cases() for id_ in (key.id, key.file)}
    for id_ in sorted((run.scope.only or set()) - held):
        if id_ != Key(id_).file and not table.skips(run.world, Key(Key(id_).file)):
            found.wrongs.setdefault("a red test that is gone", id_)
        found.is_in_doubt = True
    found.is_in_doubt |= may_lack_tests_by_id(run, run.earlier)
    if run.may_have_stopped or not _has_tested_something(run, table):
        found.is_in_doubt = True
    return found


def count_findings(run, table, only_new_since=None):
    """The most results that can have counted towards --maxfail."""
    results = possible_statuses(run, table)
    if only_new_since:
        results |= forgiven_statuses(run, table, only_new_since)
    return sum(not is_green(statuses - {"missing"}) for statuses in results.values())


def check_status(command, status, expected):
    if status == 0 and expected.wrongs:
        kind, example = next(iter(expected.wrongs.items()))
        raise Violation(f"`{command}` passes with {kind}", example)
    if status != 0 and expected.must_pass:
        raise Violation(f"`{command}` exits with {status} although nothing is wrong", "see above")


def check_folder(command, status, folder, run, table):
    """The stored verdict is the exit status, and each test has one result: a true one."""
    verdict = json.loads((folder / "report.json").read_text())["verdict"]
    if verdict != _VERDICTS.get(status, "incomplete"):
        raise Violation(f"`{command}` stores another verdict", f"{verdict} after exit {status}")
    if run.is_unfinished or status not in _VERDICTS:
        return
    rows = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    found = {Key(row["id"], row["variant"]): row["status"] for row in rows}
    # A file has a result of its own in each shard that runs a part of it.
    numbers = Counter(Key(row["id"], row["variant"]) for row in rows if "::" in row["id"])
    if twice := [key for key, number in numbers.items() if number > 1]:
        raise Violation(f"`{command}` gives a test two results", twice[0])
    for key, statuses in possible_statuses(run, table).items():
        is_plain = key != Key(key.file) and key in run.diary.deeds
        if is_plain and found.get(key) not in statuses:
            raise Violation(
                f"`{command}` says {found.get(key)} of {_describe(run, key, statuses)}",
                f"{key} should be {' or '.join(sorted(statuses))}",
            )


def check_all_ran(command, run, table):
    """A run that nothing held up tries each of its tests, and starts none that the table skips."""
    for key, test in run.cases().items():
        has_run, file = key in run.diary.deeds, run.world.file(key.file)
        if has_run and all(each.skips(run.world, key, test) for each in run.tables):
            raise Violation(f"`{command}` runs a test that the table skips", key)
        is_held_up = run.is_unfinished or (file.fault is Fault.CRASHES_AT_EXIT and key.variant)
        if not (has_run or is_held_up or table.skips(run.world, key, test)):
            raise Violation(f"`{command}` never runs a test that it owes", key)


def _has_tested_something(run, table):
    return any(
        test.deed_under(key.variant) is not Deed.SKIPS and not table.skips(run.world, key, test)
        for key, test in run.cases().items()
    )


def _describe(run, key, statuses):
    if statuses == {"missing"}:
        return "a test that never ran"
    if key == Key(key.file):
        return f"a file that {run.world.file(key.file).fault.value}"
    return f"a test that {run.cases()[key].deed_under(key.variant).value}"
