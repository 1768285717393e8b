"""`prune`: remove from the table what the evidence shows to be fixed, and no more."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options import EditOptions, HistoryPath
from runner.commands.outputs import EVIDENCE, require_safe_output
from runner.commands.prune.decisions import as_markdown, decide, edits_for
from runner.commands.prune.evidence import gather
from runner.judge.verdict import DEFAULT_MIN_PASSES
from runner.model.records import Run
from runner.store.history.reader import open_history
from runner.store.plain_junit import run_key
from runner.support.arguments import flag, positional, value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import write_atomically
from runner.support.stop import Stop
from runner.support.text import parse_whole_number
from runner.table.model import Table

EXAMPLE = "prune --history history.db --write"


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions):
    paths: Annotated[
        Sequence[Path], positional("PATH", "run folders and probes, or plain JUnit", Path, "*")
    ]
    history: HistoryPath = None
    min_passes: Annotated[
        int, value("N", "independent passes needed (default: 3)", parse_whole_number)
    ] = DEFAULT_MIN_PASSES
    skip_to_fail: Annotated[bool, flag("turn each skip that always fails cleanly into a fail")] = (
        False
    )
    evidence: Annotated[Path | None, value("FILE", "save the evidence here, as Markdown", Path)] = (
        None
    )


def main(options: Options, stop: Stop) -> ExitStatus:
    require_safe_output(options, EVIDENCE)
    runs, table = _runs_and_table(options)
    evidence = gather(runs, table)
    decisions = [
        decide(rule, evidence[rule], options.min_passes, skip_to_fail=options.skip_to_fail)
        for rule in table.rules
        if rule in evidence and options.owns(rule)
    ]
    markdown = "\n".join(as_markdown(decisions, options.min_passes))
    if options.evidence:
        write_atomically(options.evidence, markdown + "\n")
    options.apply(edits_for(decisions), [markdown, ""])
    return ExitStatus.PASS


def _runs_and_table(options: Options) -> tuple[list[Run], Table]:
    runs = options.read_runs(options.paths, probes=True)
    if options.history is None:
        if not runs:
            raise UserError("prune needs evidence; give run folders, or --history FILE")
        return runs, options.load_table(runs)
    with open_history(options.history) as history:
        given = {run_key(run.info) for run in runs}
        stored = [run for run in history.runs if run_key(run.info) not in given]
        table = options.load_table([*runs, *(Run(run.info, [], history.path) for run in stored)])
        runs += options.with_facts(history.as_runs(stored, table.on_any_machine.matches))
    return runs, table
