"""From the findings of some runs to safe changes of the table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.history.reader import History
from runner.judge.verdict import UNEXPECTED, Status, judge
from runner.model.ids import ResultKey, TestId
from runner.model.runs import Run
from runner.support.text import count, some
from runner.table.editor import Edits
from runner.table.model import EntryFields, Rule, Table
from runner.upkeep.adding.exact_selectors import ExactSelectors
from runner.upkeep.adding.listing import Listing, with_shared_errors
from runner.upkeep.adding.new_lines import NewLines
from runner.upkeep.adding.operator_groups import OperatorEntry, OperatorGroups
from runner.upkeep.adding.triage import Triage
from runner.upkeep.adding.wanted_entry import entry_for
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import remarks_on_spared
from runner.upkeep.follow_renames import follow_renames
from runner.upkeep.guard import SafeEdits, guarded
from runner.upkeep.proposal import Proposal
from runner.upkeep.pruning.decisions import decide
from runner.upkeep.pruning.line_evidence import evidence_for
from runner.upkeep.pruning.proposals import proposals_for
from runner.upkeep.tracks import Track


@dataclass(frozen=True)
class AddRequest:
    into: Path
    given_fields: EntryFields
    """The fields that every new entry gets."""
    is_chosen: Callable[[TestId], bool]
    """Whether `-k` selects a test."""
    lists_any_flake: bool
    """Whether a test that failed once and then passed gets an entry too."""
    owns: Callable[[Rule], bool]
    """Whether a line may be changed."""
    roots: Sequence[Path]
    """The roots of the table's suites."""


def additions(
    runs: Sequence[Run], table: Table, request: AddRequest, history: History | None
) -> tuple[Edits, list[str]]:
    """The edits, and remarks on them and on what they do not settle."""

    def may_follow(rule: Rule, test: TestId) -> bool:
        return request.owns(rule) and request.is_chosen(test)

    followed = follow_renames(runs, table, may_follow, history)
    evidence, table = followed.evidence, followed.safe.table
    triage = Triage(
        evidence, table, request.is_chosen, request.roots, lists_any_flake=request.lists_any_flake
    )
    narrowings = _fixed_by_a_release(triage, evidence, table, request.owns)
    listings = with_shared_errors(triage.to_list)
    lines = NewLines(table, request.into, request.given_fields, ExactSelectors(evidence.runs))
    groups = OperatorGroups(listings, triage.results, evidence, table)
    by_operator = {lines.by_operator(entry): entry for entry in groups.entries()}

    # Where the guard withholds an entry with `ops` or `dtypes`, its tests are listed by name.
    while True:
        by_name = lines.by_name(_not_covered(listings, by_operator.values()))
        safe = guarded([*narrowings, *by_operator, *by_name], evidence, table, followed.safe.edits)
        if safe.withheld.keys().isdisjoint(by_operator):
            break
        for proposal in safe.withheld:
            by_operator.pop(proposal, None)

    remarks = [*followed.remarks, *lines.remarks, *safe.remarks]
    remarks += remarks_on_spared(triage.spared, evidence.nights)
    remarks += _remarks_on_what_is_left(triage, safe, request.is_chosen)
    return safe.edits, list(dict.fromkeys(remarks))


def _not_covered(listings: Sequence[Listing], entries: Iterable[OperatorEntry]) -> list[Listing]:
    covered: set[Listing] = set()
    for entry in entries:
        covered.update(entry.listings)
    return [listing for listing in listings if listing not in covered]


def _fixed_by_a_release(
    triage: Triage, evidence: Evidence, table: Table, owns: Callable[[Rule], bool]
) -> list[Proposal]:
    """The one XPASS that `add` settles: that of a test which fails on another release.

    Its line is narrowed as `prune` would. One pass is enough, since the release explains it.
    """
    rules: dict[Rule, None] = {}
    for track in triage.fixed:
        for other in triage.tracks[track.test]:
            is_other_release = other.facts.release != track.facts.release
            if is_other_release and other.ran and entry_for([other]):
                rules |= dict.fromkeys(filter(owns, track.ran[-1].winners(table)))
    if not rules:
        return []
    decisions = []
    for line in evidence_for(list(rules), evidence, table):
        decisions.append(decide(line, min_passes=1))
        triage.spared |= dict.fromkeys(line.silent.values())
    return list(dict.fromkeys(proposals_for(decisions, table).values()))


def _remarks_on_what_is_left(
    triage: Triage, safe: SafeEdits, is_chosen: Callable[[TestId], bool]
) -> Iterator[str]:
    """A remark on each kind of finding that the edits do not settle."""
    listed = [listing.track for listing in triage.to_list]
    unsettled = [track for track in listed if track.test not in safe.settled]
    if red := _still_red(unsettled, safe.table):
        names = some([str(ResultKey(track.test, track.variant)) for track in red], 10)
        yield f"no entry could be written for {count(len(red), 'result')}; list by hand: {names}"

    if xpasses := _still_red(triage.fixed, safe.table):
        places: set[str] = set()
        for track in xpasses:
            places.update(rule.place for rule in track.ran[-1].winners(safe.table))
        lines = some(sorted(places), 10)
        yield f"`add` cannot settle an XPASS; remove its line yourself, or with `prune`: {lines}"

    missing = [result.id for result in triage.results if result.status is Status.MISSING]
    if number := sum(map(is_chosen, missing)):
        yield f"{count(number, 'missing result')} cannot be listed; finish the run with --resume"

    if tests := _tests_of(triage.recoveries):
        tests_are = count(len(tests), "test is", "tests are")
        yield f"{tests_are} fixed since an earlier night, and so not listed ({some(tests)})"

    if tests := _tests_of(triage.one_offs):
        yield (
            f"{count(len(tests), 'test')} failed once and then passed, which is too little for an "
            f"entry ({some(tests)}); to list such a test as flaky, select it with -k"
        )


def _tests_of(tracks: Sequence[Track]) -> list[TestId]:
    return list(dict.fromkeys(track.test for track in tracks))


def _still_red(tracks: Sequence[Track], table: Table) -> list[Track]:
    red = []
    for track in tracks:
        latest = track.ran[-1]
        if judge(latest.attempts, latest.winners(table)) in UNEXPECTED:
            red.append(track)
    return red
