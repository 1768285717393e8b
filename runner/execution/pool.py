"""Carrying out a job: workers launch batches until the ledger has nothing left to ask for."""

import itertools
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner.drivers.launch import Launch, Supervision
from runner.drivers.reader import ResultKey
from runner.execution.health import HealthCheck, health_command
from runner.execution.job import Job, Settings, Timeouts
from runner.execution.launcher import Call, install_plugin, prepare_call, write_call
from runner.execution.ledger import Ledger
from runner.execution.progress import Progress
from runner.execution.queue import Batch, Queue
from runner.execution.resume import RunStart, begin
from runner.execution.supervisor import Supervisor
from runner.execution.workers import Worker, make_workers
from runner.model.records import Run, RunKind
from runner.store.outcomes import headline
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.stop import Stop
from runner.support.text import some

_ERROR = "stopped by an error"


@dataclass(frozen=True)
class Executed:
    run: Run
    sites: dict[ResultKey, list[int]]
    """For `Scope.decorated`: the decorators that each test stood under."""


def execute(job: Job, settings: Settings, folder: Path, stop: Stop) -> Executed:
    """Run a job in a folder that the caller has claimed. Stopped early, it returns what it has."""
    folder = folder.absolute()
    _require_healthy_devices(job, stop)
    start = begin(job, folder, resume=settings.resume)
    with tempfile.TemporaryDirectory(prefix="torchgate-", ignore_cleanup_errors=True) as scratch:
        install_plugin(job, Path(scratch))
        return WorkerPool(job, settings, start, Path(scratch), stop).run()


def dry_run(job: Job, folder: Path) -> Iterator[Call]:
    """The calls that a run would start with, were there one worker."""
    worker = make_workers(job, 1)[0]
    queue = Queue(job, Ledger(job), [worker], Stop())
    for number in itertools.count(1):
        if (batch := queue.take(worker)) is None:
            return
        launch = Launch(folder.absolute(), number, Supervision(batch.files, worker.number))
        yield prepare_call(job, worker, batch, launch, Path(tempfile.gettempdir(), "torchgate"))
        queue.settle(worker, None)


def _require_healthy_devices(job: Job, stop: Stop) -> None:
    if command := health_command(job, {}):
        health = HealthCheck(command)
        health.check_now(stop)
        if health.failure:
            raise UserError(
                f"the device check fails before the run ({health.failure}); repair the device, or "
                "the suite's health_check"
            )


class WorkerPool:
    def __init__(
        self, job: Job, settings: Settings, start: RunStart, scratch: Path, stop: Stop
    ) -> None:
        self._job, self._start, self._folder, self._scratch = job, start, start.folder, scratch
        self._stop, self._limits = stop, Timeouts.of(job.suite, settings)
        self._ledger = Ledger(job)
        for launch in start.earlier:
            self._refuse_excluded(launch)
            self._ledger.absorb(launch, from_earlier=True)
        self._numbers = itertools.count(start.next_number)
        self._workers = make_workers(job, settings.jobs)
        self._queue = Queue(job, self._ledger, self._workers, stop)
        self._progress = Progress(start.info.title, len(self._queue.files))
        self._problems: list[str] = []
        # Workers whose device has failed a check beside the tests, which may just be using all
        # of it. From then on it is checked between batches only.
        self._crowded: set[int] = set()

    def run(self) -> Executed:
        started = time.monotonic()
        with ThreadPoolExecutor(len(self._workers)) as pool:
            futures = [pool.submit(self._work, worker) for worker in self._workers]
            while wait(futures, timeout=0.2).not_done:  # short waits let signal handlers run
                pass
        self._progress.close()
        self._stop.withdraw(_ERROR)  # the next nox session is not to blame
        for future in futures:
            future.result()
        if self._stop.signalled or (self._stop.reason and self._queue.files):
            self._problems.append(f"{self._stop.reason}; go on with --resume")
        ledger = self._ledger
        info = msgspec.structs.replace(
            self._start.info,
            world_sizes=ledger.world_sizes,
            files=ledger.file_infos(),
            spans=tuple(ledger.spans),
            seconds=round(self._start.seconds + time.monotonic() - started, 1),
            problems=(*dict.fromkeys(self._problems), *ledger.problems()),
            notes=tuple(ledger.notes),
        )
        return Executed(Run(info, list(ledger.records()), self._folder), ledger.sites)

    def _work(self, worker: Worker) -> None:
        try:
            while batch := self._queue.take(worker):
                launch = self._launch(worker, batch)
                self._queue.settle(worker, launch)
                if launch.watch.device_lost:
                    return
        except BaseException:
            self._stop.request(_ERROR)
            raise

    def _launch(self, worker: Worker, batch: Batch) -> Launch:
        launch = Launch(self._folder, next(self._numbers), Supervision(batch.files, worker.number))
        call = prepare_call(self._job, worker, batch, launch, self._scratch)
        write_call(call, launch)
        check = health_command(self._job, worker.pinning)
        health = (
            HealthCheck(check, beside_tests=worker.number not in self._crowded) if check else None
        )
        Supervisor(launch, self._limits, self._stop, health, self._observe).run(call.command)
        if launch.watch.check_failed:
            self._crowded.add(worker.number)
        if health and launch.watch.device_lost:
            self._problems.append(
                f"worker {worker.number} lost its device ({health.failure}); repair it, then "
                "--resume"
            )
        if not launch.output.sections and launch.output.planned != [] and not self._stop.reason:
            self._explain_false_start(launch)
        return launch

    def _observe(self, launch: Launch) -> None:
        self._refuse_excluded(launch)
        self._progress.observe(launch)

    def _refuse_excluded(self, launch: Launch) -> None:
        planned = launch.output.planned
        if planned is not None and self._job.kind is RunKind.GATE:
            named = self._job.selection.include
            if dropped := [f for f in launch.watch.files if f in named and f not in planned]:
                raise UserError(
                    f"run_test.py excludes {some(dropped)} on this machine by its own lists; take "
                    "that out of --include, or give the suite the flag it needs (--xpu, --onnx, "
                    "--mps)"
                )

    def _explain_false_start(self, launch: Launch) -> None:
        words, offset = launch.output.last_words(0, launch.output.size)
        cause = headline(words) if words.startswith("Traceback") else words.rpartition("\n")[2]
        place = shown(self._folder / launch.pointer(offset))
        message = f"run_test.py started no file ({cause[:300]}); see {place}"
        if launch.number == 1:
            raise UserError(message)
        self._problems.append(message)
