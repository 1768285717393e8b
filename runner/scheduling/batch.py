"""A batch: the tasks that one worker runs with one start of run_test.py."""

from dataclasses import dataclass, field

from runner.attempts.tasks import Task
from runner.drivers.launch import Room
from runner.model.ids import is_distributed
from runner.model.shortcuts import Shortcut
from runner.scheduling.pace import Pace
from runner.scheduling.rounds import Round


@dataclass(eq=False)
class Batch:
    """The queue makes a batch. While it runs, both the queue and the worker's thread update it."""

    tasks: list[Task]
    flags: tuple[str, ...]
    reserved: Room
    """What the queue keeps free of other work while the batch runs."""
    expected_end: float = 0.0

    room: Room = Room.MACHINE
    """What the batch has in fact had to itself so far. It falls as other batches start."""
    neighbours: list["Batch"] = field(default_factory=list)
    """The other batches that are under way on its devices."""
    waits_for_device: bool = False
    """Whether its tests are over, and it is waiting for idle devices to repeat a health check."""
    rounds: dict[str, Round] = field(default_factory=dict)
    """The round of each file."""
    _places: dict[str, int] = field(default_factory=dict)
    """For each file: the index of this batch's pace in the file's round."""

    @property
    def files(self) -> list[str]:
        return [task.file for task in self.tasks]

    @property
    def shortcuts(self) -> frozenset[Shortcut]:
        return self.tasks[0].shortcuts

    @property
    def is_warm(self) -> bool:
        return Shortcut.WARM in self.shortcuts

    @property
    def must_be_alone(self) -> bool:
        """Whether its tests need all of the device, so that not even a check may run beside
        them."""
        for task in self.tasks:
            # Such a file is serial because it takes all devices, and not for their memory.
            is_only_distributed = is_distributed(task.file) and not task.is_retry
            if task.room is not Room.SHARED and not is_only_distributed:
                return True
        return False

    @property
    def has_idle_devices(self) -> bool:
        """Whether nothing is running on its devices, and nothing will start there."""
        if self.reserved is not Room.SHARED:
            return True
        return all(batch.waits_for_device for batch in [self, *self.neighbours])

    @property
    def came_too_late(self) -> bool:
        """Whether the batch is to join a file that has no test left for it."""
        task = self.tasks[0]
        return task.config.joins and self.rounds[task.file].is_too_late(self.pace(task.file))

    def take_part_in(self, round_: Round) -> None:
        file = round_.task.file
        self.rounds[file] = round_
        self._places[file] = round_.enlist()

    def pace(self, file: str) -> Pace:
        return self.rounds[file].paces[self._places[file]]

    def set_pace(self, file: str, pace: Pace) -> None:
        self.rounds[file].set_pace(self._places[file], pace)
