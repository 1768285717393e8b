"""`add`: from a run's findings to entries that make the same run pass, and its counts."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options.editing import EditOptions
from runner.commands.options.single import HistoryPath, Into, Paths
from runner.commands.steps.earlier import reading_history
from runner.counts.recount import Recount, recount
from runner.model.runs import Run
from runner.store.discovery import with_what_reports_knew
from runner.store.leftovers import without_leftovers
from runner.support.arguments import flag, value
from runner.support.errors import ExitStatus, UserError
from runner.support.files import read_text, shown
from runner.support.stop import Stop
from runner.table.conditions import Condition
from runner.table.editor import Edits
from runner.table.loader import TableFile
from runner.table.model import EntryFields, Table
from runner.upkeep.adding.additions import AddRequest, additions
from runner.upkeep.keyword_filter import keyword_filter, result_filter

EXAMPLE = "add test-results -k conv3d --owner kernels --write"


@dataclass(frozen=True, kw_only=True)
class AddOptions(EditOptions):
    paths: Paths
    history: HistoryPath = None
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


def main(options: AddOptions, stop: Stop) -> ExitStatus:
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


def _files_to_accept(options: AddOptions) -> Callable[[str], bool]:
    if options.into or options.reason or options.issue or options.owner:
        raise UserError("--losses lists no test; drop --into, --reason, --issue and --owner")
    return keyword_filter(options.keyword)


def _remarks_on_counts(options: AddOptions, counts: Recount) -> Iterator[str]:
    yield from counts.remarks
    yield from (f"accepting a loss: {loss}" for loss in counts.accepted)
    yield from (f"not accepted: {loss}" for loss in counts.standing)
    if counts.standing and not options.losses:
        yield f"to accept lost tests: {options.advice.accept_losses(*options.paths)}"
    elif options.losses and not counts.accepted:
        yield "There is no loss to accept. Only a file that ran in full can have one accepted."


def _list_findings(options: AddOptions, runs: list[Run], table: Table) -> tuple[Edits, list[str]]:
    request = AddRequest(
        into=_file_for_new_entries(options, runs),
        given_fields=options.given_fields,
        is_chosen=result_filter(options.keyword, runs),
        lists_any_flake=bool(options.keyword.strip()),
        owns=options.owns,
        roots=options.suites_file.roots,
    )
    with reading_history(options.history) as history:
        return additions(runs, table, request, history)


def _file_for_new_entries(options: AddOptions, runs: Sequence[Run]) -> Path:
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
