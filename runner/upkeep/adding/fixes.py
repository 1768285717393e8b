"""The one kind of XPASS that `add` settles: a test that fails on another release only."""

from collections.abc import Callable, Sequence

from runner.model.runs import Run
from runner.table.model import Rule, Table
from runner.upkeep.adding.evidence import Evidence
from runner.upkeep.guard import Proposal
from runner.upkeep.pruning.advice import advise
from runner.upkeep.pruning.proposals import proposals_for


def fixed_by_a_release(
    evidence: Evidence, runs: Sequence[Run], table: Table, owns: Callable[[Rule], bool]
) -> list[Proposal]:
    """Narrow such lines as `prune` would. One pass is enough, since the release explains it."""
    rules = {
        rule: None
        for ours in evidence.fixed
        for other in evidence.by_test[ours.result.id]
        if other.need and other.facts.release != ours.facts.release
        for rule in filter(owns, ours.winners(table))
    }
    decisions = [each.if_trusted for each in advise(list(rules), runs, table, None).values()]
    return list(dict.fromkeys(proposals_for(decisions, table).values()))
