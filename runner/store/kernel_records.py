"""Storing records of kernels, in a run folder or in the history."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from runner.model.kernels import KernelRecord
from runner.model.runs import RunInfo
from runner.support.console import note
from runner.support.files import shown, write_atomically

KERNELS = "kernels.msgpack"
_VERSION = 1


class _StoredRecords(msgspec.Struct):
    version: int
    records: msgspec.Raw


def record_name(info: RunInfo) -> str:
    """Runs with the same name share a record."""
    return " ".join(filter(None, (info.suite, *info.facts.family)))


def encode_records(records: Mapping[str, KernelRecord]) -> bytes:
    return msgspec.msgpack.encode({"version": _VERSION, "records": records})


def decode_records(data: bytes, place: Path) -> dict[str, KernelRecord]:
    """A record that cannot be read is left out, since no verdict needs it."""
    try:
        stored = msgspec.msgpack.decode(data, type=_StoredRecords)
        if stored.version == _VERSION:
            return msgspec.msgpack.decode(stored.records, type=dict[str, KernelRecord])
        trouble = f"has format version {stored.version}; upgrade torchgate"
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        trouble = f"is damaged ({error}); fetch it again, or run with --record-kernels"
    note(f"the record of kernels in {shown(place)} {trouble}")
    return {}


def read_kernel_records(folder: Path) -> dict[str, KernelRecord]:
    """The records in a run folder or a merged report, by their names."""
    path = folder / KERNELS
    return decode_records(path.read_bytes(), path) if path.is_file() else {}


def write_kernel_records(folder: Path, records: Mapping[str, KernelRecord]) -> None:
    if records:
        write_atomically(folder / KERNELS, encode_records(records))
    else:
        (folder / KERNELS).unlink(missing_ok=True)
