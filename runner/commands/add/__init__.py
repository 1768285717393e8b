"""`add`: from a run's findings to entries that make the same run pass.

First the table's lines follow renamed tests. Each later step has a module: `evidence` chooses the
results to list, `needs` says what each one asks for, and `conditions` says where that applies.
`by_operator` finds the failures that `ops` and `dtypes` can cover, and `entries` writes the lines.
`fixes` narrows a line that only another release needs. The guard has the last word. `counts` keeps
the number of tests in each file.
"""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.add.by_operator import OperatorEntry, operator_entries, with_shared_errors
from runner.commands.add.conditions import Listing, listing_for
from runner.commands.add.counts import recount
from runner.commands.add.entries import Entries
from runner.commands.add.evidence import Evidence, chooser, gather
from runner.commands.add.fixes import fixed_by_a_release
from runner.commands.add.needs import Observation
from runner.commands.options import EditOptions, Into, Paths
from runner.commands.report import with_todays_limit
from runner.judge.earlier import runs_of_earlier_releases
from runner.judge.following import follow_renames
from runner.judge.guard import Proposal, SafeEdits, guarded
from runner.judge.naming import Names
from runner.judge.verdict import UNEXPECTED, judge
from runner.model.runs import Run
from runner.store.discovery import with_what_reports_knew
from runner.support.arguments import value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import read_text, shown
from runner.support.stop import Stop
from runner.support.text import count, some
from runner.table.conditions import Condition
from runner.table.loader import TableFile
from runner.table.model import EntryFields, Table

EXAMPLE = "add test-results -k conv3d --owner kernels --write"


@dataclass(frozen=True, kw_only=True)
class Options(EditOptions):
    paths: Paths
    into: Into = None
    keyword: Annotated[str, value("EXPR", "only the results whose ids match", str, "-k")] = ""
    reason: Annotated[str, value("TEXT", "the entries' reason (default: the error)")] = ""
    issue: Annotated[str, value("URL", "the entries' issue")] = ""
    owner: Annotated[str, value("NAME", "the entries' owner")] = ""

    @property
    def given_fields(self) -> EntryFields:
        """What every new entry gets."""
        reason, issue, owner = (text.strip() for text in (self.reason, self.issue, self.owner))
        return EntryFields(
            reason, issue=issue, owner=owner, added=datetime.date.today().isoformat()
        )


def main(options: Options, stop: Stop) -> ExitStatus:
    runs = [with_todays_limit(r, options.suites_file) for r in options.read_runs(options.paths)]
    into = _file_for_new_entries(options, runs)
    table = options.load_table(runs)
    runs = with_what_reports_knew(runs, options.paths)
    is_chosen = chooser(options.keyword, runs)
    counts = recount(runs, table, options.table_folder, is_chosen)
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
    remarks = [*followed.remarks, *entries.remarks, *_what_is_left(evidence, safe), *counts.remarks]
    options.apply(safe.edits, list(dict.fromkeys(remarks)), [*counts.files.values()])
    return ExitStatus.PASS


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
                f"no entry in {shown(path)} applies to {shown(run.folder)}, as "
                f"{condition.obstacle(run.info.facts)}; name another file with --into"
            )
    return path


def _what_is_left(evidence: Evidence, safe: SafeEdits) -> Iterator[str]:
    """A remark on each kind of finding that the edits do not settle."""
    yield from safe.remarks
    if red := _still_red(evidence.to_list, safe.table):
        names = some([each.result.name for each in red], 10)
        yield f"no entry could be written for {count(len(red), 'result')}, so list by hand: {names}"
    if fixed := _still_red(evidence.fixed, safe.table):
        lines = some(sorted({rule.place for o in fixed for rule in o.winners(safe.table)}), 10)
        yield f"an XPASS needs its line removed, by you or by `prune`: {lines}"
    if evidence.missing:
        missing = count(evidence.missing, "missing result")
        yield f"{missing} cannot be listed; finish the run with --resume"
    if flakes := list(dict.fromkeys(each.result.id for each in evidence.one_offs)):
        yield (
            f"{count(len(flakes), 'test')} failed once and then passed, which is too little for an "
            f"entry ({some(flakes)}); to list one as flaky, select it with -k"
        )


def _still_red(observations: Sequence[Observation], table: Table) -> list[Observation]:
    return [o for o in observations if judge(o.result.attempts, o.winners(table)) in UNEXPECTED]
