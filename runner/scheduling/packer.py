"""Choosing the tasks of a batch, so that the workers end at about the same time.

The waiting tasks are dealt out to all workers, longest first, as if the estimates were right. The
worker that is asking then starts on a part of its share. The rest is dealt again later.
"""

import functools
import time
from collections.abc import Sequence

from runner.attempts.job import Job
from runner.attempts.tasks import Task
from runner.drivers.launch import Room
from runner.scheduling.batch import Batch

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


class Packer:
    def __init__(self, job: Job, *, has_several_groups: bool) -> None:
        self._job = job
        self._has_several_groups = has_several_groups
        self._shares_state = functools.cache(job.target.tree.shares_state)
        self._size = functools.cache(job.target.tree.size)

    def pack(self, tasks: Sequence[Task], room: Room, ends: Sequence[float], at_once: int) -> Batch:
        """A batch of some of `tasks`, for one of the `at_once` workers that can run such tasks.

        `ends` says when the busy ones among those workers expect to be free.
        """
        now = time.monotonic()
        idle_workers = max(at_once - len(ends), 1)
        loads = [0.0] * idle_workers + [max(0, end - now) for end in ends]

        # A serial file goes first, since no other worker can help with it at the end of the run.
        ordered = sorted(tasks, key=lambda task: (task.room, self._cost(task)), reverse=True)
        costs = [self._cost(task) for task in ordered]
        share = [ordered[index] for index in first_share(costs, loads)]

        chosen = self._to_start_now(share, is_only_worker=at_once == 1)
        expected_end = now + sum(map(self._cost, chosen))
        return Batch(chosen, self._job.flags_for(chosen[0].file), room, expected_end)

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

    def _to_start_now(self, share: list[Task], *, is_only_worker: bool) -> list[Task]:
        """The first task of a worker's share, and as many others as fit beside it.

        Half of a large share stays in the queue, because the estimates are rough.
        """
        first, *others = share
        seconds = sum(map(self._cost, share))
        if not is_only_worker:
            seconds = max(_SMALL_SHARE, seconds / 2)

        chosen = [first]
        seconds_left = seconds - self._cost(first)
        characters_left = MAX_NAME_CHARACTERS - len(first.file)
        for task in others:
            mostly_fits = self._cost(task) / 2 <= seconds_left
            if mostly_fits and len(task.file) <= characters_left and self._go_together(first, task):
                chosen.append(task)
                seconds_left -= self._cost(task)
                characters_left -= len(task.file)
        return chosen if is_only_worker else chosen[:_MOST_FILES]

    def _go_together(self, one: Task, other: Task) -> bool:
        """Whether two tasks can be in one batch."""
        job = self._job
        # An exclusive device can be checked only between batches, and so can `--maxfail`.
        if job.target.platform.exclusive or job.limit or not job.driver.runs_several_files:
            return False
        return (
            one.shortcuts == other.shortcuts
            and job.flags_for(one.file) == job.flags_for(other.file)
            and self.takes_turns(one) == self.takes_turns(other)
        )


def first_share(costs: Sequence[float], loads: Sequence[float]) -> list[int]:
    """Deal each cost to the least loaded worker. Returns the indexes that the first worker gets.

    Every worker gets a mix of long and short files, so the errors in the estimates even out.
    """
    totals = list(loads)
    share = []
    for index, cost in enumerate(costs):
        lightest = totals.index(min(totals))
        totals[lightest] += cost
        if lightest == 0:
            share.append(index)
    return share
