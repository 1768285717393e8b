"""Workers: how many there are, and the device that each one gets."""

from collections.abc import Mapping
from dataclasses import dataclass

import psutil

from runner.execution.job import Job
from runner.model.ids import is_distributed
from runner.pytorch import environment
from runner.support import system

_MEMORY_FOR_EACH = 4 * 2**30
_MOST_ON_A_CPU = 16


@dataclass(frozen=True)
class Worker:
    number: int
    place: int
    """Workers with the same place share a device, or the CPU."""
    shares_place: bool
    pinning: Mapping[str, str]


def make_workers(job: Job, jobs: int | None) -> list[Worker]:
    target = job.target
    variables = {**target.variables, **job.suite.env}
    files = job.selection.include or job.suite.files_in(target.checkout.files)
    if any(map(is_distributed, [*files, *(part.file for part in job.files)])):
        return [Worker(1, 0, False, {})]
    each = max(job.suite.devices, 1)
    places = target.devices // each if target.platform.masks else 1
    places = max(places, 1)
    number = jobs or (places if target.devices else _cpu_workers())
    number = max(1, min(number, len(job.files)))
    workers = []
    for index in range(number):
        place = index % places
        chosen = range(place * each, (place + 1) * each)
        can_hide = target.devices > each and target.platform.masks
        pinning = (
            environment.pin(target.platform, target.devices, chosen, variables) if can_hide else {}
        )
        sharing = len(range(place, number, places)) > 1
        workers.append(Worker(index + 1, place, sharing, pinning))
    return workers


def _cpu_workers() -> int:
    by_memory = int(psutil.virtual_memory().available // _MEMORY_FOR_EACH)
    return min(system.usable_cores(), by_memory, _MOST_ON_A_CPU)
