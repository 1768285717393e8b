"""`add`: from a run's findings to entries that make the same run pass.

The steps, in order:

1. The table's lines follow the tests that were renamed.
2. `evidence` chooses the results to list, and `fixes` narrows the lines that only another release
   of torch still needs.
3. `needs` says which entry each result needs, and `conditions` says where that entry applies.
4. `by_operator` finds the failures that `ops` and `dtypes` can cover. `entries` writes the lines.
5. `guard` withholds each edit that would harm one of the given runs.
6. `counts.recount` raises the number of tests in each file. With `--losses` it is the only step,
   and also lowers them.
"""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options.editing import EditOptions
from runner.commands.options.single import Into, Paths
from runner.compare.earlier import runs_of_earlier_releases
from runner.counts.recount import Recount, recount
from runner.judge.verdict import UNEXPECTED, judge
from runner.model.runs import Run
from runner.store.discovery import with_what_reports_knew
from runner.store.leftovers import without_leftovers
from runner.support.arguments import flag, value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import read_text, shown
from runner.support.stop import Stop
from runner.support.text import count, some
from runner.table.conditions import Condition
from runner.table.editor import Edits
from runner.table.loader import TableFile
from runner.table.model import EntryFields, Table
from runner.upkeep.adding.by_operator import OperatorEntry, operator_entries, with_shared_errors
from runner.upkeep.adding.conditions import Listing, listing_for
from runner.upkeep.adding.entries import Entries
from runner.upkeep.adding.evidence import Evidence, chooser, gather, selector_of
from runner.upkeep.adding.fixes import fixed_by_a_release
from runner.upkeep.adding.needs import Observation
from runner.upkeep.following import follow_renames
from runner.upkeep.guard import Proposal, SafeEdits, guarded
from runner.upkeep.naming import Names

EXAMPLE = "add test-results -k conv3d --owner kernels --write"


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions):
    paths: Paths
    into: Into = None
    keyword: Annotated[str, value("EXPR", "list only the tests whose ids match", str, "-k")] = ""
    losses: Annotated[bool, flag("accept the lost tests, and list no test")] = False
    reason: Annotated[str, value("TEXT", "the reason of the new entries (default: the error)")] = ""
    issue: Annotated[str, value("URL", "the issue of the new entries")] = ""
    owner: Annotated[str, value("NAME", "the owner of the new entries")] = ""

    @property
    def given_fields(self) -> EntryFields:
        """The fields that every new entry gets."""
        reason, issue, owner = (text.strip() for text in (self.reason, self.issue, self.owner))
        return EntryFields(
            reason, issue=issue, owner=owner, added=datetime.date.today().isoformat()
        )


def main(options: Options, stop: Stop) -> ExitStatus:
    runs = without_leftovers(options.read_runs(options.paths), options.paths)
    runs = with_what_reports_knew(list(map(options.with_todays_limit, runs)), options.paths)
    table = options.load_table(runs)
    if options.losses:
        edits, remarks = Edits(), list[str]()
        counts = recount(runs, table, options.table_folder, _files_to_accept(options))
    else:
        edits, remarks = _list_findings(options, runs, table)
        counts = recount(runs, table, options.table_folder, accepts=lambda file: False)
    for path, edit in counts.rewrites.items():
        edits.rewrite(path, edit)
    options.apply(edits, [*remarks, *_remarks_on_counts(options, counts)])
    return ExitStatus.PASS


def _files_to_accept(options: Options) -> Callable[[str], bool]:
    if options.into or options.reason or options.issue or options.owner:
        raise UserError("--losses lists no test; drop --into, --reason, --issue and --owner")
    return selector_of(options.keyword)


def _remarks_on_counts(options: Options, counts: Recount) -> Iterator[str]:
    yield from counts.remarks
    yield from (f"accepting a loss: {loss}" for loss in counts.accepted)
    yield from (f"not accepted: {loss}" for loss in counts.standing)
    if counts.standing and not options.losses:
        yield f"to accept lost tests: {options.advice.accept_losses(*options.paths)}"
    elif options.losses and not counts.accepted:
        yield "There is no loss to accept. Only a file that ran in full can have one accepted."


def _list_findings(options: Options, runs: list[Run], table: Table) -> tuple[Edits, list[str]]:
    into = _file_for_new_entries(options, runs)
    is_chosen = chooser(options.keyword, runs)
    followed = follow_renames(
        runs, table, lambda rule, test: options.owns(rule) and is_chosen(test)
    )
    runs, earlier = followed.runs, runs_of_earlier_releases(runs)
    evidence = gather(runs, earlier, followed.safe.table, options.keyword)
    narrowings = fixed_by_a_release(evidence, runs, followed.safe.table, options.owns)
    listings = _listings(evidence, options.suites_file.roots)
    entries = Entries(followed.safe.table, into, options.given_fields, Names(runs))
    by_operator = list(operator_entries(listings, evidence, runs, followed.safe.table))

    def guard(additions: list[Proposal]) -> SafeEdits:
        proposals = [*narrowings, *additions]
        return guarded(proposals, [*runs, *earlier], followed.safe.table, followed.safe.edits)

    safe = _listed(listings, by_operator, entries, guard)
    remarks = [*followed.remarks, *entries.remarks, *_what_is_left(evidence, safe)]
    return safe.edits, list(dict.fromkeys(remarks))


def _listings(evidence: Evidence, roots: Sequence[Path]) -> list[Listing]:
    by_test = evidence.by_test
    return with_shared_errors(
        [listing_for(o, by_test[o.result.id], roots) for o in evidence.to_list]
    )


def _listed(
    listings: Sequence[Listing],
    by_operator: Sequence[OperatorEntry],
    entries: Entries,
    guard: Callable[[list[Proposal]], SafeEdits],
) -> SafeEdits:
    """Where the guard withholds an entry with `ops` or `dtypes`, its tests are listed by name."""
    proposed = {entries.by_operator(entry): entry for entry in by_operator}
    while True:
        covered = {listing for entry in proposed.values() for listing in entry.listings}
        by_name = entries.by_name([listing for listing in listings if listing not in covered])
        safe = guard([*proposed, *by_name])
        if safe.withheld.keys().isdisjoint(proposed):
            return safe
        proposed = {each: entry for each, entry in proposed.items() if each not in safe.withheld}


def _file_for_new_entries(options: Options, runs: Sequence[Run]) -> Path:
    platforms = {run.info.facts.platform for run in runs}
    name = platforms.pop() if len(platforms) == 1 else None
    path = options.table_file(options.into, f"{name or 'known'}-failures.yaml")
    condition = TableFile(path, read_text(path).text).condition if path.exists() else Condition()
    for run in runs:
        if not condition.holds(run.info.facts):
            raise UserError(
                f"no entry in {shown(path)} applies to {shown(run.folder)}, because "
                f"{condition.obstacle(run.info.facts)}; name another file with --into"
            )
    return path


def _what_is_left(evidence: Evidence, safe: SafeEdits) -> Iterator[str]:
    """A remark on each kind of finding that the edits do not settle."""
    yield from safe.remarks
    if red := _still_red(evidence.to_list, safe.table):
        names = some([each.result.name for each in red], 10)
        yield f"no entry could be written for {count(len(red), 'result')}; list by hand: {names}"
    if fixed := _still_red(evidence.fixed, safe.table):
        lines = some(sorted({rule.place for o in fixed for rule in o.winners(safe.table)}), 10)
        yield f"`add` cannot settle an XPASS; remove its line yourself, or with `prune`: {lines}"
    if evidence.missing:
        missing = count(evidence.missing, "missing result")
        yield f"{missing} cannot be listed; finish the run with --resume"
    if flakes := list(dict.fromkeys(each.result.id for each in evidence.one_offs)):
        yield (
            f"{count(len(flakes), 'test')} failed once and then passed, which is too little for an "
            f"entry ({some(flakes)}); to list such a test as flaky, select it with -k"
        )


def _still_red(observations: Sequence[Observation], table: Table) -> list[Observation]:
    return [o for o in observations if judge(o.result.attempts, o.winners(table)) in UNEXPECTED]
