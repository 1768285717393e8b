"""Steps with a second suite. Each puts the table back, since the other steps know of one suite."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

from tests.oracle.steps import pick
from tests.oracle.steps.judging import judge, launch
from tests.oracle.truth import additions, edits, removals
from tests.oracle.truth.counts import Counts, families_in
from tests.oracle.truth.runs import Scope, Violation
from tests.oracle.truth.verdicts import PASS, REFUSED
from tests.oracle.workplace import remove, write
from tests.oracle.world import Fault

_HALVES, _TWIN, _MERGED = Path("halves"), Path("twin"), Path("merged")
SEARCHES = {"": Scope(), "keyword": Scope(keyword="conv"), "op": Scope(op="erf")}


@contextlib.contextmanager
def _with_suites(team, **files_by_suite):
    """The new suites have no counts."""
    texts, counts = team.skiplists, team.counts
    suites = {}
    for name, files in files_by_suite.items():
        patterns = [file.name.removesuffix(".py") for file in files]
        suites[name] = {"files": patterns, "max_recovered": team.settings.max_recovered}
    suites[team.world.suite] = {"max_recovered": team.settings.max_recovered}
    write("skiplists/suites.yaml", json.dumps({"version": 1, "suites": suites}))
    team.tell(f"for a while, there are the suites {suites}")
    team.counts = Counts()
    yield
    team.counts = counts
    remove("skiplists")
    Path("skiplists").mkdir()
    for path, text in texts.items():
        write(path, text)


def _can_be_divided(world):
    """A search cannot tell whether a file that fails at import has a match."""
    has_faults = any(file.fault is not Fault.NONE for file in world.files)
    return world.suite == "default" and len(world.files) > 1 and not has_faults


def run_in_two_suites(team, file=0, search=""):
    """Two suites that divide the files get the verdict of one that has them all."""
    if not _can_be_divided(team.world):
        return
    one = pick(team.world.files, file)
    others = [other for other in team.world.files if other is not one]
    run = team.new_run(SEARCHES[search])
    if not run.cases or any(run.skips_file(file.name) for file in run.files):
        return
    remove(_HALVES, _MERGED)
    with _with_suites(team, one=[one], others=others):
        together = launch(team, run, ["one", "others", *run.scope.arguments, "--out", _HALVES])
        merged = team.torchgate("report", _HALVES, "--out", _MERGED)
        if together.status != merged.status:
            raise Violation("two suites get another verdict from `report`", merged.status)
        if not (_is_idle(run, [one]) or _is_idle(run, others)):
            judge(team, "report of two suites", merged, run, _MERGED)
        elif merged.status == PASS:
            raise Violation("`report` passes although a suite has run no test", "see above")


def _is_idle(run, files):
    """A suite may lack the matches of a search, but must otherwise pass or fail some test."""
    names = {file.name for file in files}
    keys = [key for key in run.cases if key.file in names]
    if run.scope.arguments and not keys:
        return False
    for key in keys:
        if any(attempt.outcome != "skipped" for attempt in run.diary.attempts.get(key, ())):
            return False
    return True


def run_half_of_a_plan(team, lacking="suite"):
    """The plan has two suites. One of them never runs, or runs narrowed, or on another family."""
    if not _can_be_divided(team.world):
        return
    one, *others = team.world.files
    remove(_HALVES, _MERGED)
    with _with_suites(team, one=[one], others=others):
        team.install(team.world)
        families = ["--family", f"arch={team.world.family.arch}"]
        families += ["--family", "arch=another"] if lacking == "family" else []
        team.torchgate("plan", "one", "others", "--shards", 1, *families)
        words = ["one"] if lacking == "suite" else ["one", "others"]
        words += ["-k", "test"] if lacking == "tests" else []
        launch(team, team.new_run(Scope()), [*words, "--plan", "plan.json", "--out", _HALVES])
        done = team.torchgate("report", _HALVES, "--plan", "plan.json", "--out", _MERGED)
    if done.status in (PASS, REFUSED):
        raise Violation(f"`report` exits with {done.status} for a part of its plan", lacking)


def run_twin(team):
    """The twin is a suite with the same files. Since the last run, its tests may have changed."""
    if not _can_be_divided(team.world):
        return
    twin = team.new_run(Scope())
    twin.world = replace(twin.world, suite="twin")
    remove(_TWIN)
    with _with_suites(team, twin=team.world.files):
        done = launch(team, twin, ["twin", "--out", _TWIN])
        judge(team, "run of a twin", done, twin, _TWIN / "twin")
    team.twin = twin


def report_against_twin(team):
    """What another suite did shows nothing to be old."""
    runs = team.gates
    if team.twin and runs:
        options = ["--baseline", _TWIN, "--new-only", "--out", _MERGED]
        if (status := team.torchgate("report", runs[-1].folder, *options).status) != REFUSED:
            raise Violation("`report --new-only` takes another suite for its baseline", status)


def edit_with_twin(team, command="add", min_passes=1):
    """What is true of an edit for one suite is true for each of two."""
    if not (team.twin and team.runs and _are_alike(team, team.runs[-1], team.twin)):
        return
    run, before = team.runs[-1], team.table
    options = ["--min-passes", min_passes] if command == "prune" else []
    with _with_suites(team, twin=team.twin.world.files):
        done = team.torchgate(command, run.folder, _TWIN, *options, "--write")
        after = team.table
    if done.status:
        raise Violation(f"`{command}` fails for two suites", done.err)
    for one in (run, team.twin):
        edit = edits.Edit(f"{command} for two suites", [one], set(), before, after, done.out)
        edits.check_reach(edit)
        if command == "prune":
            removals.check_removal(edit, min_passes, skip_to_fail=False)
        else:
            additions.check_what_is_owed(edit)


def _are_alike(team, run, twin):
    """Both are whole runs of the same tests, and no other family is known."""
    families = {twin.family, *families_in(team.skiplists), *(night.family for night in team.runs)}
    has_same_tests = run.world.cases.keys() == twin.world.cases.keys()
    is_whole = run.has_everything and twin.has_everything and _can_be_divided(run.world)
    return len(families) == 1 and has_same_tests and is_whole
