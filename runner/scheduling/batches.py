"""Batches: the tasks that one worker runs with one start of run_test.py."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.attempts.job import Job
from runner.attempts.tasks import Task
from runner.drivers.launch import Room
from runner.model.ids import is_distributed
from runner.model.shortcuts import Shortcut
from runner.scheduling.pace import Pace
from runner.scheduling.rounds import Round

# The names of a batch's files must fit on a command line, which on Windows is short.
MAX_NAME_CHARACTERS = 2500
# A file that no run has timed is guessed to take a start, plus a time that grows with its size.
_START_SECONDS = 5
_BYTES_PER_SECOND = 4000
# A worker takes a share of up to this many seconds at once, since each batch costs a start of
# run_test.py.
_SMALL_SHARE = 120
# A batch has few files, because no other worker can take one that is waiting in a batch.
_MOST_FILES = 16


@dataclass(eq=False)
class Batch:
    """The queue makes a batch. While it runs, both the queue and the worker's thread update it."""

    tasks: list[Task]
    flags: tuple[str, ...]
    reserved: Room
    """What the queue keeps free of other work while the batch runs."""
    expected_end: float = 0.0

    room: Room = Room.MACHINE
    """What the batch has in fact had to itself so far. The queue lowers it as neighbours start."""
    neighbours: list["Batch"] = field(default_factory=list)
    """The other batches that are under way on its devices."""
    waits_for_device: bool = False
    """Whether its tests are over, and it is waiting for idle devices to repeat a health check."""
    rounds: dict[str, tuple[Round, int]] = field(default_factory=dict)
    """For each file: the file's round, and the index of this batch's entry in the round's
    `paces`."""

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
        """Whether its tests need all of the device, so that not even a check may run beside them.

        A distributed file is serial because it takes all devices, and not for their memory.
        """
        for task in self.tasks:
            if task.room is not Room.SHARED and (task.is_retry or not is_distributed(task.file)):
                return True
        return False

    @property
    def has_idle_devices(self) -> bool:
        """Whether nothing is running on its devices, and nothing will start there."""
        if self.reserved is not Room.SHARED:
            return True
        return self.waits_for_device and all(
            neighbour.waits_for_device for neighbour in list(self.neighbours)
        )

    @property
    def came_too_late(self) -> bool:
        """Whether the batch is to join a file that has no test left for it."""
        task = self.tasks[0]
        round_, _ = self.rounds[task.file]
        return task.config.joins and round_.is_too_late(self.pace(task.file))

    def pace(self, file: str) -> Pace:
        round_, place = self.rounds[file]
        return round_.paces[place]

    def set_pace(self, file: str, pace: Pace) -> None:
        round_, place = self.rounds[file]
        round_.set_pace(place, pace)


class Packer:
    """Chooses the tasks of a batch, so that the workers end at about the same time."""

    def __init__(self, job: Job, *, has_several_groups: bool) -> None:
        self._job, self._has_several_groups = job, has_several_groups
        self._shares_state = functools.cache(job.target.tree.shares_state)
        self._size = functools.cache(job.target.tree.size)

    def pack(self, tasks: Sequence[Task], room: Room, ends: Sequence[float], at_once: int) -> Batch:
        """A batch of some of `tasks`, for one of the `at_once` workers that can run such tasks.

        `ends` says when the busy ones among those workers expect to be free.
        """
        now = time.monotonic()
        loads = [0.0] * max(at_once - len(ends), 1) + [max(0, end - now) for end in ends]
        # A serial file goes first, since no other worker can help with it at the end of the run.
        ordered = sorted(tasks, key=lambda task: (task.room, self._cost(task)), reverse=True)
        share = [ordered[index] for index in first_share(list(map(self._cost, ordered)), loads)]
        chosen = self._fill(share, is_only_worker=at_once == 1)
        end = now + sum(map(self._cost, chosen))
        return Batch(chosen, self._job.flags_for(chosen[0].file), room, end)

    def takes_turns(self, task: Task) -> bool:
        """Whether the task uses a fixed port or a shared folder. Two such tasks must not run at
        once, even on different devices."""
        return self._has_several_groups and self._shares_state(task.file)

    def may_be_long(self, task: Task) -> bool:
        """Size says little about time, so only a tiny file is short without having been timed."""
        if task.seconds is not None:
            return task.seconds > 2 * _START_SECONDS
        return self._size(task.file) > _BYTES_PER_SECOND

    def _cost(self, task: Task) -> float:
        """The expected seconds. If nothing has timed the file, its size gives a guess."""
        if task.seconds is not None:
            return max(task.seconds, _START_SECONDS)
        return _START_SECONDS + self._size(task.file) / _BYTES_PER_SECOND

    def _fill(self, share: list[Task], *, is_only_worker: bool) -> list[Task]:
        """The tasks of a worker's share that it starts now.

        Half of a large share stays in the queue, because the estimates are rough.
        """
        seconds_left = sum(map(self._cost, share))
        if not is_only_worker:
            seconds_left = max(_SMALL_SHARE, seconds_left / 2)
        characters_left, kind = MAX_NAME_CHARACTERS, self._kind(share[0])
        chosen: list[Task] = []
        for task in share:
            fits = self._cost(task) / 2 <= seconds_left and len(task.file) <= characters_left
            if not chosen or (fits and self._kind(task) == kind):
                chosen.append(task)
                seconds_left -= self._cost(task)
                characters_left -= len(task.file)
        return chosen if is_only_worker else chosen[:_MOST_FILES]

    def _kind(self, task: Task) -> tuple[object, ...]:
        """Two tasks can be in one batch only if this is equal for both."""
        # A batch has a single file under plain pytest, under --maxfail, and on an exclusive device,
        # which can be checked only between batches.
        is_alone = self._job.target.platform.exclusive or not self._job.driver.runs_several_files
        own = task.file if is_alone or self._job.limit else ""
        return self._job.flags_for(task.file), self.takes_turns(task), task.shortcuts, own


def first_share(costs: Sequence[float], loads: Sequence[float]) -> list[int]:
    """Deal each cost to the least loaded worker. Returns the indexes that the first worker gets.

    Every worker gets a mix of long and short files, so the errors in the estimates even out.
    """
    totals, share = list(loads), []
    for index, cost in enumerate(costs):
        lightest = totals.index(min(totals))
        totals[lightest] += cost
        if lightest == 0:
            share.append(index)
    return share
