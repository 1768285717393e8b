"""Steps that edit the table or the counts, keep the history, or only read."""

import json
from dataclasses import replace
from pathlib import Path

from tests.oracle.steps import pick
from tests.oracle.truth import (
    additions,
    attempts,
    brevity,
    counts,
    edits,
    readings,
    removals,
    strangers,
    timelines,
)
from tests.oracle.truth.runs import Scope, Violation
from tests.oracle.truth.verdicts import REFUSED
from tests.oracle.workplace import remove
from tests.oracle.world import Key


def add(team, nights=1, ago=0, keyword=""):
    """`ago` says how many of the latest nights are left out."""
    if runs := _gates(team, nights, ago):
        options, texts = ["-k", keyword] if keyword else [], team.skiplists
        if edit := _edit(team, "add", runs, [*_folders(runs), *options], may_refuse=keyword):
            additions.check_addition(edit, keyword)
            counts.check_none_is_lowered(texts, team.skiplists)
            counts.check_renamed_files(team.skiplists, runs)
            team.counts.add(runs, team.table)
            team.counts.check_lines("add", team.skiplists)


def add_with_history(team):
    """A test that the history has seen come and go is listed as flaky, whatever it did tonight."""
    if not (team.history and (runs := _gates(team, 1)) and runs[0] is team.history[-1]):
        return
    before = team.table
    done = _require_success(team, "add", runs[0].folder, "--history", "history.db", "--write")
    edit = edits.Edit("add --history", runs, set(), before, team.table, done.out)
    additions.check_against_history(edit, team.history)
    team.counts.add(runs, team.table)


def accept_losses(team, nights=1, ago=0, keyword=""):
    if runs := _gates(team, nights, ago):
        words = [*_folders(runs), "--losses", *(["-k", keyword] if keyword else [])]
        if edit := _edit(team, "add", runs, words, may_refuse=keyword):
            if edit.after is not edit.before:
                raise Violation("`add --losses` edits the table", "see above")
            team.counts.add(runs, team.table, accepts=lambda name: keyword in name)
            team.counts.check_lines("add --losses", team.skiplists)


def prune(team, nights=1, min_passes=1, skip_to_fail=False, with_history=False):
    """With `min_passes` 0, it takes its own defaults."""
    if not (runs := team.runs[-nights:]):
        return
    words = [*_folders(runs), *["--min-passes", min_passes] * bool(min_passes)]
    words += ["--skip-to-fail"] * skip_to_fail
    if with_history and team.history:
        words += ["--history", "history.db"]
        days = {run.day for run in runs}
        runs = [*(run for run in team.history if run.day not in days), *runs]
    removals.check_removal(_edit(team, "prune", runs, words), min_passes, skip_to_fail)


def prune_by_keyword(team, keyword="basic"):
    """It leaves each line that has no test with the keyword."""
    if runs := team.runs[-1:]:
        words = [*_folders(runs), "--min-passes", 1, "-k", keyword]
        if edit := _edit(team, "prune", runs, words, may_refuse=True):
            removals.check_keyword(edit, keyword)


def check(team, nights=1):
    """`check` exits with 2 for a table with errors, such as an entry that another overrides."""
    if runs := _gates(team, nights):
        words = [word for run in runs for word in ("--run", run.folder)]
        if edit := _edit(team, "check", runs, words, may_refuse=True):
            edits.check_following(edit)


def probe(team):
    run, folder = team.new_run(Scope()), Path("probes")
    remove(folder)
    team.install(team.world)
    team.simulator.prepare(run.diary)
    team.torchgate("probe", team.world.suite, "--out", folder, "--jobs", 1, "--timeout", 20)
    for path in folder.glob("*/results.jsonl"):
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        whole = [file.name for file in run.files if run.listing(Key(file.name)).hides]
        ids = [key.id for key in run.diary.attempts if not key.is_file]
        run = replace(run, is_probe=True, scope=Scope(only=frozenset([*whole, *ids])))
        attempts.take_in("probe", run, rows)
        team.archive(run, path.parent)
        if team.torchgate("report", path.parent, "--out", "refused").status != REFUSED:
            raise Violation("`report` gives a verdict for a probe", "see above")


def record_history(team):
    """Add the latest run to the history, and ask it about a test that has gone wrong."""
    if not team.runs or team.runs[-1] in team.history or not team.runs[-1].diary.attempts:
        return
    latest = team.runs[-1]
    if latest.flaw and any(run.day == latest.day for run in team.history):
        return  # Of two unfinished copies of a night, the history may keep either.
    _require_success(team, "history", "add", latest.folder)
    team.history = [*(run for run in team.history if run.day != latest.day), latest]
    troubled = []
    for key in latest.cases:
        if latest.ran(key) and any(timelines.has_gone_wrong(key, run) for run in team.history):
            troubled.append(key)
    if troubled and not latest.is_probe:
        key = pick(troubled, latest.day)
        shown = _require_success(team, "history", "show", key.id, "--format", "json")
        readings.check_timeline(json.loads(shown.out), key, latest.family, team.history)


def parity(team, reference=0):
    if not (runs := _gates(team, len(team.runs))):
        return
    here, there = runs[-1], pick(runs, reference)
    done = team.torchgate("parity", here.folder, "--reference", there.folder, "--format", "json")
    if done.status == 0:  # It refuses a reference in which no test passes.
        readings.check_parity(json.loads(done.out), here)
    if team.history:
        overview = _require_success(team, "history", "show", "--format", "json")
        readings.check_overview(json.loads(overview.out), team.history)


def _gates(team, nights, ago=0):
    runs = team.gates
    return runs[: len(runs) - ago][-nights:]


def _folders(runs):
    return [run.folder for run in runs]


def _edit(team, command, runs, words, *, may_refuse=False):
    """None if the command refuses."""
    before, texts = team.table, team.skiplists
    done = team.torchgate(command, *words, "--write")
    if done.status == REFUSED and may_refuse and texts == team.skiplists:
        return None
    if done.status:
        raise Violation(f"`{command}` fails", done.err)
    readings.check_no_leak(command, team.skiplists)
    counts.check_comments(command, texts, team.skiplists)
    edit = edits.Edit(command, runs, counts.families_in(texts), before, team.table, done.out)
    edits.check_reach(edit)
    strangers.check_strangers(edit)
    strangers.check_placeholders(edit)
    brevity.check_nothing_is_needless(edit)
    return edit


def _require_success(team, *words):
    done = team.torchgate(*words)
    if done.status:
        raise Violation(f"`{words[0]} {words[1]}` fails", done.err)
    return done
