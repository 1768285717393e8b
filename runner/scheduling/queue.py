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

import dataclasses
import threading
import time
import uuid
from collections import Counter
from operator import attrgetter

from runner.attempts.job import Job
from runner.attempts.ledger import Ledger
from runner.attempts.tasks import Task
from runner.drivers.file_run import FileRun, LaunchResult
from runner.drivers.launch import Room
from runner.scheduling.batches import Batch, Packer
from runner.scheduling.rounds import Round
from runner.scheduling.workers import Worker
from runner.support.stop import Stop

_LOOK_AGAIN_SECONDS = 0.5


class Queue:
    def __init__(self, job: Job, ledger: Ledger, workers: list[Worker], stop: Stop) -> None:
        self._job, self._ledger, self._stop = job, ledger, stop
        self._workers = list(workers)
        """The workers whose devices still work."""
        self._packer = Packer(job, has_several_groups=self._groups > 1)
        self._changed = threading.Condition()
        """Guards the queue and the ledger, and wakes the idle workers when either changes."""
        self._busy: dict[Worker, Batch] = {}
        """The batch that each busy worker is running."""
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

    @property
    def _groups(self) -> int:
        """How many devices, or groups of devices, still have workers."""
        return len({worker.device_group for worker in self._workers})

    def take(self, worker: Worker) -> Batch | None:
        """Wait for a batch. None once no work is left, and no other worker can bring any back."""
        with self._changed:
            while not self._stop.reason and worker in self._workers and (self._tasks or self._busy):
                if batch := self.offer(worker):
                    return batch
                self._changed.wait(_LOOK_AGAIN_SECONDS)
            return None

    def offer(self, worker: Worker) -> Batch | None:
        """Give the worker a batch, if there is one that it should start at this moment."""
        with self._changed:
            if (free := self._free_room(worker)) is None:
                return None
            if batch := self._pack(worker, free) or self._join(worker):
                self._start(worker, batch)
                self._changed.notify_all()
            return batch

    def settle(self, worker: Worker, result: LaunchResult) -> None:
        """Enter a batch's results, and queue whatever they leave to do."""
        with self._changed:
            batch = self._busy.pop(worker)
            for neighbour in batch.neighbours:
                neighbour.neighbours.remove(batch)
            self._ledger.absorb(result)
            if result.device_error:
                lost = worker.device_group
                self._workers = [other for other in self._workers if other.device_group != lost]
            runs = {run.file: run for run in result.files}
            for file in batch.files:
                self._leave(batch, file, runs.get(file))
            self._changed.notify_all()

    def _refill(self, file: str) -> None:
        """Queue the file's next task, if it has one."""
        if task := self._ledger.next_task(file):
            self._tasks[file] = task

    def _free_room(self, worker: Worker) -> Room | None:
        """The most that the worker could have to itself now. None if the worker has to wait."""
        if any(batch.reserved is Room.MACHINE for batch in self._busy.values()):
            return None
        loads = self._loads_of_open_devices()
        load = loads.get(worker.device_group)
        if load is None or load > min(loads.values()):
            return None  # The worker's device is reserved, or an emptier device goes first.
        if load:
            return Room.SHARED
        return Room.DEVICE if self._busy else Room.MACHINE

    def _loads_of_open_devices(self) -> dict[int, int]:
        """For each device on which an idle worker may start: how many batches are running there."""
        closed = {
            worker.device_group
            for worker, batch in self._busy.items()
            if batch.reserved is Room.DEVICE or batch.waits_for_device
        }
        loads = Counter(worker.device_group for worker in self._busy)
        idle = [worker for worker in self._workers if worker not in self._busy]
        with_idle_workers = {worker.device_group for worker in idle}
        return {group: loads[group] for group in with_idle_workers - closed}

    def _pack(self, worker: Worker, free: Room) -> Batch | None:
        """A batch of waiting tasks. None if no task can start within the `free` room."""
        if not (tasks := self._startable(free)):
            return None
        room = max(worker.least_room, _room_that_goes_first(tasks))
        tasks = [task for task in tasks if max(worker.least_room, task.room) is room]
        at_once = {Room.SHARED: len(self._workers), Room.DEVICE: self._groups, Room.MACHINE: 1}
        ends = [batch.expected_end for batch in self._busy.values() if batch.reserved >= room]
        batch = self._packer.pack(tasks, room, ends, at_once[room])
        batch.tasks = [self._open_round(task) for task in batch.tasks]
        return batch

    def _startable(self, free: Room) -> list[Task]:
        """The waiting tasks that may start now."""
        tasks = [task for task in self._tasks.values() if task.room <= free]
        if any(self._packer.takes_turns(batch.tasks[0]) for batch in self._busy.values()):
            tasks = [task for task in tasks if not self._packer.takes_turns(task)]
        if self._job.limit:  # --maxfail counts only confirmed findings, so retries go first.
            return [task for task in tasks if task.is_retry] or tasks
        return tasks

    def _open_round(self, task: Task) -> Task:
        """Move a file from waiting to running. Returns its task, with a board if it can be
        shared."""
        del self._tasks[task.file]
        if task.is_shareable and len(self._workers) > 1:
            task = _with_orders(task, board=uuid.uuid4().hex[:12])
        self._rounds[task.file] = Round(task)
        return task

    def _join(self, worker: Worker) -> Batch | None:
        """A batch that joins a running file, if that is worthwhile."""
        if (round_ := self._round_to_join()) is None:
            return None
        task = _with_orders(round_.task, joins=True)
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

    def _start(self, worker: Worker, batch: Batch) -> None:
        """Enter the batch as running. It and the other running batches now have less room."""
        for file in batch.files:
            batch.rounds[file] = self._rounds[file], self._rounds[file].enlist()
        batch.room = worker.most_room(batch.reserved)
        for other_worker, other_batch in self._busy.items():
            is_same_device = other_worker.device_group == worker.device_group
            room_left = Room.SHARED if is_same_device else Room.DEVICE
            batch.room = min(batch.room, room_left)
            other_batch.room = min(other_batch.room, room_left)
            if is_same_device:
                batch.neighbours.append(other_batch)
                other_batch.neighbours.append(batch)
        self._busy[worker] = batch

    def _leave(self, batch: Batch, file: str, run: FileRun | None) -> None:
        """Take a launch out of its file's round, and end the round if that was its last one."""
        round_, _ = batch.rounds[file]
        batch.set_pace(file, dataclasses.replace(batch.pace(file), is_over=True))
        round_.launches_out -= 1
        # Whatever kept this launch from running a test would do the same to the next one.
        has_run_a_test = run is not None and any(run.tests.values())
        round_.wants_no_more |= not (has_run_a_test and self._ledger.allows_joining(file))
        if not round_.launches_out:
            del self._rounds[file]
            if run:
                self._refill(file)
            if self._job.limit and file not in self._tasks:
                self._job.limit.enter(self._ledger.records_of(file), self._stop)


def _room_that_goes_first(tasks: list[Task]) -> Room:
    """Serial files go first. After them come the tasks that need the least room."""
    if any(task.room is Room.DEVICE and not task.is_retry for task in tasks):
        return Room.DEVICE
    return min(task.room for task in tasks)


def _with_orders(task: Task, *, board: str = "", joins: bool = False) -> Task:
    config = dataclasses.replace(task.config, board=board or task.config.board, joins=joins)
    return dataclasses.replace(task, config=config)
