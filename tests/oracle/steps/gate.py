"""Steps that give a verdict: `run` in all of its forms, and `report`."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from tests.oracle.simulator import NO_INTERRUPTION
from tests.oracle.steps import changes, pick
from tests.oracle.truth import verdicts
from tests.oracle.truth.counts import falls_short, may_lack_tests_by_id, size_of
from tests.oracle.truth.readings import check_no_leak
from tests.oracle.truth.runs import Run, Scope, Violation
from tests.oracle.truth.statuses import is_green, is_red, possible_statuses
from tests.oracle.workplace import KILLED, remove, write
from tests.oracle.world import IN_ORDER, TOKEN, Key

_REFUSED = 2


def run(team, narrowing="", file=0, compare="", jobs=1, signal="", after=0):
    """`signal` interrupts the run, once `after` tests have started."""
    team.wait_a_day()
    new = Run(team.world, _scope(team, narrowing, file), [team.table])
    options, earlier = _comparison(team, compare)
    replaced = [team.in_folder] if team.in_folder else []
    words = [team.world.suite, *new.scope.arguments, *options]
    status = _launch(team, new, words, jobs, (signal, after))
    if status == _REFUSED and (new.scope.op or new.scope.dtype) and not new.cases():
        team.in_folder = None  # A name that matches nothing shows only once the folder is replaced.
        return
    _remember(team, new, earlier or replaced)
    _judge(team, " ".join(["run", *options[:1]]), status, new, team.run_folder)
    team.in_folder = new
    if status != KILLED:
        team.archive(new, team.run_folder)


def run_pull_request(team, new_only=True, maxfail=0, jobs=1):
    """A gate that forgives what the last run has too, or stops early, or both."""
    team.wait_a_day()
    new = Run(team.world, Scope(), [team.table])
    options, earlier = _comparison(team, "baseline" if new_only else "")
    options += ["--new-only"] * new_only + ["--maxfail", maxfail] * bool(maxfail)
    command = " ".join(["run", *(word for word in options[2 * new_only :] if word != maxfail)])
    remove("pull-request")
    status = _launch(team, new, [team.world.suite, *options, "--out", "pull-request"], jobs)
    baseline = earlier[0] if earlier else None
    if new_only and (not baseline or baseline.world.build.family != team.world.build.family):
        if status != _REFUSED:
            raise Violation("`run --new-only` does without a baseline of its family", status)
        return
    _remember(team, new, earlier)
    if maxfail:
        new.may_have_stopped = verdicts.count_findings(new, team.table, baseline) >= maxfail
    folder = Path("pull-request", team.world.suite)
    _judge(team, command, status, new, folder, only_new_since=baseline)
    if not new_only:
        team.archive(new, folder)


def run_over_own_baseline(team):
    """If this were allowed, the same command would forgive its own findings when typed again."""
    if not team.runs:
        return
    remove("pull-request")
    shutil.copytree(team.runs[-1].folder, Path("pull-request", team.world.suite))
    if not Path("pull-request", team.world.suite, "report.json").exists():
        return  # The folder holds shards, which a whole run does not replace.
    options = ["--new-only", "--baseline", "pull-request", "--out", "pull-request"]
    status = _launch(team, Run(team.world, Scope(), [team.table]), [team.world.suite, *options], 1)
    if status != _REFUSED:
        raise Violation("`run --new-only` replaces its own baseline", status)


def resume(team, jobs=1, signal="", after=0):
    old = team.in_folder
    if not old:
        return
    new = _continuation(team, old)
    words = [team.world.suite, *old.scope.arguments, "--resume"]
    status = _launch(team, new, words, jobs, (signal, after))
    if status == _REFUSED and old.world != team.world:
        return
    _require_same_build("run --resume", old, team.world)
    _judge(team, "run --resume", status, new, team.run_folder)
    team.in_folder = new
    if status != KILLED:
        team.archive(new, team.run_folder, instead_of=old)


def rerun(team, jobs=1):
    """On the same build the new attempts join the run. On another they are a run of their own."""
    old = team.in_folder
    if not old or old.flaw == "killed":
        return
    own_folder = Path(f"{team.run_folder}-rerun")
    remove(own_folder)
    statuses = possible_statuses(old, team.table)
    red = _red_ids(statuses)
    is_same = old.world == team.world
    if is_same:
        new = _continuation(team, old)
    else:
        new = Run(team.world, replace(old.scope, only=red), [team.table])
        new.owed = team.counts.carried_on(new, [old])
    status = _launch(team, new, ["--rerun", team.run_folder], jobs)
    if status == _REFUSED and not (is_same and red):
        return
    if is_same or not own_folder.exists():
        _require_same_build("run --rerun", old, team.world)
        new = new if is_same else replace(_continuation(team, old), diary=_joined(old, new))
        _judge(team, "run --rerun", status, new, team.run_folder)
        team.in_folder = new
        team.archive(new, team.run_folder, instead_of=old)
    elif _is_clear_what_is_owed(team, old, statuses):
        new.scope = replace(new.scope, only=red | _files_that_ran_whole(old, new))
        _judge(team, "run --rerun", status, new, own_folder)
        team.archive(new, own_folder)


def run_shards(team, shards=2, planned=False, compare="", mishap="", jobs=1, keep_merge=False):
    """Each shard runs on a new machine, and `report` merges their folders."""
    team.wait_a_day()
    remove("artifacts", "merged")
    new = Run(team.world, Scope(), [team.table], is_in_pieces=planned)
    plan = _plan(team, shards) if planned else []
    statuses = []
    for index in range(1, shards + 1):
        is_last = index == shards
        if is_last and mishap == "lost":
            new.flaw = "a lost shard"
            break
        if is_last and mishap in ("torch", "package"):
            changes.change_build(team, mishap)
            new.flaw = f"shards on two builds of the {mishap}"
        words = [team.world.suite, "--shard", f"{index}/{shards}", *plan, "--out", "artifacts"]
        signal = "SIGINT" if is_last and mishap in ("interrupted", "resumed") else ""
        statuses.append(_launch(team, new, words, jobs, (signal, 1)))
        if is_last and mishap == "resumed":
            new.flaw, new.is_in_pieces = "", True
            statuses[-1] = _launch(team, new, [*words, "--resume"], jobs)
    options, earlier = _comparison(team, compare)
    _remember(team, new, earlier)
    status = team.torchgate("report", "artifacts", *plan, *options, "--out", "merged").status
    command = " ".join(["report of shards", *options[:1]])
    expected = _judge(team, command, status, new, Path("merged"))
    if expected.must_pass:
        verdicts.check_status("run --shard", max(statuses), expected)
    if not keep_merge:  # only the merge was compared with earlier runs
        _remember(team, new, [])
    if not new.flaw.startswith("shards on two builds"):
        team.archive(new, "merged" if keep_merge else "artifacts")


def report(team, night=-1, compare=""):
    """Judge stored results again, by today's table."""
    if not team.runs:
        return
    old = pick(team.runs, night)
    options, earlier = _comparison(team, compare, before=old)
    remove("merged")
    status = team.torchgate("report", old.folder, *options, "--out", "merged").status
    # A stored run need not know of earlier nights, unless the command names them.
    remembered = team.counts.remembered_by(earlier, old, team.table)
    expected = verdicts.outlook(old, team.table, team.counts.reference(old, remembered))
    expected.is_in_doubt |= may_lack_tests_by_id(old, earlier)
    command = " ".join(["report", *options[:1]])
    verdicts.check_status(command, status, expected)
    verdicts.check_folder(command, status, Path("merged"), old, team.table)


def _is_clear_what_is_owed(team, old, statuses):
    """A rerun also owes the files that were not finished, and those that have lost tests."""
    counts = team.counts.reference(old, old.owed).items()
    may_have_lost = any(falls_short(size_of(old, f, team.table).least, c.most) for f, c in counts)
    is_decided = all(is_red(each) or is_green(each) for each in statuses.values())
    return is_decided and not (old.flaw or may_have_lost)


def _red_ids(statuses):
    """A red file stands for its tests that never ran, since nobody may know of those."""
    red = {key for key, possible in statuses.items() if is_red(possible)}
    unknown = {key for key in red if statuses[key] == {"missing"} and Key(key.file) in red}
    return frozenset(key.id for key in red - unknown)


def _files_that_ran_whole(old, new):
    """A rerun may take the whole file of a red test that went wrong only after its neighbour."""
    red = new.scope.only
    needy = {
        key.file for key, test in old.cases().items() if key.id in red and test.deed in IN_ORDER
    }
    return needy & {key.file for key in new.diary.deeds if key.id not in red}


def _scope(team, narrowing, file):
    name = pick(team.world.files, file).name
    if narrowing == "exclude" and len(team.world.files) == 1:
        return Scope()
    values = {"keyword": "basic", "op": "erf", "dtype": "float64"}
    return Scope(**{narrowing: values.get(narrowing, name)}) if narrowing else Scope()


def _comparison(team, compare, before=None):
    """The options that name earlier runs, and those runs."""
    runs = team.runs[: team.runs.index(before)] if before else team.runs
    if compare == "baseline" and runs:
        return ["--baseline", runs[-1].folder], runs[-1:]
    if compare == "history" and team.history:
        return ["--history", "history.db"], [run for run in team.history if run in runs]
    return [], []


def _plan(team, shards):
    """The first file is said to be so long that the plan splits it."""
    times = {file.name.removesuffix(".py"): 60 for file in team.world.files}
    times[next(iter(times))] = 3600
    write("times.json", json.dumps({"default": {"default": times}}))
    team.install(team.world)
    done = team.torchgate("plan", team.world.suite, "--shards", shards, "--times", "times.json")
    if done.status:
        raise Violation("`plan` fails", done.err)
    return ["--plan", "plan.json"]


def _launch(team, run, words, jobs, interruption=NO_INTERRUPTION):
    team.install(team.world)
    team.simulator.prepare(run.diary, interruption, stepwise=jobs > 1)
    status = team.torchgate("run", *words, "--jobs", jobs).status
    if team.simulator.was_interrupted:
        run.flaw = "killed" if status == KILLED else "an interruption"
    return status


def _continuation(team, old):
    tables, diary = [*old.tables, team.table], old.diary.copy()
    memory = {"owed": dict(old.owed), "earlier": old.earlier}
    return Run(team.world, old.scope, tables, diary, is_in_pieces=True, **memory)


def _joined(old, new):
    diary = old.diary.copy()
    diary.deeds |= new.diary.deeds
    return diary


def _require_same_build(command, old, world):
    for part in ("torch", "python", "package"):
        if getattr(old.world.build, part) != getattr(world.build, part):
            raise Violation(f"`{command}` goes on with another {part}", world.build)


def _remember(team, run, earlier):
    """A run carries on what the runs that it is compared with knew, and adds its own sizes."""
    run.owed, run.earlier = team.counts.carried_on(run, earlier), earlier
    team.counts.see(run)


def _judge(team, command, status, run, folder, only_new_since=None):
    team.counts.see(run)
    reference = team.counts.reference(run, run.owed)
    expected = verdicts.outlook(run, team.table, reference, only_new_since)
    verdicts.check_status(command, status, expected)
    if status not in (_REFUSED, KILLED) or run.flaw == "killed":
        verdicts.check_folder(command, status, folder, run, team.table)
    verdicts.check_all_ran(command, run, team.table)
    if status != KILLED:  # a killed run has had no chance to mask its logs
        files = {path: path.read_bytes() for path in folder.rglob("*.*") if path.is_file()}
        check_no_leak(command, TOKEN, files)
    return expected
