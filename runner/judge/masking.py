"""Masking the secrets in results, before anything is judged, stored or shown.

Every run passes through here on its way into a command. So no report, history or edit of the table
can hold a secret, and the text that is judged is the text that is stored.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from runner.model.ids import ResultKey, TestId
from runner.model.records import Attempt, Record
from runner.model.runs import Run, RunKind
from runner.model.secrets import Secrets, literal_phrases
from runner.table.model import Table, any_device

_BLOCK = 10_000
_Text = TypeVar("_Text", bound=str)


def masked_attempt(attempt: Attempt, secrets: Secrets) -> Attempt:
    message = secrets.masked(attempt.message)
    return attempt if message == attempt.message else replace(attempt, message=message)


def _masked_id(test: TestId, secrets: Secrets, table: Table) -> TestId:
    """An id without secrets, which every selector that matched the raw id still matches."""
    selectors = (any_device(rule.selector.node_id) for rule in table.on_any_machine.matches(test))
    return test.respelt(secrets.keeping(literal_phrases(selectors)).masked_id(test))


def masked_runs(runs: Sequence[Run], load_table: Callable[[], Table]) -> list[Run]:
    """Stored runs or plain JUnit, without this machine's secrets and the passwords in URLs.

    Few runs hold a secret, so the table is loaded only for one that does.
    """
    files = (file for run in runs for file in _files_of(run))
    secrets = Secrets.of(os.environ, public=files)
    return [_masked_run(run, secrets, load_table) for run in runs]


def _files_of(run: Run) -> Iterable[str]:
    return run.info.files or {record.id.file for record in run.records}


def _masked_run(run: Run, secrets: Secrets, load_table: Callable[[], Table]) -> Run:
    # In a run folder, the test processes have already chosen what to mask in each id. Another
    # choice here would give a test two names, one on each machine.
    in_ids = secrets if run.info.kind is RunKind.JUNIT else Secrets()
    ids = _with_secrets([record.id for record in run.records], in_ids)
    ids += _with_secrets([test.id for test in run.vanished], in_ids)
    texts = {attempt.message for record in run.records for attempt in record.attempts}
    messages = _with_secrets(list(texts), secrets)
    if not (ids or messages):
        return run
    table = load_table()
    in_messages = secrets.keeping(table.errors)
    new_ids = {test: _masked_id(test, in_ids, table) for test in ids}
    new_messages = {message: in_messages.masked(message) for message in messages}

    def masked(record: Record) -> Record:
        if record.id in new_ids:
            record = replace(record, id=record.id.respelt(new_ids[record.id]))
        if any(attempt.message in new_messages for attempt in record.attempts):
            attempts = (
                replace(attempt, message=new_messages.get(attempt.message, attempt.message))
                for attempt in record.attempts
            )
            record = replace(record, attempts=tuple(attempts))
        return record

    records = _with_distinct_ids(list(map(masked, run.records)), set(new_ids.values()))
    vanished = [replace(test, id=new_ids.get(test.id, test.id)) for test in run.vanished]
    return replace(run, records=records, vanished=vanished)


def _with_secrets(texts: Sequence[_Text], secrets: Secrets) -> list[_Text]:
    """The texts that hold a secret. They are searched in blocks, which is quick on a million."""
    blocks = (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK))
    suspects = (block for block in blocks if secrets.occur_in("\n".join(block)))
    return [text for block in suspects for text in block if secrets.occur_in(text)]


def _with_distinct_ids(records: list[Record], masked_ids: set[TestId]) -> list[Record]:
    """Tests that differ only in a secret are numbered, as the plugin numbers them."""
    seen: Counter[ResultKey] = Counter()
    for position, record in enumerate(records if masked_ids else ()):
        if record.id in masked_ids:
            seen[record.key] += 1
            if (number := seen[record.key]) > 1:
                records[position] = replace(record, id=record.id.respelt(f"{record.id}[#{number}]"))
    return records
