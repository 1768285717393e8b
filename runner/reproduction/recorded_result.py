"""The stored result that is to be reproduced, and the tests that ran before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.model.id_search import find_test
from runner.model.ids import TestId
from runner.model.records import FAILURES, Attempt, Record
from runner.model.runs import Run
from runner.store.folder import LOGS
from runner.store.journal import Journal
from runner.support.errors import UserError
from runner.support.files import shown


@dataclass(frozen=True)
class RecordedResult:
    run: Run
    record: Record

    @property
    def file(self) -> str:
        return self.record.id.file

    @property
    def name(self) -> str:
        return str(self.record.key)

    @property
    def failures(self) -> list[Attempt]:
        return [attempt for attempt in self.record.attempts if attempt.outcome in FAILURES]

    @property
    def recorded_flags(self) -> tuple[str, ...]:
        file = self.run.info.files.get(self.file)
        return file.flags if file else ()


def find_result(runs: Sequence[Run], part: str, variant: str | None) -> RecordedResult:
    """The result to reproduce. Of several for one test, the first that failed."""
    where = shown(runs[0].folder) if len(runs) == 1 else "these runs"
    ids = []
    for run in runs:
        ids += [record.id for record in run.records if not run.info.tests_speak_for(record)]
    test = find_test(part, ids, where)
    results = []
    for run in runs:
        results += [RecordedResult(run, record) for record in run.records if record.id == test]
    wanted = [original for original in results if variant in (None, original.record.variant)]
    if not wanted:
        known = ", ".join(sorted({original.record.variant or "none" for original in results}))
        raise UserError(f"{test} has no variant {variant}; its variants are: {known}")
    return next((original for original in wanted if original.failures), wanted[0])


def predecessors(original: RecordedResult) -> list[TestId]:
    """The tests that ran before the test in one process.

    That is the process in which the test first failed, or else the one in which it first started.
    """
    attempts = original.failures or original.record.attempts
    own_journal = attempts[0].journal if attempts else ""
    paths = (original.run.folder / LOGS).rglob("*.jsonl")
    for path in sorted(paths, key=lambda path: (path.name != own_journal, path.name)):
        with path.open("rb") as stream:  # A journal's first line names its file.
            if original.file.encode() not in stream.readline():
                continue
        journal = Journal(path)
        journal.advance()
        started = [finished.start.test for finished in journal.finished]
        if journal.running:
            started.append(journal.running.test)
        if journal.variant == original.record.variant and original.record.id in started:
            return started[: started.index(original.record.id)]
    raise UserError(
        f"{shown(original.run.folder / LOGS)} has no journal of {original.record.id}; "
        "fetch the run's whole folder, or drop --with-predecessors and --bisect"
    )
