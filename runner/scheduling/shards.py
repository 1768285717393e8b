"""Shards: a balanced plan from known durations, and the same split on every machine without one."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence

from runner.model.ids import NOT_FILES, part_of
from runner.model.plan import PlannedFile
from runner.model.runs import FileInfo, Run, Shard

UNKNOWN_SECONDS = 60.0
_SHORTEST_PART = 120


def balance(
    files: Sequence[str], durations: Mapping[str, float], count: int, *, cuts: bool = True
) -> list[list[PlannedFile]]:
    """Deal the files out, longest first, each to the lightest shard.

    If `cuts` allows it, a file that is over a tenth of a shard is first cut into parts.
    """
    guess = fallback(files, durations)
    seconds = {file: durations.get(file, guess) for file in files}
    tenth_of_a_shard = sum(seconds.values()) / count / 10
    longest_part = max(tenth_of_a_shard, _SHORTEST_PART) if cuts else math.inf
    parts = {file: _parts_of(file, seconds[file] / longest_part, count) for file in files}
    part_seconds = {file: seconds[file] / parts[file] for file in files}

    shards: list[list[PlannedFile]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for file in sorted(files, key=lambda file: (-part_seconds[file], file)):
        lightest_first = sorted(range(count), key=lambda index: (loads[index], len(shards[index])))
        for part, index in enumerate(lightest_first[: parts[file]], 1):
            shards[index].append(PlannedFile(file, round(part_seconds[file], 1), part, parts[file]))
            loads[index] += part_seconds[file]
    return shards


def _parts_of(file: str, wanted: float, shards: int) -> int:
    """A file has one part on a shard at most. What does not use pytest cannot be cut."""
    if file in NOT_FILES:
        return 1
    return min(max(math.ceil(wanted), 1), shards)


def estimate(
    pieces: Sequence[PlannedFile], workers: int, is_shared: Callable[[str], bool]
) -> float:
    """A shard's seconds. Its workers divide the work evenly, but cannot divide an unshared file."""
    even_share = sum(piece.seconds for piece in pieces) / workers
    unshared = [piece.seconds for piece in pieces if not is_shared(piece.file)]
    return max([even_share, *unshared])


def workers_in(runs: Iterable[Run]) -> int:
    """How many workers the latest of these runs had. One if no run says."""
    workers = 1
    for run in sorted(runs, key=lambda run: run.info.start):
        workers = len(run.info.worker_devices) or workers
    return workers


def fallback(files: Sequence[str], durations: Mapping[str, float]) -> float:
    """The time assumed for a file that has none: the median of the others."""
    known = [durations[file] for file in files if file in durations]
    return statistics.median(known) if known else UNKNOWN_SECONDS


def files_of_shard(
    files: Sequence[str], shard: Shard, planned: list[list[PlannedFile]]
) -> list[PlannedFile]:
    """One shard's work. A file that the plan lacks goes where the hash of its name says."""
    present = set(files)
    in_plan: set[str] = set()
    work = []
    for index, pieces in enumerate(planned, 1):
        in_plan.update(piece.file for piece in pieces)
        if index == shard.index:
            work += [piece for piece in pieces if piece.file in present]
    for file in files:
        if file not in in_plan and part_of(file, shard.count) == shard.index:
            work.append(PlannedFile(file))
    return work


def durations_in(runs: Iterable[Run]) -> dict[str, float]:
    """The mean time of each file. The time of one part is multiplied by the number of parts."""
    times: dict[str, list[float]] = {}
    for run in runs:
        for name, seconds in run.file_seconds().items():
            if seconds:
                parts = run.info.files.get(name, FileInfo()).parts
                times.setdefault(name, []).append(seconds * parts)
    return {name: statistics.fmean(values) for name, values in times.items()}
