"""`history add`: record runs."""

from dataclasses import dataclass

from runner.commands.history import DEFAULT_FILE, HistoryFile
from runner.commands.options.single import Label, Paths
from runner.commands.options.table import TableOptions
from runner.commands.steps.labelling import labelled
from runner.commands.steps.outputs import HISTORY, require_safe_output
from runner.history.database import transaction
from runner.history.intake import runs_to_add
from runner.history.writer import add_run
from runner.operators.kernels.lookup import add_to_history
from runner.support.console import say
from runner.support.errors import ExitStatus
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
    added = already_there = 0
    for path in options.paths:  # One at a time, since each may hold a million results.
        runs = labelled(options.with_facts(runs_to_add(path)), options.label)
        with transaction(options.history, writes=True) as connection:
            for run in runs:
                if add_run(connection, run):
                    added += 1
                else:
                    already_there += 1
            add_to_history(connection, options.history, runs)
    known = f"; {already_there:,} already there" if already_there else ""
    say(f"Added {count(added, 'run')} to {shown(options.history)}{known}.")
    return ExitStatus.PASS
