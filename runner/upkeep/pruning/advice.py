"""What a report says about the line of an XPASS: whatever `prune` makes of the same evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from runner.history.reader import History
from runner.model.facts import Facts
from runner.model.runs import Run
from runner.table.model import Rule, Table
from runner.upkeep.pruning.decisions import Action, Decision, decide
from runner.upkeep.pruning.evidence import PassTally, gather, with_history


@dataclass(frozen=True)
class LineAdvice:
    decision: Decision
    """What `prune` does today."""
    if_trusted: Decision
    """What `prune --min-passes 1` does, which takes each latest pass for a fix."""
    has_failed_before: bool
    failing: Sequence[PassTally]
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
    index = Table(rules).on_any_machine
    runs = [
        replace(run, records=[r for r in run.records if r.id.is_file or index.matches(r.id)])
        for run in runs
    ]
    if history:
        on_sample = any(run.info.sample for run in runs)
        runs = [
            run for run in with_history(runs, history, index) if on_sample or not run.info.sample
        ]
    found = gather(runs, table)
    return {
        rule: LineAdvice(
            decide(rule, evidence),
            decide(rule, evidence, min_passes=1),
            any(tally.failures for tally in evidence.tallies.values()),
            [tally for tally in evidence.tallies.values() if tally.failures and not tally.streak],
            evidence.facts,
        )
        for rule in rules
        if (evidence := found.get(rule))
    }
