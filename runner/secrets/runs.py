"""Masking the secrets in stored runs and plain JUnit, before anything is judged, stored or shown.

Every run passes through here on its way into a command. So no report, history or edit of the table
can hold a secret, and the text that is judged is the text that is stored.
"""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from msgspec.structs import replace

from runner.model.ids import ResultKey, TestId
from runner.model.records import Record
from runner.model.runs import Run, RunKind
from runner.secrets.text import Secrets, literal_phrases

_BLOCK = 10_000
_Text = TypeVar("_Text", bound=str)


class TablePhrases(Protocol):
    """The texts of the table, which must match a masked result as they matched the raw one."""

    @property
    def errors(self) -> Sequence[str]: ...

    def selectors_of(self, test: TestId) -> Sequence[str]: ...


def masked_runs(runs: Sequence[Run], load_table: Callable[[], TablePhrases]) -> list[Run]:
    """The runs without this machine's secrets, and without the credentials in URLs and headers.

    Few runs hold a secret, so the table is loaded only for one that does.
    """
    secrets = Secrets.of(os.environ, public=_files_of(runs))
    return [_masked_run(run, secrets, load_table) for run in runs]


def _files_of(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        yield from run.info.files or {record.id.file for record in run.records}


def _masked_run(run: Run, secrets: Secrets, load_table: Callable[[], TablePhrases]) -> Run:
    # In a run folder, the test processes have already chosen what to mask in each id. Another
    # choice here would give a test two names, one on each machine.
    in_ids = secrets if run.info.kind is RunKind.JUNIT else Secrets()
    tests = _with_secrets([record.id for record in run.records], in_ids)
    tests += _with_secrets([test.id for test in run.vanished], in_ids)
    messages = _with_secrets(_messages_of(run), secrets)
    if not (tests or messages):
        return run
    table = load_table()
    in_messages = secrets.keeping(table.errors)
    new_ids = {test: _masked_id(test, in_ids, table) for test in tests}
    new_messages = {message: in_messages.masked(message) for message in messages}
    records = [_masked_record(record, new_ids, new_messages) for record in run.records]
    _number_twins(records, set(new_ids.values()))
    vanished = [replace(test, id=new_ids.get(test.id, test.id)) for test in run.vanished]
    earlier = []
    for kept in run.earlier:
        masked = tuple(_masked_record(record, new_ids, new_messages) for record in kept.records)
        earlier.append(replace(kept, records=masked))
    return replace(run, records=records, vanished=vanished, earlier=earlier)


def _messages_of(run: Run) -> list[str]:
    messages = set()
    for record in itertools.chain(run.records, *(kept.records for kept in run.earlier)):
        for attempt in record.attempts:
            messages.add(attempt.message)
    return list(messages)


def _with_secrets(texts: Sequence[_Text], secrets: Secrets) -> list[_Text]:
    """The texts that hold a secret. They are searched in blocks, which is quick on a million."""
    leaking: list[_Text] = []
    for start in range(0, len(texts), _BLOCK):
        block = texts[start : start + _BLOCK]
        if secrets.occur_in("\n".join(block)):
            leaking += filter(secrets.occur_in, block)
    return leaking


def _masked_id(test: TestId, secrets: Secrets, table: TablePhrases) -> TestId:
    """An id without secrets, which every selector that matched the raw id still matches."""
    return test.respelt(secrets.keeping(literal_phrases(table.selectors_of(test))).masked_id(test))


def _masked_record(
    record: Record, ids: Mapping[TestId, TestId], messages: Mapping[str, str]
) -> Record:
    if record.id in ids:
        record = replace(record, id=record.id.respelt(ids[record.id]))
    if not any(attempt.message in messages for attempt in record.attempts):
        return record
    attempts = []
    for attempt in record.attempts:
        attempts.append(replace(attempt, message=messages.get(attempt.message, attempt.message)))
    return replace(record, attempts=tuple(attempts))


def _number_twins(records: list[Record], masked_ids: set[TestId]) -> None:
    """Tests that differ only in a secret are numbered, as the plugin numbers them."""
    if not masked_ids:
        return
    seen: Counter[ResultKey] = Counter()
    for position, record in enumerate(records):
        if record.id in masked_ids:
            seen[record.key] += 1
            if (number := seen[record.key]) > 1:
                records[position] = replace(record, id=record.id.respelt(f"{record.id}[#{number}]"))
