"""The worker threads, which launch batches until the queue has none left."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

from runner.drivers.file_run import LaunchResult
from runner.model.problems import Problem, ProblemKind
from runner.scheduling.batch import Batch
from runner.scheduling.queue import Queue
from runner.scheduling.workers import Worker
from runner.support.stop import Stop

_ERROR = "stopped by an error"


@dataclass(frozen=True)
class WorkerPool:
    queue: Queue
    workers: Sequence[Worker]
    run_batch: Callable[[Worker, Batch], LaunchResult]
    stop: Stop

    def run(self) -> list[Problem]:
        """Work until all is done or a stop is requested. Returns what went wrong on the way."""
        with ThreadPoolExecutor(len(self.workers)) as pool:
            futures = [pool.submit(self._work, worker) for worker in self.workers]
            while wait(futures, timeout=0.2).not_done:  # Short waits let the signal handlers run.
                pass
        self.stop.withdraw(_ERROR)  # Under nox, the error must not stop the next suite.
        problems: list[Problem] = []
        for future in futures:
            problems += future.result()
        if self.stop.signalled or (self.stop.reason and self.queue.files):
            problems.append(Problem(ProblemKind.UNFINISHED, "", self.stop.reason))
        return problems

    def _work(self, worker: Worker) -> list[Problem]:
        """One worker's loop. An error in it stops the other workers too."""
        try:
            while batch := self.queue.take(worker):
                result = self.run_batch(worker, batch)
                self.queue.settle(worker, result)
                if result.device_error:
                    lost = f"worker {worker.number} lost its device ({result.device_error})"
                    return [Problem(ProblemKind.DEVICE_LOST, "", lost, "repair the device")]
        except BaseException:
            self.stop.request(_ERROR)
            raise
        return []
