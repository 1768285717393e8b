"""Runs that did not record their tests' operators: plain JUnit, and those of torchgate 0.2.

A test's name is never taken apart. Such a test gets an operator only from another run, or from the
history, that has recorded it for the very same id.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from runner.history.reader import History
from runner.model.ids import TestId
from runner.model.records import Record
from runner.model.runs import Run, records_of
from runner.support.files import shown
from runner.support.text import count
from runner.table.model import Table


def with_known_operators(
    runs: Sequence[Run], others: Sequence[Run] = (), history: History | None = None
) -> list[Run]:
    """The runs, with each unknown operator taken from `runs`, `others` or the history."""
    lacking = [run for run in runs if not run.knows_operators]
    if not lacking:
        return list(runs)
    sources: list[TestId] = []  # Of several ids for one test, the last counts.
    if history:
        for file in {record.id.file for record in records_of(lacking)}:
            sources += [key.id for key in history.slots(file)]
    sources += [record.id for record in records_of([*others, *runs])]
    known = {test: test for test in sources if test.knows_operator}
    completed = []
    for run in runs:
        if known and any(run is other for other in lacking):
            run = replace(run, records=list(_completed(run.records, known)))
        completed.append(run)
    return completed


def _completed(records: Iterable[Record], known: dict[TestId, TestId]) -> Iterator[Record]:
    for record in records:
        test = None if record.id.knows_operator else known.get(record.id)
        yield replace(record, id=test) if test else record


def unknown_operators(runs: Sequence[Run], table: Table) -> Iterator[str]:
    """A remark for each run with tests for which nobody can tell whether an entry applies."""
    if not table.uses_operators:
        return
    for run in runs:
        could_apply = table.under(run.info.facts).index.matches_by_name
        tests = [record.id for record in run.records if not record.id.knows_operator]
        if number := sum(bool(could_apply(test)) for test in tests):
            yield (
                f"the operators of {count(number, 'test')} in {shown(run.folder)} are unknown, so "
                "no entry with `ops` or `dtypes` applies to them; with --baseline or --history, "
                "give a run of the same tests that torchgate 0.3 or later has made"
            )
