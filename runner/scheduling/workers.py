"""Workers: how many there are, and the devices that each one gets."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from runner.attempts.job import Job
from runner.drivers.launch import Room
from runner.model.ids import is_distributed
from runner.plugin.startup import WORKERS_ON_THE_GPU
from runner.scheduling.threads import wait_policy
from runner.support import system

_MEMORY_FOR_EACH = 4 * 2**30
_MOST_ON_A_CPU = 16
_LEAK_CHECK = "PYTORCH_TEST_CUDA_MEM_LEAK_CHECK"


@dataclass(frozen=True, eq=False)
class Worker:
    number: int
    device_group: int
    """Workers of one group share a device, or the CPU."""
    devices: int
    """How many devices its tests see."""
    pinning: Mapping[str, str]
    """The variable that hides the other devices from its tests."""
    shares_devices: bool = False
    memory_cap: Mapping[str, str] = field(default_factory=dict)
    """The variable that limits how much memory of a shared device its tests may take."""
    can_take_all: bool = False
    """Whether it runs distributed tests on a part of the devices. It then gets all devices
    whenever it has the machine to itself."""
    is_exclusive: bool = False
    """Whether its device takes one process at a time, so that no check can run beside a test."""
    wait_policy: Mapping[str, str] = field(default_factory=dict)
    """The variables that keep the idle threads of its tests from spinning."""

    @property
    def least_room(self) -> Room:
        """What every batch of this worker has to itself at least."""
        return Room.SHARED if self.shares_devices else Room.DEVICE

    def most_room(self, reserved: Room) -> Room:
        """What a batch has to itself if no other batch ever runs beside it."""
        if reserved is Room.SHARED and self.memory_cap:
            return Room.SHARED
        return max(reserved, Room.DEVICE) if self.can_take_all else Room.MACHINE

    def mask(self, reserved: Room) -> Mapping[str, str]:
        return {} if self.can_take_all and reserved is Room.MACHINE else self.pinning

    def variables(self, reserved: Room) -> dict[str, str]:
        cap = self.memory_cap if reserved is Room.SHARED else {}
        return {**self.mask(reserved), **cap, **self.wait_policy}


def make_workers(job: Job, jobs: int | None) -> list[Worker]:
    """`jobs` is the number that the user has asked for, if any."""
    target = job.target
    # Many distributed tests size themselves to the machine, so by default they get all of it.
    group_size = job.suite.devices or (target.devices if _has_ranks(job) else 1)
    pinnings = _pinnings(job, max(group_size, 1))
    number = _number_of_workers(job, jobs, groups=len(pinnings))
    device_groups = [index % len(pinnings) for index in range(number)]

    workers = []
    for index, group in enumerate(device_groups):
        pinning, on_device = pinnings[group], device_groups.count(group)
        is_capped = on_device > 1 and target.platform.device == "cuda"
        workers.append(
            Worker(
                number=index + 1,
                device_group=group,
                devices=group_size if pinning else target.devices,
                pinning=pinning,
                shares_devices=on_device > 1,
                memory_cap={WORKERS_ON_THE_GPU: str(on_device)} if is_capped else {},
                is_exclusive=target.platform.exclusive,
                can_take_all=bool(pinning) and _has_ranks(job),
                wait_policy=wait_policy(job.variables, number),
            )
        )
    return workers


def _has_ranks(job: Job) -> bool:
    """Whether any shard of the job has distributed tests."""
    files = [*job.files_before_sharding, *(planned.file for planned in job.files)]
    return any(map(is_distributed, files))


def _number_of_workers(job: Job, jobs: int | None, groups: int) -> int:
    """As many as are wanted, less those that could never have anything to do."""
    number = jobs or _default_number(job, groups)
    if _has_ranks(job) or job.target.platform.exclusive:
        number = min(number, groups)
    if not any(job.may_share(planned.file) for planned in job.files):
        number = min(number, len(job.files))
    return max(number, 1)


def _pinnings(job: Job, size: int) -> list[dict[str, str]]:
    """A device mask for each group of `size` devices. One empty mask if there is nothing to hide,
    or no way to hide it."""
    devices, masks = job.target.devices, job.target.platform.masks
    if devices <= size:
        return [{}]
    pinnings = []
    for group in range(devices // size):
        chosen = range(group * size, (group + 1) * size)
        pinnings.append(masks.pin(chosen, devices, job.variables))
    return pinnings if all(pinnings) else [{}]


def _default_number(job: Job, groups: int) -> int:
    """The suite's number of workers, or else upstream's, as far as the cores and memory allow."""
    if job.suite.workers_per_device:
        return groups * job.suite.workers_per_device
    by_memory = int(system.usable_memory() // _MEMORY_FOR_EACH)
    fitting = min(system.usable_cores(), by_memory)
    if not job.target.devices:
        return min(fitting, _MOST_ON_A_CPU)
    # The leak check reads the whole device's free memory.
    if job.variables.get(_LEAK_CHECK) == "1":
        return groups
    upstream = job.target.platform.workers_per_device(job.target.detected.arch or "")
    return max(groups, min(groups * upstream, fitting))
