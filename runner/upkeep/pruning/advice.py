"""What a report says about the line of an XPASS: whatever `prune` makes of the same evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.history.reader import History
from runner.model.facts import Facts
from runner.model.runs import Run
from runner.table.model import Rule, Table
from runner.upkeep.evidence import Evidence, other_runs_in
from runner.upkeep.pruning.decisions import Action, Decision, decide
from runner.upkeep.pruning.line_evidence import LineEvidence, evidence_for
from runner.upkeep.tracks import Track


@dataclass(frozen=True)
class LineAdvice:
    decision: Decision
    """What `prune` does today."""
    if_trusted: Decision
    """What `prune --min-passes 1` does, which takes each latest pass for a fix."""
    is_proven: bool
    """Whether each test of the line that now passes has all the passes that `prune` wants."""
    has_failed_before: bool
    failing: Sequence[Track]
    """The tests of the line that still fail, with where they do."""
    facts: Sequence[Facts]
    """The facts of each run in which the line's tests ran."""

    @property
    def is_spent(self) -> bool:
        """Whether the line can simply go, as far as anything is known."""
        return self.decision.action is Action.REMOVED or (
            self.if_trusted.action is Action.REMOVED and not self.has_failed_before
        )


def advise(
    rules: Sequence[Rule], runs: Sequence[Run], table: Table, history: History | None
) -> dict[Rule, LineAdvice]:
    if not rules:
        return {}
    if history:
        on_sample = any(run.info.sample for run in runs)
        others = other_runs_in(history, runs, rules, table.counts)
        runs = [*runs, *(run for run in others if on_sample or not run.info.sample)]
    lines = evidence_for(rules, Evidence(runs, table), table)
    return {line.rule: _advice_on(line) for line in lines}


def _advice_on(line: LineEvidence) -> LineAdvice:
    failed = [track for track in line.tracks if track.failures]
    passing = [track for track in line.tracks if line.passes_since_failure(track)]
    return LineAdvice(
        decision=decide(line),
        if_trusted=decide(line, min_passes=1),
        is_proven=all(line.is_fixed(track, min_passes=None) for track in passing),
        has_failed_before=bool(failed),
        failing=[track for track in failed if not line.passes_since_failure(track)],
        facts=line.facts,
    )
