"""Problems: whatever keeps a run from passing, other than the result of a test."""

from enum import Enum

from msgspec import Struct


class ProblemKind(str, Enum):
    # Found while the tests run, and stored with the run. The subject is empty: these kinds
    # concern every file that the run had not finished.
    UNFINISHED = "unfinished"
    """The run was stopped or killed."""
    NOT_STARTED = "not started"
    """run_test.py ended before it started any file."""
    DEVICE_LOST = "device lost"

    # Also stored with the run. The subject is a test file.
    GIVEN_UP = "given up"
    BACKENDS_LEFT = "backends left"
    CUT_SHORT = "cut short"
    LOST_TESTS = "lost tests"
    """Only release 0.1 stored this kind. Today it is found whenever a run is judged."""

    # Found when runs are read or judged. The subject is a path, a suite or a test file.
    UNREADABLE = "unreadable"
    NOTHING_RAN = "nothing ran"
    ABSENT = "absent"
    """A shard, a suite or a family of machines that the merge should have."""
    DOUBLED = "doubled"
    MISMATCH = "mismatch"
    """A run does not fit the runs that it is merged with, or its plan."""
    LEFT_OVER = "left over"
    TOO_MANY_RECOVERED = "too many recovered"


_OF_ONE_FILE = (
    ProblemKind.GIVEN_UP,
    ProblemKind.BACKENDS_LEFT,
    ProblemKind.CUT_SHORT,
    ProblemKind.LOST_TESTS,
)
_RESUMABLE = (
    ProblemKind.UNFINISHED,
    ProblemKind.DEVICE_LOST,
    ProblemKind.GIVEN_UP,
    ProblemKind.CUT_SHORT,
)


class Problem(Struct, frozen=True, omit_defaults=True):
    """A problem stands until its subject has been delivered."""

    kind: ProblemKind
    subject: str
    what: str
    """What happened, in words."""
    remedy: str = ""
    """What the user should do."""
    going_on: str = "--resume"
    """The option of `run` that finishes the run, if a run with this problem can go on."""

    @property
    def file(self) -> str | None:
        """The test file that a run's own problem is about. None if it is about the whole run."""
        return self.subject if self.kind in _OF_ONE_FILE else None

    @property
    def leaves_tests_owed(self) -> bool:
        """Whether the run may have tests with no result, of which it does not even know."""
        return self.kind in (*_RESUMABLE, ProblemKind.NOT_STARTED, ProblemKind.BACKENDS_LEFT)

    def __str__(self) -> str:
        steps = [self.remedy] if self.remedy else []
        if self.kind in _RESUMABLE:
            steps.append(f"go on with {self.going_on}")
        return f"{self.what}; {', then '.join(steps)}" if steps else self.what
