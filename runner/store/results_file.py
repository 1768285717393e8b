"""Reading `results.jsonl`, and keeping the long messages that it has cut."""

import contextlib
import hashlib
import re
from pathlib import Path

import msgspec

from runner.model.codec import decoder
from runner.model.ids import TestId, collected_id
from runner.model.problems import Problem, ProblemKind
from runner.model.records import Attempt, Place, Record
from runner.support.files import shown, write_atomically

MAX_STORED_CHARACTERS = 8000
"""A longer message is cut in `results.jsonl`, and kept whole in a file of its own."""
MAX_RESULTS_BYTES = 2**30
"""For each run in the folder. That is about four million results."""

_STATUSES_OF_FINDINGS = frozenset({"regression", "xpass", "recovered", "missing"})
MESSAGE = re.compile(r"logs/messages/[0-9a-f]{16}\.txt")


class _Line(msgspec.Struct, frozen=True, gc=False):
    """The keys of a line of `results.jsonl` that are read back."""

    id: str
    variant: str
    attempts: tuple[Attempt, ...]
    run: int = 0
    entry: Place | None = None
    status: str = ""
    op: str = ""
    dtype: str = ""


def read_records(
    path: Path, expected: int, runs: int, with_operators: set[int]
) -> tuple[list[Record], list[Problem]]:
    """The records that can be read, and a problem if they are not the `expected` number.

    `with_operators` are the runs in which a result with no `op` or `dtype` is known to have none.
    """
    decode_lines = decoder(_Line).decode_lines
    records: list[Record] = []
    try:
        if path.stat().st_size > MAX_RESULTS_BYTES * max(runs, 1):
            what = f"is over the limit of {MAX_RESULTS_BYTES >> 30} GiB for each run"
            return [], [_damaged(path, what, "fetch it again, or run the suite in more shards")]
        with path.open("rb") as stream:
            while lines := stream.readlines(2**22):
                block = b"".join(lines)
                batch = [_record(line, with_operators) for line in decode_lines(block)]
                if b'"uncut"' in block:
                    batch = [_uncut(record, path.parent) for record in batch]
                records += batch
    except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        return records, [_damaged(path, f"cannot be read ({error})")]
    except MemoryError:
        records.clear()
        return [], [_damaged(path, "does not fit into memory", "give torchgate more memory")]
    if len(records) != expected:
        what = f"holds {len(records):,} of its {expected:,} results"
        return records, [_damaged(path, what)]
    return records, []


def _record(line: _Line, with_operators: set[int]) -> Record:
    is_known = line.run in with_operators or line.op or line.dtype
    test = collected_id(line.id, line.op, line.dtype) if is_known else TestId(line.id)
    was_finding = line.status in _STATUSES_OF_FINDINGS
    return Record(test, line.variant, line.attempts, line.run, line.entry, was_finding)


def _damaged(path: Path, how: str, remedy: str = "fetch or run it again") -> Problem:
    what = f"{shown(path)} {how}"
    return Problem(ProblemKind.UNREADABLE, shown(path), what, remedy)


def _uncut(record: Record, folder: Path) -> Record:
    """The record with each cut message whole again, if the file that holds it is still there."""
    attempts = []
    for attempt in record.attempts:
        if MESSAGE.fullmatch(attempt.uncut):
            with contextlib.suppress(OSError):
                message = (folder / attempt.uncut).read_bytes().decode(errors="replace")
                attempt = msgspec.structs.replace(attempt, message=message, uncut="")
        attempts.append(attempt)
    return msgspec.structs.replace(record, attempts=tuple(attempts))


def cut(attempt: Attempt, folder: Path) -> Attempt:
    """The attempt as it is stored: a long message goes whole into a file, and is cut here."""
    if len(attempt.message) <= MAX_STORED_CHARACTERS or attempt.uncut:
        return attempt
    data = attempt.message.encode()
    name = f"logs/messages/{hashlib.sha256(data).hexdigest()[:16]}.txt"
    if not (folder / name).exists():
        write_atomically(folder / name, data)
    keep = MAX_STORED_CHARACTERS // 2 - 100
    gap = f"\n[cut: all {len(attempt.message):,} characters are in {name}]\n"
    message = attempt.message[:keep] + gap + attempt.message[-keep:]
    return msgspec.structs.replace(attempt, message=message, uncut=name)
