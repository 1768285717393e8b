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
    matrix = []
    for suite in suites:
        for index in range(1, len(plan.suites[suite.own_name]) + 1):
            shard = Shard(index, len(plan.suites[suite.own_name]))
            name = run_folder.name_for(suite.own_name, shard)
            matrix.append(
                {"suite": suite.own_name, "shard": str(shard), "name": name, "runner": suite.runner}
            )
    matrix = _for_each_release(matrix, plan)
    _note_what_github_would_do(matrix)
    say(
        f"Run each as: {program.command('run', 'SUITE', '--shard', 'I/N', '--plan', shown(path))}",
        sys.stderr,
    )
    github.set_output("matrix", json.dumps({"include": matrix}))
    say(json.dumps({"include": matrix}))


def _for_each_release(rows: list[dict[str, str]], plan: Plan) -> list[dict[str, str]]:
    """Repeat the rows for each release that the plan names, with a name for each artifact."""
    releases = list(dict.fromkeys(family["torch"] for family in plan.families if "torch" in family))
    suffixes = [f"-torch{re.sub(r'[^0-9A-Za-z.]', '_', torch)}" for torch in releases]
    return [
        {**row, "name": row["name"] + suffix * (len(releases) > 1), "torch": torch}
        for torch, suffix in zip(releases, suffixes, strict=True)
        for row in rows
    ] or rows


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
