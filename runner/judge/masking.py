"""Masking the secrets in results, before anything is judged, stored or shown.

Every run passes through here on its way into a command. So no report, history or edit of the table
can hold a secret, and the text that is judged is the text that is stored.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from runner.model.ids import ResultKey, TestId
from runner.model.records import Attempt, Record, Run, RunKind
from runner.model.secrets import Secrets, literal_parts
from runner.table.model import Table, any_device

_BLOCK = 10_000


def masked_attempt(attempt: Attempt, secrets: Secrets) -> Attempt:
    message = secrets.masked(attempt.message)
    return attempt if message == attempt.message else replace(attempt, message=message)


def masked_id(test: TestId, secrets: Secrets, table: Table) -> TestId:
    """An id without secrets, which every selector that matched the raw id still matches."""
    if not secrets.occur_in(test):
        return test
    selectors = (any_device(rule.selector.node_id) for rule in table.on_any_machine.matches(test))
    return test.respelt(secrets.keeping(literal_parts(selectors)).masked_id(test))


def masked_runs(runs: Sequence[Run], load_table: Callable[[], Table]) -> list[Run]:
    """Stored runs or plain JUnit, without this machine's secrets and the passwords in URLs.

    Few runs hold a secret, so the table is loaded only for one that does.
    """
    files = (file for run in runs for file in _files_of(run))
    secrets = Secrets.of(os.environ, public=files)
    return [
        _masked_run(run, secrets, load_table()) if _holds_a_secret(run, secrets) else run
        for run in runs
    ]


def _files_of(run: Run) -> Iterable[str]:
    return run.info.files or {record.id.file for record in run.records}


def _secrets_in_ids(run: Run, secrets: Secrets) -> Secrets:
    """In a run folder, the test processes have already chosen what to mask in each id. Another
    choice here would give a test two names, one on each machine."""
    return secrets if run.info.kind is RunKind.JUNIT else Secrets()


def _holds_a_secret(run: Run, secrets: Secrets) -> bool:
    """Searching many texts at once keeps this quick on a million results."""
    for start in range(0, len(run.records), _BLOCK):
        block = run.records[start : start + _BLOCK]
        messages = {attempt.message for record in block for attempt in record.attempts}
        ids = "\n".join([record.id for record in block])
        if secrets.occur_in("\n".join(messages)) or _secrets_in_ids(run, secrets).occur_in(ids):
            return True
    return False


def _masked_run(run: Run, secrets: Secrets, table: Table) -> Run:
    in_messages, in_ids = secrets.keeping(table.errors), _secrets_in_ids(run, secrets)
    records = [
        replace(
            record,
            id=masked_id(record.id, in_ids, table),
            attempts=tuple(masked_attempt(attempt, in_messages) for attempt in record.attempts),
        )
        for record in run.records
    ]
    return replace(run, records=_with_distinct_ids(records))


def _with_distinct_ids(records: list[Record]) -> list[Record]:
    """Tests that differ only in a secret are numbered, as the plugin numbers them."""
    seen: Counter[ResultKey] = Counter()
    distinct = []
    for record in records:
        seen[record.key] += 1
        number = seen[record.key]
        distinct.append(
            replace(record, id=record.id.respelt(f"{record.id}[#{number}]"))
            if number > 1
            else record
        )
    return distinct
