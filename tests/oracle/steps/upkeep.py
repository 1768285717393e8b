"""Steps that edit the table, keep the history, or only read."""

import json

from tests.oracle.steps import pick
from tests.oracle.truth import edits, readings
from tests.oracle.truth.runs import Violation


def add(team, nights=1, keyword=""):
    if not (runs := team.runs[-nights:]):
        return
    options = ["-k", keyword] if keyword else []
    if _edit(team, runs, "add", *(run.folder for run in runs), *options, may_refuse=bool(keyword)):
        team.counts.accept(runs, team.table, keyword)
        if len(runs) == 1 and not keyword:
            edits.check_accepted(runs[0], team.table)


def prune(team, nights=1, skip_to_fail=False):
    if runs := team.runs[-nights:]:
        options = ["--min-passes", 1, *["--skip-to-fail"] * skip_to_fail]
        _edit(team, runs, "prune", *(run.folder for run in runs), *options)


def check(team, nights=1):
    """`check` exits with 2 for a table with errors, such as an entry that another overrides."""
    if runs := team.runs[-nights:]:
        options = [word for run in runs for word in ("--run", run.folder)]
        _edit(team, runs, "check", *options, may_refuse=True)


def record_history(team):
    """Add the latest run to the history, and look at what has moved."""
    if not team.runs or not team.runs[-1].diary.deeds:
        return
    _require_success(team, "history", "add", team.runs[-1].folder)
    team.history.append(team.runs[-1])
    overview = _require_success(team, "history", "show", "--format", "json")
    readings.check_overview(json.loads(overview.out), team.history)


def parity(team, reference=0):
    if not team.runs:
        return
    here, there = team.runs[-1], pick(team.runs, reference)
    done = team.torchgate("parity", here.folder, "--reference", there.folder, "--format", "json")
    if done.status == 0:  # it refuses a reference in which no test passes
        readings.check_parity(json.loads(done.out), here)


def _edit(team, runs, command, *words, may_refuse=False):
    before = team.table
    done = team.torchgate(command, *words, "--write")
    if done.status and not (may_refuse and done.status == 2):
        raise Violation(f"`{command}` fails", done.err)
    edits.check_edit(command, runs, before, team.table)
    return done.status == 0


def _require_success(team, *words):
    done = team.torchgate(*words)
    if done.status:
        raise Violation(f"`{words[0]} {words[1]}` fails", done.err)
    return done
