"""Finding out, before the run, whether the GPUs can take the workers that are to share them."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from runner.attempts.job import Job
from runner.launch.health import MOST_SECONDS
from runner.scheduling.workers import Worker
from runner.support import processes
from runner.support.errors import UserError

# PyTorch's test helpers set this much aside for each process, and divide the rest between them.
_GIB_OUTSIDE_THE_CAP = 0.85
# It holds every GPU while a second process tries them, which fails in exclusive-process mode.
_ASK_EACH_GPU = '''\
import json, subprocess, sys, torch
count = torch.cuda.device_count()
held = [torch.ones(1, device=f"cuda:{index}") for index in range(count)]
second = """
import torch
for index in range(torch.cuda.device_count()):
    try:
        torch.ones(1, device=f"cuda:{index}").item()
    except RuntimeError:
        print("refused", index)
"""
lines = subprocess.run([sys.executable, "-c", second], stdout=subprocess.PIPE, text=True).stdout
answers = [
    {
        "gib": torch.cuda.mem_get_info(index)[1] / 2**30,
        "takes_two": f"refused {index}" not in lines.splitlines(),
    }
    for index in range(count)
]
print("\\ngpus", json.dumps(answers))
'''


@dataclass(frozen=True)
class Gpu:
    gib: float
    takes_two: bool
    """Whether a second process can use it while a first one does."""


def fitted_to_their_gpus(job: Job, workers: list[Worker]) -> list[Worker]:
    """The workers, less those that their GPU would turn away."""
    if not any(worker.memory_cap for worker in workers) or not (gpus := _ask(job)):
        return workers
    sharing = Counter(worker.device_group for worker in workers)
    fitted: list[Worker] = []
    for worker in workers:
        first = worker.device_group * worker.devices
        own_gpus = gpus[first : first + worker.devices]
        if all(gpu.takes_two for gpu in own_gpus):
            if worker.memory_cap:
                _require_memory(own_gpus[0], sharing[worker.device_group])
            fitted.append(worker)
        elif all(other.device_group != worker.device_group for other in fitted):
            # The first worker of such a GPU stays, and has it to itself.
            fitted.append(
                dataclasses.replace(worker, shares_devices=False, memory_cap={}, is_exclusive=True)
            )
    return [dataclasses.replace(worker, number=number) for number, worker in enumerate(fitted, 1)]


def _ask(job: Job) -> Sequence[Gpu]:
    """Empty if there is no answer. The health checks then find whatever is wrong."""
    answer = processes.capture(
        job.target.command(["-c", _ASK_EACH_GPU], job.suite.env), MOST_SECONDS
    )
    line = answer.output.rpartition("\ngpus ")[2].partition("\n")[0]
    with contextlib.suppress(msgspec.DecodeError):
        gpus = msgspec.json.decode(line, type=list[Gpu])
        if len(gpus) == job.target.devices:
            return gpus
    return []


def _require_memory(gpu: Gpu, workers: int) -> None:
    """Refuse a number of workers for which PyTorch's helpers would leave each one no memory."""
    if _cap(gpu, workers) <= 0:
        fitting = [number for number in range(1, workers) if _cap(gpu, number) > 0]
        most = max(fitting, default=1)
        raise UserError(
            f"{workers} workers cannot share a GPU of {gpu.gib:.0f} GiB, since PyTorch's tests set "
            f"{_GIB_OUTSIDE_THE_CAP} GiB aside for each; set workers_per_device in suites.yaml to "
            f"{most} or fewer, or lower --jobs"
        )


def _cap(gpu: Gpu, workers: int) -> float:
    """The share of the GPU's memory that each worker's tests may take."""
    return round((gpu.gib - workers * _GIB_OUTSIDE_THE_CAP) / gpu.gib / workers, 2)
