"""`add`: from a run's findings to entries that make the same run pass.

Each step has a module: `evidence` chooses the results to list, `needs` says what each one asks for,
`conditions` says where that applies, `by_operator` finds the failures that `ops` and `dtypes` can
cover, and `entries` writes the lines. The guard has the last word. `counts` keeps the number of
tests in each file.
"""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.add.by_operator import operator_entries, with_shared_errors
from runner.commands.add.conditions import Listing, listing_for
from runner.commands.add.counts import recount, with_what_reports_knew
from runner.commands.add.entries import Entries
from runner.commands.add.evidence import Evidence, chooser, gather
from runner.commands.options import EditOptions, Into, Paths
from runner.commands.report import with_todays_limit
from runner.judge.guard import SafeEdits, guarded
from runner.judge.naming import Names
from runner.judge.verdict import UNEXPECTED, judge
from runner.model.records import Run
from runner.support.arguments import value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import read_text, shown
from runner.support.stop import Stop
from runner.support.text import count, some
from runner.table.conditions import Condition
from runner.table.loader import TableFile
from runner.table.model import EntryFields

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
    counts = recount(runs, table, options.table_folder, chooser(options.keyword, runs))
    evidence = gather(runs, table, options.keyword)
    listings = [
        listing_for(each, evidence.by_test[each.result.id], options.suites_file.roots)
        for each in evidence.to_list
    ]
    listings = with_shared_errors(listings)
    entries = Entries(table, into, options.given_fields, Names(runs))
    by_operator = list(operator_entries(listings, evidence, runs, table))
    covered = {listing for entry in by_operator for listing in entry.listings}
    by_name = entries.by_name([listing for listing in listings if listing not in covered])
    safe = guarded([*map(entries.by_operator, by_operator), *by_name], runs, table)
    remarks = [*_remarks(evidence), *entries.remarks, *_what_stays_red(listings, safe)]
    options.apply(
        safe.edits, list(dict.fromkeys(remarks + counts.remarks)), [*counts.files.values()]
    )
    return ExitStatus.PASS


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


def _remarks(evidence: Evidence) -> Iterator[str]:
    if evidence.missing:
        missing = count(evidence.missing, "missing result")
        yield f"{missing} cannot be listed; finish the run with --resume"
    if fixed := sorted({str(each.result.entry) for each in evidence.fixed}):
        yield f"an XPASS needs its line removed, by you or by `prune`: {some(fixed, 10)}"
    if flakes := list(dict.fromkeys(each.result.id for each in evidence.one_offs)):
        yield (
            f"{count(len(flakes), 'test')} failed once and then passed, which is too little for an "
            f"entry ({some(flakes)}); to list one as flaky, select it with -k"
        )


def _what_stays_red(listings: Sequence[Listing], safe: SafeEdits) -> Iterator[str]:
    yield from safe.remarks
    red = []
    for each in (listing.observation for listing in listings):
        winners = safe.table.under(each.info.facts).winners(each.result.id, each.result.variant)
        if judge(each.result.attempts, winners) in UNEXPECTED:
            red.append(each.result.name + (f" (under {winners[0].place})" if winners else ""))
    if red:
        yield f"{count(len(red), 'result stays', 'results stay')} red, so see to: {some(red, 10)}"
