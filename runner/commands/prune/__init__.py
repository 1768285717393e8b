"""`prune`: remove from the table what the evidence shows to be fixed, and no more."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options import EditOptions, Paths
from runner.commands.outputs import require_replaceable
from runner.commands.prune.decisions import as_markdown, decide, edits_for
from runner.commands.prune.evidence import gather
from runner.support.arguments import flag, value
from runner.support.errors import ExitStatus
from runner.support.files import write_atomically
from runner.support.stop import Stop
from runner.support.text import parse_whole_number


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions):
    paths: Paths
    min_passes: Annotated[
        int, value("N", "independent passes needed (default: 3)", parse_whole_number)
    ] = 3
    skip_to_fail: Annotated[bool, flag("turn each skip that always fails cleanly into a fail")] = (
        False
    )
    evidence: Annotated[Path | None, value("FILE", "also write it here, as Markdown", Path)] = None


def main(options: Options, stop: Stop) -> ExitStatus:
    if options.evidence:
        require_replaceable("--evidence", options.evidence, b"### Evidence")
    runs = options.read_runs(options.paths, probes=True)
    table, folder = options.load_table(runs), options.table_folder.resolve()
    evidence = gather(runs, table)
    decisions = [
        decide(rule, evidence[rule], options.min_passes, skip_to_fail=options.skip_to_fail)
        for rule in table.rules
        if rule in evidence and rule.entry.path.absolute().parent.resolve().is_relative_to(folder)
    ]
    markdown = "\n".join(as_markdown(decisions, options.min_passes))
    if options.evidence:
        write_atomically(options.evidence, markdown + "\n")
    options.apply(edits_for(decisions), [markdown, ""])
    return ExitStatus.PASS
