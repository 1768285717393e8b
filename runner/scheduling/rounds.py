"""A file while it runs, and whether other workers should share its tests.

A round is the running of one task. It begins with the task's launch, and ends when every worker
that has joined that launch is back.

A split changes which tests share a process, so a short file is never split. A round *opens* once
the pace of its first launch shows that the file is long, and a joiner takes no test until then.
That lets a worker join early, and import the file while the first one does.
"""

from dataclasses import dataclass, field

from runner.attempts.tasks import Task
from runner.scheduling.pace import Pace

# Tests that take fewer seconds than this together are not worth dividing.
_WORTH_A_SPLIT = 2
# A worker joins late only if the file's workers each have this many times as long left as the file
# took to start. At 1, the last test would end just as the newcomer had collected the file.
_WORTH_A_START = 1.5


@dataclass(eq=False)
class Round:
    task: Task
    paces: list[Pace] = field(default_factory=list)
    """One for each launch that has taken part. Each launch's own thread updates its entry."""
    launches_out: int = 0
    """How many of those launches have yet to be entered in the ledger."""
    has_opened: bool = False
    """Whether the joiners may take tests."""
    wants_no_more: bool = False
    """Whether joining has turned out to be useless."""

    def enlist(self) -> int:
        """Add a launch, and return its index in `paces`."""
        self.paces.append(Pace())
        self.launches_out += 1
        return len(self.paces) - 1

    def set_pace(self, index: int, pace: Pace) -> None:
        self.paces[index] = pace
        if index == 0 and _shows_a_long_file(pace):
            self.has_opened = True

    @property
    def workers(self) -> int:
        """How many workers are running the file now, or are starting to."""
        return sum(not pace.is_over for pace in self.paces)

    @property
    def total(self) -> int:
        return self.paces[0].total

    @property
    def done(self) -> int:
        return sum(pace.done for pace in self.paces)

    @property
    def failed(self) -> int:
        return sum(pace.failed for pace in self.paces)

    @property
    def seconds(self) -> float:
        """How long the round has lasted."""
        return max(pace.last_seen for pace in self.paces) - self.paces[0].began

    @property
    def slowest(self) -> Pace:
        """The pace of the launch that has been on its present test for longest."""
        return max(self.paces, key=lambda pace: 0 if pace.is_over else pace.running_seconds)

    @property
    def seconds_left(self) -> float | None:
        """The estimate that people see, from the mean time so far. None until a test is done."""
        if not self.done:
            return None
        mean = sum(pace.seconds for pace in self.paces) / self.done
        tests_left = max(self.total - self.done, 0)
        return tests_left * mean / max(self.workers, 1)

    @property
    def is_starting_alone(self) -> bool:
        """Whether the file could be shared, and its very first launch has yet to collect it."""
        is_first_launch = len(self.paces) == 1 and not self.task.is_retry
        return is_first_launch and bool(self.task.config.board) and not self.total

    @property
    def gain_from_joining(self) -> float:
        """The seconds that each of the file's workers has left, or 0 if no other should join
        them."""
        if not self.has_opened or self.wants_no_more or self._is_exhausted:
            return 0
        # Each worker has claimed the test that it is running, and the next one.
        free_tests = self.total - self.done - 2 * self.workers
        seconds_for_each = max(pace.seconds_for_each for pace in self.paces)
        seconds_left = free_tests * seconds_for_each / max(self.workers, 1)
        least = max(_WORTH_A_START * self.paces[0].start_seconds, _WORTH_A_SPLIT)
        return seconds_left if seconds_left > least else 0

    @property
    def has_ended(self) -> bool:
        """Whether no launch will run another test of the file."""
        first, *joiners = self.paces
        return first.is_over and all(pace.is_over or self.is_too_late(pace) for pace in joiners)

    def is_too_late(self, joiner: Pace) -> bool:
        """Whether a joiner has taken no test, and never will."""
        if self.has_opened:
            return self._is_exhausted and not joiner.total
        return self._is_exhausted or self.paces[0].is_over

    @property
    def _is_exhausted(self) -> bool:
        """Whether every test has an owner."""
        return any(pace.found_no_more and pace.is_on_board for pace in self.paces)


def _shows_a_long_file(first: Pace) -> bool:
    """`first` is the pace of a round's first launch. Its first test follows the board's set-up."""
    if not (first.is_on_board and (first.done or first.running)) or first.is_over:
        return False
    seconds_left = (first.total - first.done) * first.seconds_for_each
    return first.seconds + seconds_left > _WORTH_A_SPLIT
