"""Finding a run's record among earlier runs, and passing it on."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from runner.history.kernel_records import read_kernel_record, write_kernel_record
from runner.history.reader import History
from runner.model.kernels import KernelRecord
from runner.model.runs import Run, RunInfo, RunKind
from runner.operators.kernels.merge import merged
from runner.store.kernel_records import read_kernel_records, record_name


def record_in(folder: Path, info: RunInfo) -> KernelRecord:
    """A folder keeps its record while a new run replaces the results, even if that is killed."""
    return read_kernel_records(folder).get(record_name(info), KernelRecord())


def earlier_records(
    info: RunInfo, baseline: Sequence[Run], history: History | None, folders: Iterable[Path] = ()
) -> dict[Path, KernelRecord]:
    """The records of the run's suite and family, by the folder or history that holds them."""
    name = record_name(info)
    records = {}
    for folder in folders:
        records[folder] = record_in(folder, info)
    for run in sorted(baseline, key=lambda run: run.info.start, reverse=True):
        if record_name(run.info) == name:
            records[run.folder] = run.kernels
    if history:
        records[history.path] = history.kernel_record(name)
    return {place: record for place, record in records.items() if record}


def with_earlier_records(
    runs: Sequence[Run], baseline: Sequence[Run], history: History | None
) -> list[Run]:
    """The runs, each with the record that it passes on. One that recorded nothing has one too."""
    earlier: dict[str, KernelRecord] = {}
    completed = []
    for run in runs:
        if run.info.kind is RunKind.GATE:
            name = record_name(run.info)
            if name not in earlier:
                earlier[name] = merged(earlier_records(run.info, baseline, history).values())
            run = replace(run, kernels=merged([run.kernels, earlier[name]]))
        completed.append(run)
    return completed


def kernel_records_of(runs: Sequence[Run]) -> Mapping[str, KernelRecord]:
    """One record for the shards of each suite, by its name."""
    parts: dict[str, list[KernelRecord]] = {}
    for run in sorted(runs, key=lambda run: run.info.start, reverse=True):
        if run.kernels:
            parts.setdefault(record_name(run.info), []).append(run.kernels)
    return {name: merged(records) for name, records in parts.items()}


def add_to_history(connection: sqlite3.Connection, path: Path, runs: Sequence[Run]) -> None:
    """The history holds one record for each suite and family, which each run updates."""
    for name, record in kernel_records_of(runs).items():
        stored = read_kernel_record(connection, path, name)
        write_kernel_record(connection, name, merged([record, stored]))
