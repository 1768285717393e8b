"""Reading a launch that has ended, and then masking the secrets in its files.

A secret can equal any word, even one that the log's reader looks for, or a key in a journal. So no
result is ever read from a masked file. Before a launch's files are masked, the result that was read
from them is saved beside them, and `--resume` takes that result instead.
"""

import contextlib
import dataclasses
import json
import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from runner.attempts.neighbours import room_needed, telling_phrases
from runner.drivers.driver import Driver
from runner.drivers.file_run import FileRun, LaunchResult
from runner.drivers.launch import Launch, Room
from runner.model.ids import TestId, collected_id
from runner.model.records import Attempt
from runner.secrets.text import Secrets
from runner.support.files import write_atomically

_VERSION = 1
_TEXT_IN_JOURNAL = re.compile(
    rb'(?P<key>"(?:message|trace|raw)": ?)(?P<value>"[^"\\\n]*(?:\\.[^"\\\n]*)*"?)'
)


@dataclasses.dataclass(frozen=True)
class _SavedResult:
    version: int
    result: LaunchResult


def _encoded_id(test: TestId) -> object:
    return (str.__str__(test), test.op, test.dtype) if test.knows_operator else str.__str__(test)


def _decoded_id(_: type, value: Any) -> TestId:
    return TestId(value) if isinstance(value, str) else collected_id(*value)


# Unlike JSON, MessagePack can have a test and its variant as a key.
_ENCODER = msgspec.msgpack.Encoder(enc_hook=_encoded_id)
_DECODER = msgspec.msgpack.Decoder(_SavedResult, dec_hook=_decoded_id)


def read_and_mask(driver: Driver, launch: Launch, secrets: Secrets) -> LaunchResult | None:
    """What became of a launch's files, without secrets. None if the launch never started."""
    leaking = [path for path in launch.outputs if _holds_a_secret(path, secrets)]
    try:
        result = _read(driver, launch)
        result = result and _masked_result(result, secrets)
        if result and leaking:
            saved = _ENCODER.encode(_SavedResult(_VERSION, result))
            write_atomically(launch.saved_result, saved)
        return result
    finally:
        if leaking and not launch.saved_result.exists():
            launch.forget()  # The disk may be full. The launch's tests will run again.
        for path in leaking:
            mask = _mask_journal if path.suffix == ".jsonl" else _mask_in_place
            mask(path, secrets)


def _read(driver: Driver, launch: Launch) -> LaunchResult | None:
    if launch.saved_result.exists():
        saved = _DECODER.decode(launch.saved_result.read_bytes())
        if saved.version != _VERSION:
            raise ValueError(f"its result has format version {saved.version}; upgrade torchgate")
        return saved.result
    supervision = launch.load()
    return driver.read(launch, supervision) if supervision else None


def _masked_result(result: LaunchResult, secrets: Secrets) -> LaunchResult:
    return dataclasses.replace(
        result,
        files=[_masked_file(run, secrets) for run in result.files],
        startup_error=secrets.masked(result.startup_error),
    )


def _masked_file(run: FileRun, secrets: Secrets) -> FileRun:
    tests = {
        key: [_masked_attempt(attempt, secrets) for attempt in attempts]
        for key, attempts in run.tests.items()
    }
    own = run.own and _masked_attempt(run.own, secrets)
    return dataclasses.replace(run, tests=tests, own=own, notes=[*map(secrets.masked, run.notes)])


def _masked_attempt(attempt: Attempt, secrets: Secrets) -> Attempt:
    """A secret that is a word of "out of memory" must not hide that the test needs a retry."""
    if not (attempt.message and secrets.occur_in(attempt.message)):
        return attempt
    masked = msgspec.structs.replace(attempt, message=secrets.masked(attempt.message))
    if _rooms(masked) == _rooms(attempt):
        return masked
    secrets = secrets.keeping(telling_phrases(attempt.message))
    return msgspec.structs.replace(attempt, message=secrets.masked(attempt.message))


def _rooms(attempt: Attempt) -> list[Room]:
    return [room_needed(attempt, is_distributed=answer) for answer in (False, True)]


def _holds_a_secret(path: Path, secrets: Secrets) -> bool:
    with _mapped(path, mmap.ACCESS_READ) as data:
        return Secrets(secrets.spellings).masked_bytes(data[:]) != data[:]


def _mask_in_place(path: Path, secrets: Secrets) -> None:
    """Each byte of a secret becomes a star, so the pointers into a log stay valid."""
    with _mapped(path, mmap.ACCESS_WRITE) as data:
        data[:] = Secrets(secrets.spellings).masked_bytes(data[:])


def _mask_journal(path: Path, secrets: Secrets) -> None:
    """A journal stays valid JSON, because `repro` reads the order of the tests from it."""

    def masked(field: "re.Match[bytes]") -> bytes:
        try:
            text = json.loads(field["value"])
        except ValueError:  # The line was torn as its process was killed.
            text = ""
        return field["key"] + json.dumps(secrets.masked(text)).encode()

    write_atomically(path, _TEXT_IN_JOURNAL.sub(masked, path.read_bytes()))


@contextlib.contextmanager
def _mapped(path: Path, access: int) -> Iterator[mmap.mmap]:
    """A file's bytes, mapped and not read, because a log can be larger than the memory."""
    with (
        path.open("rb" if access == mmap.ACCESS_READ else "r+b") as stream,
        mmap.mmap(stream.fileno(), 0, access=access) as data,
    ):
        yield data
