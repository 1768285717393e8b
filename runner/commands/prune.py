"""`prune`: remove from the table what the evidence shows to be fixed, and no more."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options.editing import EditOptions
from runner.commands.options.single import HistoryPath
from runner.commands.outputs import EVIDENCE, require_safe_output
from runner.history.reader import open_history
from runner.judge.verdict import DEFAULT_MIN_PASSES
from runner.model.runs import Run
from runner.model.selectors import Expect
from runner.reports import markdown
from runner.store.discovery import with_what_reports_knew
from runner.support.arguments import flag, positional, value
from runner.support.console import say
from runner.support.errors import ExitStatus, UserError
from runner.support.files import write_atomically
from runner.support.stop import Stop
from runner.support.text import count, one_line, parse_whole_number
from runner.table.issues import settled_by
from runner.table.model import Table
from runner.upkeep.guard import guarded
from runner.upkeep.pruning.decisions import MIN_PASSES_OF_A_FLAKE, Action, Decision, decide
from runner.upkeep.pruning.evidence import gather, with_history
from runner.upkeep.pruning.proposals import proposals_for

EXAMPLE = "prune --history history.db --write"


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions):
    paths: Annotated[
        Sequence[Path],
        positional("PATH", "the evidence: run folders, probes or plain JUnit", Path, "*"),
    ]
    history: HistoryPath = None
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


def main(options: Options, stop: Stop) -> ExitStatus:
    require_safe_output(options, EVIDENCE)
    runs, table = _runs_and_table(options)
    evidence = gather(runs, table)
    decisions = [
        decide(rule, evidence[rule], options.min_passes, skip_to_fail=options.skip_to_fail)
        for rule in table.rules
        if rule in evidence and options.owns(rule)
    ]
    proposals = proposals_for(decisions, table)
    safe = guarded(list(dict.fromkeys(proposals.values())), runs, table)
    harms = {rule: safe.withheld[each] for rule, each in proposals.items() if each in safe.withheld}
    decisions = [
        Decision(each.rule, Action.KEPT, f"{each.why}; without it, {harms[each.rule]}")
        if each.rule in harms
        else each
        for each in decisions
    ]
    text = "\n".join(_as_markdown(decisions, options.min_passes))
    if options.evidence:
        write_atomically(options.evidence, text + "\n")
    settled = [
        f"No failing test is left for {one_line(issue, 1000)}"
        for issue in settled_by(safe.edits, table)
    ]
    options.apply(safe.edits, [text, "", *settled])
    return ExitStatus.PASS


def _runs_and_table(options: Options) -> tuple[list[Run], Table]:
    runs = with_what_reports_knew(options.read_runs(options.paths, probes=True), options.paths)
    if options.history is None:
        if not runs:
            raise UserError("prune needs evidence; give run folders, or --history FILE")
        table = options.load_table(runs)
    else:
        with open_history(options.history) as history:
            table = options.load_table([*runs, *history.runs])
            runs += options.with_facts(
                with_history(runs, history, table.on_any_machine)[len(runs) :]
            )
    if not options.sample and (samples := sum(run.info.sample for run in runs)):
        say(
            f"Ignoring {count(samples, 'run')} on the sample PyTorch, which says nothing about "
            "your build; if this table is for the sample, add --sample.\n"
        )
    return [run for run in runs if options.sample or not run.info.sample], table


def _as_markdown(decisions: Sequence[Decision], min_passes: int | None) -> Iterator[str]:
    changed = [decision for decision in decisions if decision.changes_table]
    passes = count(min_passes or DEFAULT_MIN_PASSES, "independent pass", "independent passes")
    has_flakes = not min_passes and any(each.rule.expect is Expect.FLAKY for each in decisions)
    flakes = f", and a flaky test after {MIN_PASSES_OF_A_FLAKE}" if has_flakes else ""
    yield from (f"### Evidence for {count(len(changed), 'change')} to the table", "")
    yield from (f"A test counts as fixed after {passes} since its last failure{flakes}.", "")
    rows = (
        (d.action.value, *map(markdown.code, (str(d.rule.selector), d.rule.place, d.why)))
        for d in sorted(decisions, key=lambda decision: not decision.changes_table)
    )
    yield from markdown.table(("Decision", "Test", "Line", "Evidence"), rows)
