"""How far one launch is with one file, and how fast it goes, as its journals show."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from runner.drivers.launch import Supervision
from runner.drivers.transcript import Transcript

_RECENT_TESTS = 200
# Up to this many seconds of the slowest test count as a warm-up that no other test will repeat.
_MOST_WARM_UP = 30


@dataclass(frozen=True)
class Pace:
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

        # Under `--subprocess`, the parent has collected the tests that its children collect again.
        parents = [collection for collection in collections if collection.parent]
        first_collection, latest = collections[0], journals[-1]
        running = None if is_over else latest.running
        starts = [step.start.time for step in latest.finished[-_RECENT_TESTS:]]
        if latest.running:
            starts.append(latest.running.time)
        return cls(
            began,
            now,
            start_seconds=delay + first_collection.time - began,
            total=sum(collection.chosen for collection in parents or collections),
            done=sum(len(journal.finished) for journal in journals),
            failed=sum(journal.failures for journal in journals),
            seconds=now - first_collection.time,
            seconds_for_each=seconds_for_each([*starts, now]),
            running=running.test.partition("::")[2] if running else "",
            running_seconds=now - running.time if running else 0.0,
            is_on_board=first_collection.on_board,
            found_no_more=latest.ended and not latest.gave_up,
            is_over=is_over,
        )


def seconds_for_each(starts: Sequence[float]) -> float:
    """The usual time of a test. `starts` has the start of each recent test, and then the
    present."""
    seconds = [end - start for start, end in itertools.pairwise(starts)]
    if not seconds:
        return 0.0
    warm_up = min(max(seconds), _MOST_WARM_UP)
    return (sum(seconds) - warm_up) / max(len(seconds) - 1, 1)
