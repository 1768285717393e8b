"""Carrying out a job, from an empty or interrupted folder to a run."""

import contextlib
import itertools
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner.attempts.job import Job, Settings
from runner.attempts.ledger import Ledger
from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Launch, Room
from runner.execution.resume import begin
from runner.execution.resumption import Start
from runner.launch.compile_store import CompileStore
from runner.launch.health import require_healthy_devices
from runner.launch.launcher import Call, Launcher, prepare_call
from runner.launch.private_folder import PrivateFolder
from runner.launch.sharing_check import fitted_to_their_gpus
from runner.model.ids import ResultKey
from runner.model.runs import Run
from runner.operators.kernels.lookup import record_in
from runner.operators.kernels.merge import merged
from runner.operators.kernels.recording import make_record
from runner.scheduling.batch import Batch
from runner.scheduling.pool import WorkerPool
from runner.scheduling.progress import Progress
from runner.scheduling.queue import Queue
from runner.scheduling.workers import Worker, make_workers
from runner.support.errors import UserError
from runner.support.stop import Stop
from runner.support.text import count


@dataclass(frozen=True)
class Executed:
    run: Run
    sites: dict[ResultKey, list[int]]
    """In a probe of skip decorators: the numbers of the decorators that each test had."""


def execute(
    job: Job, settings: Settings, folder: Path, stop: Stop, start: Start | None = None
) -> Executed:
    """Run a job in a folder that the caller has claimed.

    If the job is stopped early, the run holds the results so far.
    """
    folder, started = folder.absolute(), time.monotonic()
    require_healthy_devices(job, stop)
    workers = fitted_to_their_gpus(job, make_workers(job, settings.jobs))
    info, earlier = begin(job, folder, start or Start())
    ledger = Ledger(job)
    for result in earlier:
        ledger.absorb(result)
    seconds_before = ledger.busiest_seconds
    queue = Queue(job, ledger, workers, stop)
    numbers = itertools.count(max((old.number for old in Launch.all_in(folder)), default=0) + 1)
    with (
        PrivateFolder(folder, info).create(job.secrets) as private,
        contextlib.closing(
            Progress(info.title, len(set(queue.files) - job.excluded), verbose=settings.verbose)
        ) as progress,
    ):
        store = CompileStore.open(job, info)
        launcher = Launcher(job, settings, private, stop, progress, len(workers), store)

        def run_batch(worker: Worker, batch: Batch) -> LaunchResult:
            launch = Launch(folder, next(numbers), private)
            result = launcher.run(launch, worker, batch)
            if result.startup_error and launch.number == 1:
                if batch.room is not Room.MACHINE:  # Other workers may have taken the memory.
                    result = launcher.run(Launch(folder, next(numbers), private), worker, batch)
                if result.startup_error:  # The set-up is at fault.
                    raise UserError(result.startup_error)
            return result

        problems = WorkerPool(queue, workers, run_batch, stop).run()
        store_notes = store.close(private)
    info = msgspec.structs.replace(
        info,
        world_sizes=ledger.world_sizes,
        files=ledger.file_infos(),
        spans=tuple(ledger.spans),
        worker_devices=tuple(worker.devices for worker in workers),
        seconds=round(seconds_before + time.monotonic() - started, 1),
        problems=tuple(dict.fromkeys([*problems, *ledger.problems()])),
        notes=tuple(dict.fromkeys([*store_notes, *ledger.notes, *_device_notes(job, workers)])),
    )
    records = list(ledger.records())
    kernels = merged([make_record(info, records, ledger.kernel_notes), record_in(folder, info)])
    return Executed(Run(info, records, folder, kernels=kernels), ledger.sites)


def _device_notes(job: Job, workers: list[Worker]) -> Iterator[str]:
    exclusive = sum(worker.is_exclusive for worker in workers)
    if exclusive and not job.target.platform.exclusive:
        yield (
            f"{count(exclusive, 'GPU')} refused a second process, as a busy one or one in "
            "exclusive-process mode does, and so had one worker"
        )
    if workers[0].can_take_all:
        yield (
            f"each worker of {job.suite.name} had {workers[0].devices} of the {job.target.devices} "
            "devices, and tests that skipped for lack of devices ran again with all of them"
        )


def dry_run(job: Job, folder: Path) -> Iterator[Call]:
    """The calls that a run with one worker would make if every test passed."""
    [worker] = make_workers(job, 1)
    queue = Queue(job, Ledger(job), [worker], Stop())
    private, number = Path(tempfile.gettempdir(), "torchgate"), 0
    while batch := queue.take(worker):
        number += 1
        launch = Launch(folder.absolute(), number, private)
        yield prepare_call(
            job, Settings(), worker, batch, launch, private / str(number), CompileStore()
        )
        queue.settle(worker, LaunchResult([]))
