"""`prune`: remove from the table what the evidence shows to be fixed, and no more."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options.editing import EditOptions
from runner.commands.options.single import HistoryPath
from runner.commands.steps.outputs import EVIDENCE, require_safe_output
from runner.history.reader import open_history
from runner.model.runs import Run
from runner.reports.pruning import as_markdown
from runner.store.discovery import with_what_reports_knew
from runner.support.arguments import flag, positional, value
from runner.support.console import say
from runner.support.errors import ExitStatus, UserError
from runner.support.files import write_atomically
from runner.support.stop import Stop
from runner.support.text import count, one_line, parse_whole_number
from runner.table.issues import settled_by
from runner.table.model import Table
from runner.upkeep.evidence import Evidence, other_runs_in
from runner.upkeep.keyword_filter import result_filter
from runner.upkeep.pruning.line_evidence import evidence_for
from runner.upkeep.pruning.proposals import prune

EXAMPLE = "prune --history history.db --write"


@dataclass(frozen=True, kw_only=True)
class PruneOptions(EditOptions):
    paths: Annotated[
        Sequence[Path],
        positional("PATH", "the evidence: run folders, probes or plain JUnit", Path, "*"),
    ]
    history: HistoryPath = None
    keyword: Annotated[
        str, value("EXPR", "change only the lines of the tests whose ids match", str, "-k")
    ] = ""
    min_passes: Annotated[
        int | None,
        value(
            "N",
            "the independent passes that prove a fix (default: 3, and 30 for flaky)",
            parse_whole_number,
        ),
    ] = None
    sample: Annotated[bool, flag("take the runs on the sample PyTorch as evidence too")] = False
    skip_to_fail: Annotated[
        bool, flag("turn each skip whose test always fails cleanly into `expect: fail`")
    ] = False
    evidence: Annotated[
        Path | None, value("FILE", "also write the evidence to this file, as Markdown", Path)
    ] = None


def main(options: PruneOptions, stop: Stop) -> ExitStatus:
    require_safe_output(options, EVIDENCE)
    runs, table = _runs_and_table(options)
    evidence = Evidence(runs, table)
    lines = evidence_for(list(filter(options.owns, table.rules)), evidence, table)
    if options.keyword:
        is_chosen = result_filter(options.keyword, runs)
        lines = [line for line in lines if any(map(is_chosen, line.by_test))]
    pruning = prune(lines, evidence, table, options.min_passes, skip_to_fail=options.skip_to_fail)
    text = as_markdown(pruning.decisions, options.min_passes)
    if options.evidence:
        write_atomically(options.evidence, text + "\n")
    settled = [
        f"No failing test is left for {one_line(issue, 1000)}"
        for issue in settled_by(pruning.edits, table)
    ]
    options.apply(pruning.edits, [text, "", *pruning.remarks, *settled])
    return ExitStatus.PASS


def _runs_and_table(options: PruneOptions) -> tuple[list[Run], Table]:
    runs = with_what_reports_knew(options.read_runs(options.paths, probes=True), options.paths)
    if options.history is None:
        if not runs:
            raise UserError("prune needs evidence; give run folders, or --history FILE")
        table = options.load_table(runs)
    else:
        with open_history(options.history) as history:
            table = options.load_table([*runs, *history.runs])
            runs += options.with_facts(other_runs_in(history, runs, table.rules, table.counts))
    if not options.sample and (samples := sum(run.info.sample for run in runs)):
        say(
            f"Ignoring {count(samples, 'run')} on the sample PyTorch, which says nothing about "
            "your build; if this table is for the sample, add --sample.\n"
        )
    return [run for run in runs if options.sample or not run.info.sample], table
