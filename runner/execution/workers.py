"""Workers: how many there are, and the device that each one gets."""

from collections.abc import Mapping
from dataclasses import dataclass

import psutil

from runner.execution.job import Job
from runner.model.ids import is_distributed
from runner.support import system

_MEMORY_FOR_EACH = 4 * 2**30
_MOST_ON_A_CPU = 16


@dataclass(frozen=True)
class Worker:
    number: int
    device_group: int
    """Workers of one group share a device, or the CPU."""
    shares_devices: bool
    pinning: Mapping[str, str]


def make_workers(job: Job, jobs: int | None) -> list[Worker]:
    target = job.target
    variables = job.variables
    files = job.files_before_sharding
    if any(map(is_distributed, [*files, *(part.file for part in job.files)])):
        return [Worker(1, 0, False, {})]
    each = max(job.suite.devices, 1)
    ranges = [range(first, first + each) for first in range(0, target.devices - each + 1, each)]
    pinnings = [target.platform.masks.pin(chosen, target.devices, variables) for chosen in ranges]
    if target.devices <= each or not all(pinnings):  # nothing to hide, or no way to
        pinnings = [{}]
    groups = len(pinnings)
    number = jobs or (groups if target.devices else _cpu_workers())
    number = max(1, min(number, len(job.files), groups if target.platform.exclusive else number))
    workers = []
    for index in range(number):
        group = index % groups
        is_shared = len(range(group, number, groups)) > 1
        workers.append(Worker(index + 1, group, is_shared, pinnings[group]))
    return workers


def _cpu_workers() -> int:
    by_memory = int(psutil.virtual_memory().available // _MEMORY_FOR_EACH)
    return min(system.usable_cores(), by_memory, _MOST_ON_A_CPU)
