"""Making the table's lines follow their tests to new names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from runner.history.reader import History
from runner.judge.rule_matches import matched
from runner.model.ids import TestId
from runner.model.runs import Run
from runner.model.selectors import Selector
from runner.support.text import count
from runner.table.model import Rule, Table
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import Families
from runner.upkeep.guard import SafeEdits, guarded
from runner.upkeep.proposal import Proposal, Renaming
from runner.upkeep.renamed_lines import Move, RenamesBetween, moves_for, renames_in


@dataclass(frozen=True)
class FollowedRenames:
    safe: SafeEdits
    evidence: Evidence
    """The runs, less the results of tests that have since been renamed on the same family."""
    renamings: list[Renaming]

    @property
    def remarks(self) -> Iterator[str]:
        if lines := {renaming.rule for renaming in self.renamings}:
            following = count(len(lines), "line follows its test", "lines follow their tests")
            yield f"{following} to a new name"
        if kept := {renaming.rule for renaming in self.renamings if renaming.keeps_old}:
            yield (
                f"{count(len(kept), 'old line stays', 'old lines stay')} for the other release or "
                "machines; once you no longer test those, `check --run` names the lines that can go"
            )
        yield from self.safe.remarks


def follow_renames(
    runs: Sequence[Run],
    table: Table,
    may_follow: Callable[[Rule, TestId], bool],
    history: History | None = None,
) -> FollowedRenames:
    """Give the lines of renamed tests their new names.

    An old line stays beside the new one for as long as another family may need it.
    """
    steps = list(renames_in(runs, table))
    current_runs = [_without_old_names(run, steps) for run in runs]
    evidence = Evidence(current_runs, table, history)
    tests_by_move, still_needed = _lines_to_move(steps, table, evidence.families, may_follow)
    if not tests_by_move:
        return FollowedRenames(guarded([], evidence, table), evidence, [])
    still_needed.update(matched(current_runs, table))
    already_listed = {(rule.selector, rule.entry.condition) for rule in table.rules}

    def propose(moves: Iterable[Move]) -> dict[Proposal, Move]:
        proposals = {}
        for move in moves:
            if (move.selector, move.rule.entry.condition) not in already_listed:
                renaming = Renaming(move.rule, move.selector, keeps_old=move.rule in still_needed)
                proposals[Proposal(renamed=[renaming])] = move
        return proposals

    proposals = propose(tests_by_move)
    safe = guarded(list(proposals), evidence, table)

    # The guard withholds a line for several tests if some of them pass now. Each of its tests is
    # then proposed alone, so that those that still fail get a line.
    withheld = [proposals[proposal] for proposal in safe.withheld]
    test_by_test = []
    for move in withheld:
        test_by_test += [Move(move.rule, Selector.of(test)) for test in sorted(tests_by_move[move])]
    if test_by_test != withheld:
        for proposal in safe.withheld:
            del proposals[proposal]
        proposals |= propose(test_by_test)
        safe = guarded(list(proposals), evidence, table)

    renamings = [proposal.renamed[0] for proposal in proposals if proposal not in safe.withheld]
    return FollowedRenames(safe, evidence, renamings)


def _lines_to_move(
    steps: Sequence[RenamesBetween],
    table: Table,
    families: Families,
    may_follow: Callable[[Rule, TestId], bool],
) -> tuple[dict[Move, set[TestId]], set[Rule]]:
    """The renamed tests that each move is for, and the old lines that other families need."""
    tests_by_move: dict[Move, set[TestId]] = {}
    still_needed: set[Rule] = set()
    for step in steps:
        others = families.besides(step.after)
        without_runs = [facts for family, facts in others.items() if not family.nights]
        for move, test in moves_for(step, table):
            if not may_follow(move.rule, test):
                continue
            tests_by_move.setdefault(move, set()).add(test)
            condition = move.rule.entry.condition
            if step.crosses_families or any(map(condition.may_hold_in_a_run, without_runs)):
                still_needed.add(move.rule)
    return tests_by_move, still_needed


def _without_old_names(run: Run, steps: Sequence[RenamesBetween]) -> Run:
    old_names: set[TestId] = set()
    for step in steps:
        if (step.after.suite, step.after.family) == (run.info.suite, run.info.family):
            old_names.update(rename.old for rename in step.renames)
    if not old_names:
        return run
    return replace(run, records=[record for record in run.records if record.id not in old_names])
