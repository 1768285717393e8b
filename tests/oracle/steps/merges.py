"""Steps in which `report` gives the verdict: on shards, and on stored runs."""

import json
from dataclasses import replace
from pathlib import Path

from tests.oracle.steps import changes, pick
from tests.oracle.steps.judging import compare_with, judge, launch
from tests.oracle.truth.memory import Memory, borrowed, inherit, loosened
from tests.oracle.truth.runs import Scope, Violation
from tests.oracle.truth.verdicts import FAIL, PASS, Answer, check_verdict
from tests.oracle.workplace import remove, write

_MERGED = Path("merged")
# Each makes the last shard one that does not belong with the others, some by these options.
MISFITS = {
    "torch": [],
    "package": [],
    "doubled": [],
    "keyword": ["-k", "test"],
    "count": [],
    "refused": [],
    "label": ["--label", "another"],
}


def run_shards(team, shards=2, planned=False, compare="", mishap="", jobs=1, keep_merge=False):
    """Each shard runs on a new machine, and `report` merges their folders.

    A `mishap` befalls the last shard.
    """
    remove("artifacts", _MERGED)
    new = team.new_run(Scope())
    plan = _plan(team, shards) if planned else []
    statuses = []
    for index in range(1, shards if mishap == "lost" else shards + 1):
        trouble = mishap if index == shards else ""
        statuses.append(_run_shard(team, new, f"{index}/{shards}", plan, jobs, trouble))
    # The shards had no earlier night, so they may have borrowed counts. The merge keeps those.
    new.memory |= loosened(borrowed(new, team.counts.memory))
    options = [*plan, *compare_with(team, new, compare)]
    done = team.torchgate("report", "artifacts", *options, "--out", _MERGED)
    if mishap in (*MISFITS, "unplanned"):
        if done.status == PASS and (planned or mishap != "unplanned"):
            raise Violation("`report` passes with shards that do not belong together", mishap)
        return
    new.flaw = "a lost shard" if mishap == "lost" else new.flaw
    judge(team, " ".join(["report of shards", *options[len(plan) :][:1]]), done, new, _MERGED)
    if done.status == PASS and any(statuses):
        raise Violation("a shard does not pass, although the merge does", statuses)
    if keep_merge:
        team.archive(new, _MERGED)
    else:  # Only the merge was compared with earlier nights.
        alone = replace(new, earlier=None, history=[], memory=Memory())
        inherit(alone, team.table, team.counts)
        team.archive(alone, "artifacts")


def _run_shard(team, run, shard, plan, jobs, mishap):
    if mishap in ("torch", "package"):
        changes.change_build(team, mishap)
    if mishap == "count":
        shard, plan = f"{shard.partition('/')[0]}/4", []
    words = [team.world.suite, "--shard", shard, *([] if mishap == "unplanned" else plan)]
    words += ["--label", "ours"] if shard.startswith("1/") else []
    words += [*MISFITS.get(mishap, ()), "--out", "artifacts"]
    signal = "SIGINT" if mishap in ("interrupted", "resumed") else ""
    done = launch(team, run, words, jobs, (signal, 1), shard)
    if mishap == "resumed" and run.flaw:
        run.flaw, run.is_continued = "", True
        done = launch(team, run, [*words, "--resume"], jobs, shard=shard)
    if mishap == "refused":  # The job is started again, and leaves the old results behind.
        done = launch(team, run, [*words, "--include", "no_such_file"], jobs, shard=shard)
    if mishap == "doubled":
        done = launch(team, run, [*words[:-1], "artifacts/again"], jobs, shard=shard)
    return done.status


def report(team, night=-1, compare="", new_only=False):
    """Judge stored results again, by today's table."""
    if not (runs := team.gates):
        return
    stored = pick(runs, night)
    again = replace(stored)
    options = compare_with(team, again, compare) if compare else []
    inherit(again, team.table, team.counts)
    new_only = bool(new_only and again.earlier and again.earlier.family == again.family and options)
    options += ["--new-only"] * new_only
    remove(_MERGED)
    done = team.torchgate("report", stored.folder, *options, "--out", _MERGED)
    answer = Answer.read(" ".join(["report", *options[::2]]), done, _MERGED)
    check_verdict(answer, again, team.table, team.counts, new_only=new_only)


def report_families(team):
    """One report on the latest run of each family has the worst of their verdicts."""
    latest = {run.family: run for run in team.gates}
    if len(latest) < 2:
        return
    folders = [run.folder for run in latest.values()]
    statuses = []
    for given in (*([folder] for folder in folders), folders):
        remove(_MERGED)
        statuses.append(team.torchgate("report", *given, "--out", _MERGED).status)
    *apart, together = statuses
    if together != (FAIL if FAIL in apart else max(apart)):
        raise Violation("`report` judges families otherwise when they are together", statuses)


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
