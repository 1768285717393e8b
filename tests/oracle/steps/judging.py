"""What all steps that give a verdict do: name the earlier nights, launch, and check the answer."""

import json

from tests.oracle.simulator import NO_INTERRUPTION, TIMEOUT_SECONDS
from tests.oracle.truth import attempts, memory
from tests.oracle.truth.readings import check_no_leak
from tests.oracle.truth.runs import Violation
from tests.oracle.truth.verdicts import Answer, check_verdict
from tests.oracle.workplace import KILLED


def compare_with(team, run, how, replaced=None):
    """Tell the run what the earlier nights have shown. Returns the options that name them."""
    older = [other for other in team.gates if other.day < run.day]
    history = []
    for night in team.history:
        if night.day < run.day and night.family.arch == run.family.arch and not night.is_probe:
            history.append(night)
    options, named = [], []
    if how == "baseline" and older:
        options, named = ["--baseline", older[-1].folder], older[-1:]
    elif how == "history" and team.history:
        options, named = ["--history", "history.db"], history
    run.earlier, run.replaced = memory.earlier_night(run, named), replaced
    if replaced and not run.earlier:
        run.earlier = memory.earlier_night(run, [replaced])
    run.history = history if how == "history" else []
    return options


def launch(team, run, words, jobs=1, interruption=NO_INTERRUPTION, shard=""):
    settings = team.settings
    options = ["--jobs", jobs, "--timeout", TIMEOUT_SECONDS]
    options += [] if settings.retries is None else ["--retries", settings.retries]
    options += ["--strict"] * settings.strict + ["--warm"] * settings.warm
    options += ["--record-kernels"] * (settings.record and "--rerun" not in words)
    team.install(team.world)
    team.simulator.prepare(run.diary, interruption, workers=jobs, shard=shard)
    done = team.torchgate("run", *words, *options)
    if team.simulator.was_interrupted:
        run.flaw = "a kill" if done.status == KILLED else "an interruption"
    return done


def judge(team, command, done, run, folder, *, new_only=False):
    files = [path for path in folder.rglob("*.*") if path.is_file()]
    check_no_leak(command, {path: path.read_text(errors="replace") for path in files})
    if done.status == KILLED:
        memory.inherit(run, team.table, team.counts)
        verdict = json.loads((folder / "report.json").read_text())["verdict"]
        if verdict != "incomplete":
            raise Violation(f"`{command}` leaves a verdict behind when it is killed", verdict)
        return
    answer = Answer.read(command, done, folder)
    attempts.take_in(command, run, answer.rows)
    memory.inherit(run, team.table, team.counts)
    if not run.flaw:
        attempts.check_chances(command, run)
    check_verdict(answer, run, team.table, team.counts, new_only=new_only)
    team.counts.hear_of(run, team.table)
