"""A file while it runs: how fast it goes, and whether another worker should join it.

A round is the running of one task. It begins with the task's launch, and ends when every worker
that has joined that launch is back. No earlier durations are needed, since the journals show the
pace.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from runner.attempts.tasks import Task
from runner.drivers.launch import Supervision
from runner.drivers.transcript import Transcript

# A worker joins a file only if the file's workers each have this many times as long left as the
# file took to start. At 1, the last test would end just as the newcomer had collected the file.
_WORTH_A_START = 1.5
_LEAST_SECONDS_LEFT = 5
_RECENT_TESTS = 200
# Up to this many seconds of the slowest test count as a warm-up that no other test will repeat.
_MOST_WARM_UP = 30


@dataclass(frozen=True)
class Pace:
    """How one launch is getting on with one file."""

    began: float = 0.0
    """When the launch reached the file, in seconds since the epoch."""
    last_seen: float = 0.0
    start_seconds: float = 0.0
    """How long it took to start run_test.py, import the file and collect its tests."""
    total: int = 0
    """The number of tests in the round. Zero until they have been collected."""
    done: int = 0
    failed: int = 0
    seconds: float = 0.0
    """The time spent on tests so far."""
    seconds_for_each: float = 0.0
    """How long a test takes at present."""
    running: str = ""
    """The test that is running, without its file."""
    running_seconds: float = 0.0
    is_on_board: bool = False
    """Whether the process claims its tests, so that others can share them."""
    found_no_more: bool = False
    """Whether the process has ended because no test was left for it."""
    is_over: bool = False

    @classmethod
    def of(
        cls, transcript: Transcript, supervision: Supervision, file: str, delay: float
    ) -> "Pace":
        """`delay` is how long run_test.py took to reach its first file."""
        began, now = supervision.times[file]
        is_over = transcript.log.sections[file].end is not None
        journals = [journal for journal in transcript.journals_of(file) if not journal.is_idle]
        collections = [journal.collected for journal in journals if journal.collected]
        if not collections:
            return cls(began, now, is_over=is_over)
        parents = [collection for collection in collections if collection.parent]
        first, last = collections[0], journals[-1]
        running = None if is_over else last.running
        starts = [step.start.time for step in last.finished[-_RECENT_TESTS:]]
        starts += [last.running.time] if last.running else []
        return cls(
            began,
            now,
            start_seconds=delay + first.time - began,
            total=sum(collection.chosen for collection in parents or collections),
            done=sum(len(journal.finished) for journal in journals),
            failed=sum(journal.failures for journal in journals),
            seconds=now - first.time,
            seconds_for_each=seconds_for_each([*starts, now]),
            running=running.test.partition("::")[2] if running else "",
            running_seconds=now - running.time if running else 0.0,
            is_on_board=first.on_board,
            found_no_more=last.ended and not last.gave_up,
            is_over=is_over,
        )


def seconds_for_each(starts: Sequence[float]) -> float:
    """The usual time of a test. `starts` has the start of each recent test, and then the
    present."""
    seconds = [end - start for start, end in itertools.pairwise(starts)]
    if not seconds:
        return 0.0
    return (sum(seconds) - min(max(seconds), _MOST_WARM_UP)) / max(len(seconds) - 1, 1)


@dataclass(eq=False)
class Round:
    task: Task
    paces: list[Pace] = field(default_factory=list)
    """One for each launch that has taken part. Each launch's own thread updates its entry."""
    launches_out: int = 0
    """How many of those launches have yet to be entered in the ledger."""
    is_closed: bool = False
    """Whether joining has turned out to be useless."""

    def enlist(self) -> int:
        """Add a launch, and return its index in `paces`."""
        self.paces.append(Pace())
        self.launches_out += 1
        return len(self.paces) - 1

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
    def is_exhausted(self) -> bool:
        """Whether every test has an owner."""
        return any(pace.found_no_more and pace.is_on_board for pace in self.paces)

    @property
    def seconds_left(self) -> float | None:
        """The estimate that people see, from the mean time so far. None until a test is done."""
        spent = sum(pace.seconds for pace in self.paces)
        left = max(self.total - self.done, 0)
        return left * spent / self.done / max(self.workers, 1) if self.done else None

    @property
    def gain_from_joining(self) -> float:
        """The seconds that each of the file's workers has left, or 0 if no other should join
        them."""
        if not self.paces[0].is_on_board or self.is_closed or self.is_exhausted:
            return 0
        # Each worker has claimed the test that it is running, and the next one.
        free = self.total - self.done - 2 * self.workers
        seconds_for_one = max(pace.seconds_for_each for pace in self.paces)
        left = free * seconds_for_one / max(self.workers, 1)
        is_worth_it = left > max(_WORTH_A_START * self.paces[0].start_seconds, _LEAST_SECONDS_LEFT)
        return left if is_worth_it else 0
