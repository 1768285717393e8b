"""`history add`: record runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.commands.history import DEFAULT_FILE, HistoryFile
from runner.commands.options.single import Label, Paths
from runner.commands.options.table import TableOptions
from runner.commands.steps.labelling import labelled
from runner.commands.steps.outputs import HISTORY, require_safe_output
from runner.history.database import transaction
from runner.history.writer import add_run
from runner.model.runs import Run, RunKind
from runner.operators.kernels.lookup import add_to_history
from runner.store.discovery import find_runs, with_what_reports_knew
from runner.store.plain_junit import as_one_run
from runner.support.console import note, say
from runner.support.errors import ExitStatus, UserError
from runner.support.files import shown
from runner.support.stop import Stop
from runner.support.text import count

EXAMPLE = "history add test-results"


@dataclass(frozen=True, kw_only=True)
class HistoryAddOptions(TableOptions):
    paths: Paths
    history: HistoryFile = DEFAULT_FILE
    label: Label = ""


def main(options: HistoryAddOptions, stop: Stop) -> ExitStatus:
    require_safe_output(options, HISTORY)
    is_new: list[bool] = []
    for path in options.paths:  # One at a time, since each may hold a million results.
        runs = labelled(options.with_facts(_runs_under(path)), options.label)
        with transaction(options.history, writes=True) as connection:
            is_new += [add_run(connection, run) for run in runs]
            add_to_history(connection, options.history, runs)
    known = f"; {is_new.count(False):,} already there" if False in is_new else ""
    say(f"Added {count(sum(is_new), 'run')} to {shown(options.history)}{known}.")
    return ExitStatus.PASS


def _runs_under(path: Path) -> Iterator[Run]:
    discovery = find_runs([path], probes=True)
    given = with_what_reports_knew(discovery.runs, [path])
    problems = list(map(str, discovery.unreadable))
    for run in given:
        problems += map(str, run.info.problems)
    runs = [run for run in given if _is_worth_adding(run)]
    if not runs:
        raise UserError(problems[0] if problems else f"{shown(path)} has no results to add")
    for problem in problems:
        note(problem)
    plain = [run for run in runs if run.info.kind is RunKind.JUNIT]
    others = [run for run in runs if run.info.kind is not RunKind.JUNIT]
    for run in others + ([as_one_run(plain)] if plain else []):
        if run.info.start:
            yield run
        else:
            note(f"nothing in {shown(path)} says when it ran, so its modification time is used")
            yield replace(run, info=replace(run.info, started=path.stat().st_mtime))


def _is_worth_adding(run: Run) -> bool:
    """A shard that got no file has no results, but without it its night would never be whole."""
    info = run.info
    got_no_file = info.shard is not None and not (info.files or info.problems)
    return info.kind is not RunKind.REPRO and (bool(run.records) or got_no_file)
