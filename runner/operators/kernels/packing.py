"""A file's part of the record as bytes: columns of JSON, compressed.

Most tests call the same kernels as many others, so each distinct set is stored once.
"""

import zlib
from collections.abc import Iterator

import msgspec

from runner.model.ids import ResultKey, collected_id
from runner.model.kernels import KernelRecord
from runner.operators.kernels.file_calls import Calls, FileCalls, FileFacts, SightingKind

_MOST_UNPACKED_BYTES = 2**28


class _Columns(msgspec.Struct):
    """From `names` on, each list has one item for each test."""

    facts: FileFacts
    kernels: list[str]
    sets: list[list[int]] = []
    """Each distinct set of kernels, as places in `kernels`."""
    names: list[str] = []
    variants: list[str] = []
    ops: list[str] = []
    dtypes: list[str] = []
    set_numbers: list[int] = []
    sightings: list[SightingKind] = []
    times: list[int] = []


def pack(file: FileCalls) -> bytes:
    distinct_sets = dict.fromkeys(calls.kernels for calls in file.tests.values())
    columns = _Columns(file.facts, sorted(frozenset[str]().union(*distinct_sets)))
    places = {kernel: place for place, kernel in enumerate(columns.kernels)}
    set_numbers = {}
    for number, kernels in enumerate(distinct_sets):
        set_numbers[kernels] = number
        columns.sets.append(sorted(places[kernel] for kernel in kernels))
    for (test, variant), calls in file.tests.items():
        columns.names.append(test.partition("::")[2])
        columns.variants.append(variant)
        columns.ops.append(test.op)
        columns.dtypes.append(test.dtype)
        columns.set_numbers.append(set_numbers[calls.kernels])
        columns.sightings.append(calls.sighting)
        columns.times.append(calls.time)
    return zlib.compress(msgspec.json.encode(columns, order="deterministic"))


def unpack(name: str, data: bytes) -> FileCalls | None:
    """None if the bytes are damaged. The file then counts as one that the record lacks."""
    try:
        text = zlib.decompressobj().decompress(data, _MOST_UNPACKED_BYTES)
        return _from_columns(name, msgspec.json.decode(text, type=_Columns))
    except (zlib.error, msgspec.DecodeError, IndexError, ValueError):
        return None


def unpacked_files(record: KernelRecord) -> Iterator[tuple[str, FileCalls]]:
    """One file at a time, because all together are large."""
    for name, data in record.files.items():
        if file := unpack(name, data):
            yield name, file


def _from_columns(file_name: str, columns: _Columns) -> FileCalls:
    sets = []
    for places in columns.sets:
        sets.append(frozenset(columns.kernels[place] for place in places))
    identities = zip(columns.names, columns.variants, columns.ops, columns.dtypes, strict=True)
    details = zip(columns.set_numbers, columns.sightings, columns.times, strict=True)
    tests = {}
    for (name, variant, op, dtype), (number, sighting, time) in zip(
        identities, details, strict=True
    ):
        test = collected_id(f"{file_name}::{name}", op, dtype)
        tests[ResultKey(test, variant)] = Calls(sets[number], sighting, time)
    return FileCalls(columns.facts, tests)
