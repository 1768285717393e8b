"""Shards: a balanced plan from known durations, and the same split on every machine without one."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from runner.model.ids import NOT_FILES, file_name, part_of
from runner.model.plan import Plan, PlannedFile
from runner.model.records import MAX_SHARDS, FileInfo, Run, Shard
from runner.support.errors import UserError
from runner.support.files import read_text

VERSION = 1
UNKNOWN_SECONDS = 60.0
_SHORTEST_PART = 120

# For each CI system: the variable with the index, the one with the count, and the first index.
_CI_SHARDS = (
    ("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT", "SLURM_ARRAY_TASK_MIN"),
    ("CI_NODE_INDEX", "CI_NODE_TOTAL", "1"),
    ("BUILDKITE_PARALLEL_JOB", "BUILDKITE_PARALLEL_JOB_COUNT", "0"),
    ("SHARD_NUMBER", "NUM_TEST_SHARDS", "1"),
)


def balance(
    files: Sequence[str], durations: Mapping[str, float], count: int
) -> list[list[PlannedFile]]:
    """Longest first onto the lightest shard, after cutting what is over a tenth of a shard."""
    guess = fallback(files, durations)
    seconds = {file: durations.get(file, guess) for file in files}
    longest = max(sum(seconds.values()) / count / 10, _SHORTEST_PART)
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


def read_plan(path: Path) -> Plan:
    remedy = "make it again with `torchgate plan`"
    try:
        text = read_text(path).text
        if (version := msgspec.json.decode(text, type=dict).get("version")) != VERSION:
            raise UserError(f"{path} has plan version {version}; upgrade torchgate, or {remedy}")
        plan = msgspec.json.decode(text, type=Plan)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is not a plan ({error}); {remedy}") from None
    for shards in plan.suites.values():
        parts: dict[str, list[tuple[int, int]]] = {}
        for pieces in shards:
            for piece in pieces:
                parts.setdefault(piece.file, []).append((piece.part, piece.parts))
            if repeated := [f for f, n in Counter(p.file for p in pieces).items() if n > 1]:
                raise UserError(f"{path} has {repeated[0]} twice in one shard; {remedy}")
        for file, found in parts.items():
            if sorted(found) != [(part, len(found)) for part in range(1, len(found) + 1)]:
                raise UserError(f"{path} does not hold each test of {file} exactly once; {remedy}")
    return plan


def durations_in(runs: Iterable[Run]) -> dict[str, float]:
    """The mean time of each file, with a part counted up to the whole."""
    times: dict[str, list[float]] = {}
    for run in runs:
        for name, seconds in run.file_seconds().items():
            if seconds:
                times.setdefault(name, []).append(
                    seconds * run.info.files.get(name, FileInfo()).parts
                )
    return {name: statistics.fmean(values) for name, values in times.items()}


def read_test_times(path: Path, suite: str) -> dict[str, float]:
    """Upstream's `test-times.json`: its `default` job, under the suite's name or else `default`."""
    try:
        jobs = msgspec.json.decode(
            read_text(path).text, type=dict[str, dict[str, dict[str, float]]]
        )
    except msgspec.DecodeError as error:
        shape = '{"default": {"default": {"test_ops": SECONDS}}}'
        raise UserError(
            f"{path} is not a test-times.json ({error}); it looks like {shape}"
        ) from None
    configs = jobs.get("default") or next(iter(jobs.values()), {})
    names = ("default", "dynamo_wrapped" if suite == "dynamo" else suite)
    times = {name: time for key in names for name, time in configs.get(key, {}).items()}
    return {file_name(name): max(time, 0) for name, time in times.items()}


def parse_shard(text: str, variables: Mapping[str, str]) -> Shard:
    """`I/N`, or `auto` for the index that the CI system gives."""
    if text == "auto":
        return _shard_from_ci(variables)
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise ValueError(f"'{text}' is not a shard; write I/N, counted from 1 (as in 2/3), or auto")
    return Shard(int(match[1]), int(match[2]))


def _shard_from_ci(variables: Mapping[str, str]) -> Shard:
    _require_whole_array(variables)
    for index, count, first in _CI_SHARDS:
        if variables.get(index) and variables.get(count):
            try:
                start = int(first if first.isdigit() else variables.get(first, "1"))
                return parse_shard(f"{int(variables[index]) - start + 1}/{variables[count]}", {})
            except ValueError:
                found = f"{index}={variables[index]} and {count}={variables[count]}"
                raise ValueError(f"{found} are no shard; number the jobs without gaps") from None
    names = ", ".join(index for index, _, _ in _CI_SHARDS)
    raise ValueError(f"auto found none of {names} with its count; give I/N")


def _require_whole_array(variables: Mapping[str, str]) -> None:
    """Slurm counts only the tasks that were submitted, so `--array=3` would be shard 1 of 1."""
    texts = [
        variables.get(f"SLURM_ARRAY_TASK_{name}", "") for name in ("COUNT", "ID", "MIN", "MAX")
    ]
    count, index, first, last = (int(text) if text.isdecimal() else None for text in texts)
    has_gaps = count and first is not None and last is not None and last - first + 1 != count
    if has_gaps or (count == 1 and (index or 0) > 1):
        raise ValueError(
            f"Slurm's array has gaps, or is one resubmitted task, so task {index} does not tell "
            "how many shards there are; give --shard $SLURM_ARRAY_TASK_ID/N"
        )
