"""Which of the runs under a path go into the history."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from runner.model.runs import Run, RunKind
from runner.store.discovery import find_runs, with_what_reports_knew
from runner.store.plain_junit import as_one_run
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.files import shown


def runs_to_add(path: Path) -> Iterator[Run]:
    """The runs under a path, each with a start time. All its plain JUnit counts as one run."""
    discovery = find_runs([path], probes=True)
    given = with_what_reports_knew(discovery.runs, [path])
    problems = list(map(str, discovery.unreadable))
    for run in given:
        problems += map(str, run.info.problems)
    worth_adding = [run for run in given if _is_worth_adding(run)]
    if not worth_adding:
        raise UserError(problems[0] if problems else f"{shown(path)} has no results to add")
    for problem in problems:
        note(problem)

    worth_adding = _without_parts(worth_adding)
    runs = [run for run in worth_adding if run.info.kind is not RunKind.JUNIT]
    if plain_junit := [run for run in worth_adding if run.info.kind is RunKind.JUNIT]:
        runs.append(as_one_run(plain_junit))
    for run in runs:
        if run.info.start:
            yield run
        else:
            note(f"nothing in {shown(path)} says when it ran, so its modification time is used")
            yield replace(run, info=replace(run.info, started=path.stat().st_mtime))


def _without_parts(runs: Sequence[Run]) -> list[Run]:
    """A suite with `part_of` gates changes that may never be merged.

    As a night of its parent, such a run would be the baseline of the next one, and its failures
    and its new tests would be held against the nightly.
    """
    parents = {run.info.part.name: run.info.suite for run in runs if run.info.part.name}
    for part, parent in parents.items():
        note(f"{part} is left out, because it is a part; the history keeps the runs of {parent}")
    return [run for run in runs if not run.info.part.name]


def _is_worth_adding(run: Run) -> bool:
    """A shard that got no file has no results, but without it its night would never be whole."""
    info = run.info
    got_no_file = info.shard is not None and not (info.files or info.problems)
    return info.kind is not RunKind.REPRO and (bool(run.records) or got_no_file)
