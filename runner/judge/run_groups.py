"""Grouping runs by suite and by family of machines, and naming such a group in a message."""

from collections.abc import Callable, Hashable, Sequence

from runner.model.coverage import Coverage
from runner.model.runs import Run, RunInfo
from runner.support.files import shown
from runner.support.text import some


def grouped(runs: Sequence[Run], key: Callable[[RunInfo], Hashable]) -> list[list[Run]]:
    """The runs, in one group for each value of `key`."""
    groups: dict[Hashable, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run.info), []).append(run)
    return list(groups.values())


def by_suite(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs, in one group for each suite on each family of machines. A part has its own."""
    return grouped(runs, lambda info: (info.own_name, info.family, info.is_plain_junit))


def has_all_shards(group: Sequence[Run]) -> bool:
    return not Coverage.of(group).absent_shards


def group_name(group: Sequence[Run]) -> str:
    """Such as `default on rocm gfx942 linux`. Plain JUnit goes by its paths."""
    if group[0].info.is_plain_junit:
        return some([shown(run.folder) for run in group])
    return f"{group[0].info.own_name} on {group[0].info.facts.machine_name}"
