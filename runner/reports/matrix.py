"""The CI matrix of a plan: a row for each job."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from runner.model.plan import Plan
from runner.model.runs import Shard
from runner.pytorch.suites import Suite
from runner.reports import github
from runner.store import folder as run_folder
from runner.support import program
from runner.support.console import note, say
from runner.support.files import shown
from runner.support.text import some

_MOST_JOBS_ON_GITHUB = 256


def announce(plan: Plan, suites: Sequence[Suite], path: Path) -> None:
    """Print the next step on standard error, and the matrix on standard output."""
    matrix = _for_each_release(_rows(plan, suites), plan)
    _note_what_github_would_do(matrix)
    command = program.command("run", "SUITE", "--shard", "I/N", "--plan", shown(path))
    say(f"Run each as: {command}", sys.stderr)
    text = json.dumps({"include": matrix})
    github.set_output("matrix", text)
    say(text)


def _rows(plan: Plan, suites: Sequence[Suite]) -> list[dict[str, str]]:
    rows = []
    for suite in suites:
        total = len(plan.suites[suite.own_name])
        for index in range(1, total + 1):
            shard = Shard(index, total)
            name = run_folder.name_for(suite.own_name, shard)
            rows.append(
                {"suite": suite.own_name, "shard": str(shard), "name": name, "runner": suite.runner}
            )
    return rows


def _for_each_release(rows: list[dict[str, str]], plan: Plan) -> list[dict[str, str]]:
    """Repeat the rows for each release that the plan names, with a name for each artifact."""
    releases = list(dict.fromkeys(family["torch"] for family in plan.families if "torch" in family))
    if not releases:
        return rows
    repeated = []
    for torch in releases:
        suffix = "-torch" + re.sub(r"[^0-9A-Za-z.]", "_", torch) if len(releases) > 1 else ""
        repeated += [{**row, "name": row["name"] + suffix, "torch": torch} for row in rows]
    return repeated


def _note_what_github_would_do(matrix: list[dict[str, str]]) -> None:
    if len(matrix) > _MOST_JOBS_ON_GITHUB:
        note(
            f"the matrix has {len(matrix):,} rows, and GitHub refuses one of over "
            f"{_MOST_JOBS_ON_GITHUB}; ask for fewer --shards, or plan each suite by itself"
        )
    unplaced = sorted({row["suite"] for row in matrix if row["runner"] == Suite.runner})
    if unplaced and os.environ.get("GITHUB_ACTIONS"):
        note(
            f"the matrix sends {some(unplaced)} to {Suite.runner}, which has no GPU; to choose "
            "other machines, set 'runner' in suites.yaml"
        )
