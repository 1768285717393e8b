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
    longest = max(sum(seconds.values()) / count / 10, _SHORTEST_PART) if cuts else math.inf
    parts = {
        file: 1 if file in NOT_FILES else min(count, math.ceil(seconds[file] / longest) or 1)
        for file in files
    }
    shards: list[list[PlannedFile]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for file in sorted(files, key=lambda file: (-seconds[file] / parts[file], file)):
        lightest = sorted(range(count), key=lambda index: (loads[index], len(shards[index])))
        for part, index in enumerate(lightest[: parts[file]], 1):
            shards[index].append(
                PlannedFile(file, round(seconds[file] / parts[file], 1), part, parts[file])
            )
            loads[index] += seconds[file] / parts[file]
    return shards


def estimate(
    pieces: Sequence[PlannedFile], workers: int, is_shared: Callable[[str], bool]
) -> float:
    """A shard's seconds. Its workers divide the work evenly, but cannot divide an unshared file."""
    whole = (piece.seconds for piece in pieces if not is_shared(piece.file))
    return max(sum(piece.seconds for piece in pieces) / workers, *whole, 0)


def workers_in(runs: Iterable[Run]) -> int:
    """How many workers the latest of these runs had. One if no run says."""
    infos = sorted((run.info for run in runs), key=lambda info: info.start)
    return next((len(info.worker_devices) for info in reversed(infos) if info.worker_devices), 1)


def fallback(files: Sequence[str], durations: Mapping[str, float]) -> float:
    """The time assumed for a file that has none: the median of the others."""
    known = [durations[file] for file in files if file in durations]
    return statistics.median(known) if known else UNKNOWN_SECONDS


def files_of_shard(
    files: Sequence[str], shard: Shard, planned: list[list[PlannedFile]]
) -> list[PlannedFile]:
    """One shard's work. A file that the plan lacks goes where the hash of its name says."""
    present, known = set(files), {piece.file for pieces in planned for piece in pieces}
    ours = [piece for piece in planned[shard.index - 1] if piece.file in present] if planned else []
    others = [file for file in files if file not in known]
    return ours + [
        PlannedFile(file) for file in others if part_of(file, shard.count) == shard.index
    ]


def durations_in(runs: Iterable[Run]) -> dict[str, float]:
    """The mean time of each file. The time of one part is multiplied by the number of parts."""
    times: dict[str, list[float]] = {}
    for run in runs:
        for name, seconds in run.file_seconds().items():
            if seconds:
                times.setdefault(name, []).append(
                    seconds * run.info.files.get(name, FileInfo()).parts
                )
    return {name: statistics.fmean(values) for name, values in times.items()}
