"""Steps that run the tests: `run` in all of its forms."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from tests.oracle.steps import pick
from tests.oracle.steps.judging import compare_with, judge, launch
from tests.oracle.truth.losses import losses_of
from tests.oracle.truth.memory import what_it_knows
from tests.oracle.truth.runs import Scope, Violation
from tests.oracle.truth.statuses import (
    RED,
    did_the_same,
    has_backends_left,
    is_given_up,
    statuses_of,
)
from tests.oracle.truth.verdicts import REFUSED
from tests.oracle.workplace import KILLED, remove, write
from tests.oracle.world import Fault, Key

_PULL_REQUEST = Path("pull-request")


def run(team, narrowing="", file=0, compare="", jobs=1, signal="", after=0):
    """`signal` interrupts the run, once `after` tests have started."""
    _run_anew(team, _scope(team, narrowing, file), compare, jobs, (signal, after))


def _run_anew(team, scope, compare, jobs, interruption, *words):
    new = team.new_run(scope)
    if not _names_what_exists(new):
        return
    options = compare_with(team, new, compare, replaced=team.in_folder)
    words = [team.world.suite, *scope.arguments, *options, *words]
    done = launch(team, new, words, jobs, interruption)
    _conclude(team, " ".join(["run", *options[:1]]), done, new)


def _names_what_exists(run):
    """Nobody asks for a file that is gone, or for an operator that no run is sure to find."""
    scope = run.scope
    if any(name and not run.world.file(name) for name in (scope.include, scope.exclude)):
        return False
    files = {run.world.file(key.file) for key in run.cases if not run.skips_file(key.file)}
    is_found = any(file.fault is not Fault.FLAKES_AT_IMPORT for file in files)
    return is_found or not (scope.op or scope.dtype)


def _conclude(team, command, done, new, instead_of=None):
    judge(team, command, done, new, team.run_folder)
    team.in_folder = new
    if done.status != KILLED:
        team.archive(new, team.run_folder, instead_of)


def run_pull_request(team, compare="baseline", new_only=True, maxfail=0, jobs=1):
    """A gate that forgives what the last run has too, or stops early, or both."""
    new = team.new_run(Scope())
    flags = ["--new-only"] * new_only + ["--maxfail"] * bool(maxfail)
    options = [*compare_with(team, new, compare), *flags, *[maxfail] * bool(maxfail)]
    remove(_PULL_REQUEST)
    done = launch(team, new, [team.world.suite, *options, "--out", _PULL_REQUEST], jobs)
    if new_only and (not new.earlier or new.earlier.family != new.family):
        if done.status != REFUSED:
            raise Violation("`run --new-only` does without a baseline of its family", done.status)
        return
    if "--maxfail" in done.out:
        new.flaw = "a stop"
    folder = _PULL_REQUEST / team.world.suite
    judge(team, " ".join(["run", *flags]), done, new, folder, new_only=new_only)
    if new.flaw:
        _check_reason_to_stop(new, maxfail, new_only)
    if not new_only:
        team.archive(new, folder)


def run_part(team, narrowing="include", file=0, jobs=1):
    """A suite with `part_of` gates a pull request, with the last run for its baseline."""
    new = team.new_run(_scope(team, narrowing, file))
    options = compare_with(team, new, "baseline")
    if not (new.earlier and new.earlier.family == new.family and _names_what_exists(new)):
        return
    key = {"include": "files", "keyword": "select", "op": "ops", "dtype": "dtypes"}[narrowing]
    suites = {
        team.world.suite: {"max_recovered": team.settings.max_recovered},
        "pr": {"part_of": team.world.suite, key: getattr(new.scope, narrowing)},
    }
    write("skiplists/suites.yaml", json.dumps({"version": 1, "suites": suites}))
    remove(_PULL_REQUEST)
    done = launch(team, new, ["pr", *options, "--new-only", "--out", _PULL_REQUEST], jobs)
    judge(team, "run of a part", done, new, _PULL_REQUEST / "pr", new_only=True)


def _check_reason_to_stop(run, maxfail, new_only):
    findings = 0
    for key, status in statuses_of(run, run.table).items():
        is_forgiven = new_only and did_the_same(run.earlier, run, run.table, key)
        findings += status in (*RED, "recovered") and not is_forgiven
    if findings < maxfail:
        raise Violation("`run --maxfail` stops too early", f"after {findings} of {maxfail}")


def run_over_own_baseline(team):
    """If this were allowed, the same command would forgive its own findings when typed again."""
    if not team.runs or not Path(team.runs[-1].folder, "logs").is_dir():
        return  # A whole run does not replace shards or a merged report.
    remove(_PULL_REQUEST)
    shutil.copytree(team.runs[-1].folder, _PULL_REQUEST / team.world.suite)
    options = ["--new-only", "--baseline", _PULL_REQUEST, "--out", _PULL_REQUEST]
    done = launch(team, team.new_run(Scope()), [team.world.suite, *options])
    if done.status != REFUSED:
        raise Violation("`run --new-only` replaces its own baseline", done.status)


def resume(team, jobs=1, signal="", after=0):
    """It goes on with a run of this build that still owes a result, and otherwise starts anew."""
    old = team.in_folder
    if not (old and _is_unfinished(old) and _has_same_sources(old, team.world)):
        _run_anew(team, old.scope if old else Scope(), "", jobs, (signal, after), "--resume")
        return
    new = _continuation(team, old)
    words = [team.world.suite, *old.scope.arguments, "--resume"]
    done = launch(team, new, words, jobs, (signal, after))
    _conclude(team, "run --resume", done, new, instead_of=old)


def _has_same_sources(run, world):
    return (run.world.build, run.world.files) == (world.build, world.files)


def _is_unfinished(run):
    has_more_backends = any(has_backends_left(run, file) for file in run.files)
    return run.flaw or has_more_backends or "missing" in statuses_of(run, run.table).values()


def rerun(team, jobs=1):
    """On the same build the new attempts join the run. On another they are a run of their own."""
    old = team.in_folder
    if not old or old.flaw == "a kill":
        return
    statuses = statuses_of(old, team.table)
    owed = [key for key, status in statuses.items() if status in (*RED, "missing")]
    own_folder = Path(f"{team.run_folder}-rerun")
    remove(own_folder)
    new = team.new_run(old.scope)
    if _has_same_code(old, new):
        new.diary = old.diary.copy()  # What goes wrong only at first has done so already.
    done = launch(team, new, ["--rerun", team.run_folder], jobs)
    if done.status == REFUSED and not (owed and old.world == team.world):
        return
    if own_folder.exists():
        _judge_apart(team, done, old, new, owed, own_folder)
    else:
        _require_same_code("run --rerun", old, new)
        _conclude(team, "run --rerun", done, _joined(team, old, new, owed), instead_of=old)


def _joined(team, old, new, owed):
    joined = replace(_continuation(team, old), diary=new.diary, flaw=new.flaw)
    for key, attempts in new.diary.attempts.items():
        before = old.diary.attempts.get(key, [])
        # A test that has its result may run again with its file. That counts only if it fails.
        is_repeat = key not in owed and old.ran(key)
        if is_repeat and not any(attempt.has_failed for attempt in attempts[len(before) :]):
            joined.diary.attempts[key] = before
            joined.diary.repeats[key] = attempts[len(before) :] or old.diary.repeats.get(key, [])
        if key in owed and attempts == before and not (key.is_file or is_given_up(new, key.file)):
            raise Violation("`run --rerun` does not try a red test again", key)
    return joined


def _judge_apart(team, done, old, new, owed, folder):
    """It owes what was red, and may take whole files: those that were unfinished, for example."""
    if _has_same_code(old, new):
        return  # Only a file that the run left out has changed.
    selection = _selectors(folder)
    lost = [
        name for name, loss in losses_of(old, team.table, team.counts).items() if loss.must_fail
    ]
    for id_ in [*(key.id for key in owed), *lost]:
        if selection.isdisjoint((id_, Key(id_).file)):
            raise Violation("`run --rerun` leaves out what was red", id_)
    apart = replace(new, scope=replace(old.scope, only=selection))
    found = [key for key in apart.cases if Key(key.file, key.variant) in new.diary.collected]
    apart.gone = [key for key in owed if key not in found and not apart.world.file(key.id)]
    apart.gone += [Key(id_) for id_ in selection if Key(id_).is_file and not new.world.file(id_)]
    apart.memory = what_it_knows(old, team.table)
    judge(team, "run --rerun", done, apart, folder)
    team.archive(apart, folder)


def _scope(team, narrowing, file):
    name = pick(team.world.files, file).name
    if not narrowing or (narrowing == "exclude" and len(team.world.files) == 1):
        return Scope()
    values = {"keyword": "basic", "op": "erf", "dtype": "float64"}
    return Scope(**{narrowing: values.get(narrowing, name)})


def _continuation(team, old):
    news = {"world": team.world, "table": team.table, "diary": old.diary.copy(), "flaw": ""}
    return replace(old, is_continued=True, **news)


def _has_same_code(old, new):
    return (old.world.build, old.files) == (new.world.build, new.files)


def _require_same_code(command, old, new):
    if not _has_same_code(old, new):
        raise Violation(f"`{command}` joins the results of two builds", "see above")


def _selectors(folder):
    [info] = json.loads((folder / "report.json").read_text())["runs"]
    return frozenset(info["selection"]["selectors"])
