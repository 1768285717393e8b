"""A step in which `report` is given plain JUnit, as PyTorch's own CI would have written it."""

import datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from tests.oracle.truth.losses import is_large
from tests.oracle.truth.runs import Outcome, Scope, Violation
from tests.oracle.truth.statuses import RED, causes_of, status_of
from tests.oracle.truth.verdicts import FAIL, PASS, Answer
from tests.oracle.workplace import remove
from tests.oracle.world import Fault, Key

_MERGED = Path("merged")
_TAGS = {Outcome.PASSED: "", Outcome.FAILED: "failure", Outcome.SKIPPED: "skipped"}


def report_junit(team):
    """The last two nights that JUnit can tell in full. The earlier one is the baseline."""
    runs = [run for run in team.runs if run.family == team.world.family and _fits_junit(run)]
    needs_operators = any(e.values("ops") or e.values("dtypes") for e in team.table.entries)
    if len(runs) < 2 or needs_operators:
        return
    earlier, run = runs[-2:]
    remove("junit", _MERGED)
    words = ["report", _write(run), "--baseline", _write(earlier), "--out", _MERGED]
    for fact in _facts_of(run):
        words += ["--fact", fact]
    answer = Answer.read("report of JUnit", team.torchgate(*words), _MERGED)

    statuses = {key: status_of(run, team.table, key) for key in run.cases}
    for row in answer.rows:
        key = Key(row["id"], row["variant"])
        if run.ran(key) and row["status"] != statuses[key]:
            raise Violation(f"`report` says {row['status']} of JUnit's {statuses[key]}", key)
    is_red = any(status in RED for status in statuses.values())
    if is_red != (answer.status == FAIL):
        raise Violation(f"`report` of JUnit exits with {answer.status}", f"it is red: {is_red}")
    _check_changes(answer, earlier, run)
    if answer.status == PASS and (file := _emptied_file(team, earlier, run)):
        raise Violation("`report` of JUnit lets a large loss pass", file)


def _fits_junit(run):
    """Each test did one plain thing, or was skipped by the table."""
    if run.flaw or run.scope != Scope() or run.world.suite != "default":
        return False
    if any(file.fault is not Fault.NONE for file in run.world.files):
        return False
    for key in run.cases:
        ways = {(attempt.outcome, attempt.causes) for attempt in run.results.get(key, ())}
        if len(ways) > 1 or any(outcome not in _TAGS for outcome, _ in ways):
            return False
    return any(map(run.ran, run.cases))


def _facts_of(run):
    platform, arch, release, python = run.family
    facts = f"platform={platform} arch={arch} torch={release}.0 python={python}.0 os=linux"
    return [*facts.split(), f"suite={run.world.suite}"]


def _write(run):
    root = Path("junit", str(run.day))
    time = datetime.datetime.fromtimestamp(run.started, datetime.timezone.utc).isoformat()
    for file in run.files:
        module = file.name.removesuffix(".py").replace("/", ".")
        suite = Element("testsuite", name="pytest", timestamp=time)
        for test in file.tests:
            for attempt in run.results.get(file.key_of(test, ""), ())[-1:]:
                names = {"classname": test.cls, "name": test.name, "file": file.name}
                case = SubElement(suite, "testcase", names)
                for message in attempt.messages:
                    SubElement(case, _TAGS[attempt.outcome], message=message)
        path = root / "python-pytest" / module / f"{module}-1a2b.xml"
        path.parent.mkdir(parents=True)
        ElementTree(suite).write(path)
    return root


def _check_changes(answer, earlier, run):
    for finding in answer.report["findings"]:
        key = Key(finding["id"])
        if finding["status"] == "regression" and earlier.ran(key) and causes_of(run.ran(key)):
            is_old = causes_of(run.ran(key)) <= causes_of(earlier.ran(key))
            if finding["change"] != (change := "continuing" if is_old else "broke"):
                raise Violation(f"`report` of JUnit says {finding['change']} for {change}", key)


def _emptied_file(team, earlier, run):
    """One that has lost much since the baseline, unless that loss may have been accepted."""
    if any("accepted" in text for text in team.skiplists.values()) or team.table.entries:
        return None
    for file in run.files:
        before, now = (
            sum(key.file == file.name and bool(night.ran(key)) for key in night.cases)
            for night in (earlier, run)
        )
        if is_large(before - now, before) and not run.table.entries:
            return file.name
    return None
