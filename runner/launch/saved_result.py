"""What was read from a launch, without secrets, as it is saved beside the launch's masked files."""

import dataclasses
from typing import Any

import msgspec
from msgspec.structs import replace

from runner.attempts.lacks import room_needed, telling_phrases
from runner.drivers.file_run import FileRun, LaunchResult
from runner.drivers.launch import Launch, Room
from runner.model.ids import TestId, collected_id
from runner.model.records import Attempt
from runner.secrets.text import Secrets
from runner.support.files import write_atomically

_VERSION = 1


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


def save_result(launch: Launch, result: LaunchResult) -> None:
    write_atomically(launch.saved_result, _ENCODER.encode(_SavedResult(_VERSION, result)))


def load_result(launch: Launch) -> LaunchResult | None:
    if not launch.saved_result.exists():
        return None
    saved = _DECODER.decode(launch.saved_result.read_bytes())
    if saved.version != _VERSION:
        raise ValueError(f"its result has format version {saved.version}; upgrade torchgate")
    return saved.result


def masked_result(result: LaunchResult, secrets: Secrets) -> LaunchResult:
    return dataclasses.replace(
        result,
        files=[_masked_file(run, secrets) for run in result.files],
        startup_error=secrets.masked(result.startup_error),
    )


def _masked_file(run: FileRun, secrets: Secrets) -> FileRun:
    tests = {}
    for key, attempts in run.tests.items():
        tests[key] = [_masked_attempt(attempt, secrets) for attempt in attempts]
    own = run.own and _masked_attempt(run.own, secrets)
    notes = [secrets.masked(note) for note in run.notes]
    return dataclasses.replace(run, tests=tests, own=own, notes=notes)


def _masked_attempt(attempt: Attempt, secrets: Secrets) -> Attempt:
    """A secret that is a word of "out of memory" must not hide that the test needs a retry."""
    if not (attempt.message and secrets.occur_in(attempt.message)):
        return attempt
    masked = replace(attempt, message=secrets.masked(attempt.message))
    if _rooms(masked) == _rooms(attempt):
        return masked
    secrets = secrets.keeping(telling_phrases(attempt.message))
    return replace(attempt, message=secrets.masked(attempt.message))


def _rooms(attempt: Attempt) -> list[Room]:
    return [room_needed(attempt, is_distributed=answer) for answer in (False, True)]
