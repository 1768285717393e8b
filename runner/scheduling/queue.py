"""The one queue from which all workers take their batches.

A free worker takes the first of these that it can:

1. Serial files, while its device is idle, as every device is at the start.
2. Files that can run beside others, longest first.
3. Tests that need the device to themselves, once it is idle; then those that need the machine.
   These tests have been gathered until now, so that a device is emptied for them only once.
4. Some tests of the running file that has the most work left.
5. In a run with fewer files than workers: a file that is just starting, in case it is long.

A file is either waiting here with a task, or is running in one round. The ledger gives the file its
next task only when the round's last launch is back, so two rounds never compete for a test.
"""

import threading
import time
import uuid
from dataclasses import replace
from operator import attrgetter

from runner.attempts.job import Job
from runner.attempts.ledger import Ledger
from runner.attempts.tasks import Task
from runner.drivers.file_run import FileRun, LaunchResult
from runner.drivers.launch import Room
from runner.scheduling.batch import Batch
from runner.scheduling.occupancy import Occupancy
from runner.scheduling.packer import Packer
from runner.scheduling.rounds import Round
from runner.scheduling.workers import Worker
from runner.support.stop import Stop

_LOOK_AGAIN_SECONDS = 0.5


class Queue:
    def __init__(self, job: Job, ledger: Ledger, workers: list[Worker], stop: Stop) -> None:
        self._job, self._ledger, self._stop = job, ledger, stop
        self._occupancy = Occupancy(workers)
        self._packer = Packer(job, has_several_groups=self._occupancy.device_groups > 1)
        self._changed = threading.Condition()
        """Guards the queue and the ledger, and wakes the idle workers when either changes."""
        self._rounds: dict[str, Round] = {}
        """The files that are running."""
        self._tasks: dict[str, Task] = {}
        """The files that are waiting."""
        for planned in job.files:
            self._refill(planned.file)
        self._has_spare_workers = len(self._tasks) < len(workers)

    @property
    def files(self) -> list[str]:
        """The files that are waiting to be run."""
        return list(self._tasks)

    def take(self, worker: Worker) -> Batch | None:
        """Wait for a batch. None once no work is left, and no other worker can bring any back."""
        with self._changed:
            while self._may_get_work(worker):
                if batch := self.offer(worker):
                    return batch
                self._changed.wait(_LOOK_AGAIN_SECONDS)
            return None

    def offer(self, worker: Worker) -> Batch | None:
        """Give the worker a batch, if there is one that it should start at this moment."""
        with self._changed:
            if (free := self._occupancy.free_room(worker)) is None:
                return None
            if (batch := self._pack(worker, free) or self._join(worker)) is None:
                return None
            for file in batch.files:
                batch.take_part_in(self._rounds[file])
            self._occupancy.start(worker, batch)
            self._changed.notify_all()
            return batch

    def settle(self, worker: Worker, result: LaunchResult) -> None:
        """Enter a batch's results, and queue whatever they leave to do."""
        with self._changed:
            batch = self._occupancy.end(worker)
            self._ledger.absorb(result)
            if result.device_error:
                self._occupancy.retire(worker.device_group)
            runs = {run.file: run for run in result.files}
            for file in batch.files:
                self._leave(batch, file, runs.get(file))
            self._changed.notify_all()

    def _may_get_work(self, worker: Worker) -> bool:
        if self._stop.reason or worker not in self._occupancy.workers:
            return False
        return bool(self._tasks or self._occupancy.batches)

    def _refill(self, file: str) -> None:
        """Queue the file's next task, if it has one."""
        if task := self._ledger.next_task(file):
            self._tasks[file] = task

    def _pack(self, worker: Worker, free: Room) -> Batch | None:
        """A batch of waiting tasks. None if no task can start within the `free` room."""
        if not (startable := self._startable(free)):
            return None
        # A worker that has a device of its own makes no difference between needing it and not.
        room = max(worker.least_room, _room_that_goes_first(startable))
        tasks = [task for task in startable if max(worker.least_room, task.room) is room]
        ends = [batch.expected_end for batch in self._occupancy.batches if batch.reserved >= room]
        batch = self._packer.pack(tasks, room, ends, self._occupancy.at_once(room))
        batch.tasks = [self._begin_round(task) for task in batch.tasks]
        return batch

    def _startable(self, free: Room) -> list[Task]:
        """The waiting tasks that may start now."""
        takes_turns = self._packer.takes_turns
        tasks = [task for task in self._tasks.values() if task.room <= free]
        if any(takes_turns(batch.tasks[0]) for batch in self._occupancy.batches):
            tasks = [task for task in tasks if not takes_turns(task)]
        if self._job.limit:  # --maxfail counts only confirmed findings, so retries go first.
            return [task for task in tasks if task.is_retry] or tasks
        return tasks

    def _begin_round(self, task: Task) -> Task:
        """Move a file from waiting to running. Returns its task, with a board if it can be
        shared."""
        del self._tasks[task.file]
        if task.is_shareable and len(self._occupancy.workers) > 1:
            task = replace(task, config=replace(task.config, board=uuid.uuid4().hex[:12]))
        self._rounds[task.file] = Round(task)
        return task

    def _join(self, worker: Worker) -> Batch | None:
        """A batch that joins a running file, if that is worthwhile."""
        if (round_ := self._round_to_join()) is None:
            return None
        task = replace(round_.task, config=replace(round_.task.config, joins=True))
        expected_end = time.monotonic() + round_.gain_from_joining
        return Batch([task], self._job.flags_for(task.file), worker.least_room, expected_end)

    def _round_to_join(self) -> Round | None:
        rounds = self._rounds.values()
        longest = max(rounds, key=attrgetter("gain_from_joining"), default=None)
        if longest and longest.gain_from_joining:
            return longest
        # Waiting for the pace would cost a short run a large part of its time.
        if self._has_spare_workers:
            for round_ in rounds:
                if round_.is_starting_alone and self._packer.may_be_long(round_.task):
                    return round_
        return None

    def _leave(self, batch: Batch, file: str, run: FileRun | None) -> None:
        """Take a launch out of its file's round, and end the round if that was its last one."""
        round_ = batch.rounds[file]
        batch.set_pace(file, replace(batch.pace(file), is_over=True))
        round_.launches_out -= 1
        # Whatever kept this launch from running a test would do the same to the next one.
        has_run_a_test = run is not None and any(run.tests.values())
        if not (has_run_a_test and self._ledger.allows_joining(file)):
            round_.wants_no_more = True
        if round_.launches_out:
            return

        del self._rounds[file]
        if run:
            self._refill(file)
        is_done = file not in self._tasks
        if is_done and self._job.limit:
            self._job.limit.enter(self._ledger.records_of(file), self._stop)


def _room_that_goes_first(tasks: list[Task]) -> Room:
    """Serial files go first. After them come the tasks that need the least room."""
    if any(task.room is Room.DEVICE and not task.is_retry for task in tasks):
        return Room.DEVICE
    return min(task.room for task in tasks)
