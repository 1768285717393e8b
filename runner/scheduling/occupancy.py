"""Which worker is running which batch, and so how much room is free on each device."""

from collections import Counter
from collections.abc import Iterable

from runner.drivers.launch import Room
from runner.scheduling.batch import Batch
from runner.scheduling.workers import Worker


class Occupancy:
    def __init__(self, workers: Iterable[Worker]) -> None:
        self.workers = list(workers)
        """The workers whose devices still work."""
        self._busy: dict[Worker, Batch] = {}

    @property
    def batches(self) -> list[Batch]:
        """The batches that are running."""
        return list(self._busy.values())

    @property
    def device_groups(self) -> int:
        """How many devices, or groups of devices, still have workers."""
        return len({worker.device_group for worker in self.workers})

    def at_once(self, room: Room) -> int:
        """How many batches can run at the same time, if each needs this room."""
        if room is Room.SHARED:
            return len(self.workers)
        return self.device_groups if room is Room.DEVICE else 1

    def free_room(self, worker: Worker) -> Room | None:
        """The most that an idle worker could have to itself now. None if it has to wait."""
        if any(batch.reserved is Room.MACHINE for batch in self._busy.values()):
            return None
        loads = self._loads_of_open_devices()
        load = loads.get(worker.device_group)
        if load is None or load > min(loads.values()):
            return None  # The worker's device is reserved, or an emptier device goes first.
        if load:
            return Room.SHARED
        return Room.DEVICE if self._busy else Room.MACHINE

    def start(self, worker: Worker, batch: Batch) -> None:
        """Enter a batch as running. It and the other running batches now have less room."""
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

    def end(self, worker: Worker) -> Batch:
        """Enter a worker as idle, and return the batch that it has run."""
        batch = self._busy.pop(worker)
        for neighbour in batch.neighbours:
            neighbour.neighbours.remove(batch)
        return batch

    def retire(self, device_group: int) -> None:
        self.workers = [worker for worker in self.workers if worker.device_group != device_group]

    def _loads_of_open_devices(self) -> dict[int, int]:
        """For each device on which an idle worker may start: how many batches are running there."""
        running: Counter[int] = Counter()
        closed = set()
        for worker, batch in self._busy.items():
            running[worker.device_group] += 1
            if batch.reserved is Room.DEVICE or batch.waits_for_device:
                closed.add(worker.device_group)
        loads = {}
        for worker in self.workers:
            if worker not in self._busy and worker.device_group not in closed:
                loads[worker.device_group] = running[worker.device_group]
        return loads
