"""How long a launch may go without progress, and how often the supervisor looks at it."""

from dataclasses import dataclass

from runner.attempts.job import DEFAULT_TIMEOUT, Settings
from runner.pytorch.suites import Suite

_LEAST_FOR_IMPORT = 60
_LEAST_FOR_EXIT, _MOST_FOR_EXIT = 10, 30
# With many workers each supervisor looks less often, to save processor time.
_LOOKS_IN_A_SECOND = 30
_SHORTEST_POLL, _LONGEST_POLL = 0.1, 1


@dataclass(frozen=True)
class Timeouts:
    """All are in seconds."""

    test: float
    start: float
    """The limit for import and collection, and for a whole file that does not use pytest."""
    exit: float
    """The limit for a process that is idle after its last test. A busy one gets `start`."""
    poll: float
    """The time between two looks of the supervisor."""

    @classmethod
    def of(cls, suite: Suite, settings: Settings, workers: int) -> "Timeouts":
        test = settings.timeout or suite.timeout or DEFAULT_TIMEOUT
        return cls(
            test=test,
            start=suite.import_timeout or max(test, _LEAST_FOR_IMPORT),
            exit=min(max(test, _LEAST_FOR_EXIT), _MOST_FOR_EXIT),
            poll=min(max(workers / _LOOKS_IN_A_SECOND, _SHORTEST_POLL), _LONGEST_POLL),
        )
