"""What a driver makes of a launch. The scheduler sees these records, and never a log.

These records are stored when secrets are masked in a launch's files. A new field therefore needs a
default, so that older records still load.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from runner.drivers.launch import Room
from runner.model.ids import ResultKey, TestId
from runner.model.kernels import KernelNote
from runner.model.records import Attempt
from runner.model.runs import Inventory, Span


class Reach(Enum):
    """How far a launch got with one of its files."""

    NOT_REACHED = "not_reached"
    EXCLUDED = "excluded"
    """run_test.py drops the file by its own lists."""
    CUT_SHORT = "cut_short"
    """The file may have more tests: it was stopped midway, or no health check passed afterwards."""
    NEEDS_COLD = "needs_cold"
    """A warm process would not test the file as a cold one does, so no test was run."""
    FINISHED = "finished"


@dataclass(frozen=True)
class Collected:
    """What one process found in a file."""

    variant: str
    total: int
    """The number of the file's tests in all shards together."""
    world_size: str = ""
    serial: Sequence[TestId] = ()
    sites: Mapping[TestId, list[int]] = field(default_factory=dict)
    """In a probe of skip decorators: the numbers of the decorators that each test had."""
    is_parent: bool = False
    """Whether the process starts another one for each test, as under `--subprocess`."""
    inventory: Inventory | None = None


@dataclass(frozen=True)
class FileRun:
    """What became of one file in one launch."""

    file: str
    reach: Reach = Reach.FINISHED
    tests: dict[ResultKey, list[Attempt]] = field(default_factory=dict)
    """Every test that was collected, whether it ran or not."""
    own: Attempt | None = None
    """The file's own result: how it fared outside its tests. None if that is not known."""
    culprits: set[ResultKey] = field(default_factory=set)
    """The tests that had run in a process that then failed outside them."""
    leaders: set[ResultKey] = field(default_factory=set)
    """The tests that began a streak of failures, and so may have caused the rest of it."""
    collections: list[Collected] = field(default_factory=list)
    span: Span | None = None
    notes: Sequence[str] = ()
    cases: dict[ResultKey, str] = field(default_factory=dict)
    """For failures and retries: a digest of the parameters with which the test ran."""
    sequence: Sequence[ResultKey] = ()
    """The tests that ran to their end, in that order."""
    enders: set[ResultKey] = field(default_factory=set)
    """The tests that ended their process: by a crash, a hang, or by leaving it unusable."""
    room: Room = Room.MACHINE
    """What the launch had to itself: a shared device, a device, or the machine."""
    board: str = ""
    """If other workers could join: the name of the board, which all launches of a round have."""
    has_joined: bool = False
    """Whether the launch joined another one that was already running the file."""
    starts_over: bool = False
    """Whether the launch ran the whole file again, to take the place of all earlier launches."""
    checks_shortcuts: bool = False
    """Whether the tests ran with shortcuts once more, to show if those had made them fail."""
    kernel_notes: Sequence[KernelNote] = ()
    """What the recorder of kernels saw, one process after another."""


@dataclass(frozen=True)
class LaunchResult:
    files: list[FileRun]
    was_interrupted: bool = False
    """Whether a stop or a failed health check ended the launch, which is no fault of its files."""
    startup_error: str = ""
    """Why the command ended without starting any file."""
    device_error: str = ""
    """Why the health check failed after the launch."""
    notes: Sequence[str] = ()
