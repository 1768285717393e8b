"""`--shard`: `I/N`, or what the CI system says."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from runner.model.runs import MAX_SHARDS, Shard


class _CiSystem(NamedTuple):
    """How a CI system numbers its parallel jobs."""

    index_variable: str
    count_variable: str
    first_index: str
    """The number of the first job, or the variable that has it."""


_CI_SYSTEMS = (
    _CiSystem("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT", "SLURM_ARRAY_TASK_MIN"),
    _CiSystem("CI_NODE_INDEX", "CI_NODE_TOTAL", "1"),
    _CiSystem("BUILDKITE_PARALLEL_JOB", "BUILDKITE_PARALLEL_JOB_COUNT", "0"),
    _CiSystem("SHARD_NUMBER", "NUM_TEST_SHARDS", "1"),
)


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
    for index, count, first in _CI_SYSTEMS:
        if variables.get(index) and variables.get(count):
            try:
                start = int(first if first.isdigit() else variables.get(first, "1"))
                return parse_shard(f"{int(variables[index]) - start + 1}/{variables[count]}", {})
            except ValueError:
                values = f"{index}={variables[index]} and {count}={variables[count]}"
                raise ValueError(f"{values} give no shard; number the jobs without gaps") from None
    names = ", ".join(system.index_variable for system in _CI_SYSTEMS)
    raise ValueError(f"auto needs one of {names}, with the number of jobs; give I/N instead")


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
