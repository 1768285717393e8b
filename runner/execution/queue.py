"""The one queue from which all workers take their batches, longest work first."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from runner.drivers.file_run import LaunchResult
from runner.execution.job import Job
from runner.execution.ledger import Ledger
from runner.execution.stages import Task
from runner.execution.workers import Worker
from runner.support.stop import Stop

MAX_NAME_CHARACTERS = 2500
_START_SECONDS = 5
_BYTES_PER_SECOND = 4000
# Up to here a worker takes its whole share at once, since each batch costs a start of run_test.py.
_SMALL_SHARE = 120


@dataclass(frozen=True)
class Batch:
    tasks: list[Task]
    flags: tuple[str, ...]
    alone: bool
    """Whether nothing else runs on the worker's devices meanwhile."""
    expected_end: float

    @property
    def files(self) -> list[str]:
        return [task.file for task in self.tasks]

    @property
    def is_warm(self) -> bool:
        return self.tasks[0].is_warm


class Queue:
    def __init__(self, job: Job, ledger: Ledger, workers: list[Worker], stop: Stop) -> None:
        self._job, self._ledger, self._stop = job, ledger, stop
        self._workers = len(workers)
        self._has_several_groups = len({worker.device_group for worker in workers}) > 1
        self._changed = threading.Condition()
        self._busy: dict[int, tuple[Worker, Batch]] = {}
        self._timed = {planned.file for planned in job.files if planned.seconds}
        self._tasks: dict[str, Task] = {}
        self._refill([planned.file for planned in job.files])

    @property
    def files(self) -> list[str]:
        """Those that are waiting to be run."""
        return list(self._tasks)

    def take(self, worker: Worker) -> Batch | None:
        """Wait for work. None once there is no more, and no other worker can bring any back."""
        with self._changed:
            while not self._stop.reason and (self._tasks or self._busy):
                if batch := self._choose(worker):
                    self._busy[worker.number] = worker, batch
                    for task in batch.tasks:
                        del self._tasks[task.file]
                    return batch
                self._changed.wait(0.5)
            return None

    def settle(self, worker: Worker, result: LaunchResult) -> None:
        """Enter a batch's results, and queue whatever they leave to do."""
        with self._changed:
            del self._busy[worker.number]
            self._ledger.absorb(result)
            self._refill([run.file for run in result.files])
            self._changed.notify_all()

    def _refill(self, files: list[str]) -> None:
        self._tasks.update({file: task for file in files if (task := self._ledger.next_task(file))})

    def _choose(self, worker: Worker) -> Batch | None:
        neighbours = [
            batch
            for other, batch in self._busy.values()
            if other.device_group == worker.device_group
        ]
        if any(batch.alone for batch in neighbours):
            return None
        tasks = sorted(self._tasks.values(), key=self._cost, reverse=True)
        if any(self._takes_turns(batch.tasks[0]) for _, batch in self._busy.values()):
            tasks = [task for task in tasks if not self._takes_turns(task)]
        shareable = [
            task for task in tasks if not (worker.shares_devices and self._is_serial(task))
        ]
        if shareable:
            share = self._share(shareable)
            return self._fill(share, self._budget(share), alone=not worker.shares_devices)
        if tasks and not neighbours:
            return self._fill(tasks, self._budget(self._share(tasks)), alone=True)
        return None

    def _is_serial(self, task: Task) -> bool:
        return task.has_serial_tests or self._job.target.tree.is_serial(task.file)

    def _takes_turns(self, task: Task) -> bool:
        """Whether it must wait for others of its kind that run on other devices."""
        return self._has_several_groups and self._job.target.tree.shares_state(task.file)

    def _kind(self, task: Task) -> tuple[object, ...]:
        """The files of a batch agree in this."""
        # An exclusive device can be checked only between batches, so there each has one file.
        is_alone = self._job.target.platform.exclusive or not self._job.driver.runs_several_files
        own = task.file if is_alone else ""
        return self._job.flags_for(task.file), self._takes_turns(task), task.is_warm, own

    def _cost(self, task: Task) -> float:
        """Seconds, by the file's size where no earlier run has timed it."""
        if task.file in self._timed or task.config.only is not None:
            return max(task.seconds, _START_SECONDS)
        return _START_SECONDS + self._job.target.tree.size(task.file) / _BYTES_PER_SECOND

    def _share(self, tasks: list[Task]) -> list[Task]:
        now = time.monotonic()
        under_way = [max(0, batch.expected_end - now) for _, batch in self._busy.values()]
        loads = [0.0] * (self._workers - len(under_way)) + under_way
        return [tasks[index] for index in first_share([self._cost(task) for task in tasks], loads)]

    def _budget(self, share: list[Task]) -> float:
        """Half of a large share stays in the queue, because estimates are rough."""
        seconds = sum(map(self._cost, share))
        return seconds if self._workers == 1 else max(_SMALL_SHARE, seconds / 2)

    def _fill(self, tasks: list[Task], budget: float, *, alone: bool) -> Batch:
        flags, kind = self._job.flags_for(tasks[0].file), self._kind(tasks[0])
        chosen: list[Task] = []
        seconds = characters = 0.0
        for task in tasks:
            fits = seconds + self._cost(task) / 2 <= budget
            fits &= characters + len(task.file) <= MAX_NAME_CHARACTERS
            if not chosen or (fits and self._kind(task) == kind):
                chosen.append(task)
                seconds += self._cost(task)
                characters += len(task.file)
        return Batch(chosen, flags, alone, time.monotonic() + seconds)


def first_share(costs: Sequence[float], loads: Sequence[float]) -> list[int]:
    """Deal each cost to the least loaded worker, and say which ones the first worker gets.

    Every hand is a mix of long and short files, so the errors in their estimates even out.
    """
    totals, hand = list(loads), []
    for index, cost in enumerate(costs):
        lightest = totals.index(min(totals))
        totals[lightest] += cost
        if lightest == 0:
            hand.append(index)
    return hand
