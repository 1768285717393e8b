"""Reading the journal of one test process, while it is being written or afterwards."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner.model.codec import decoder
from runner.model.ids import TestId
from runner.model.kernels import KernelNote
from runner.model.runs import Inventory
from runner.store.outcomes import Incident


class _Event(msgspec.Struct, frozen=True, tag_field="event"):
    time: float


class Opened(_Event, frozen=True, tag="open"):
    pid: int
    file: str
    variant: str
    world_size: str
    offset: int
    """The size of the log at that moment."""
    warm: bool = False


class CollectionEnded(_Event, frozen=True, tag="collected"):
    tests: list[TestId]
    serial: list[TestId]
    sites: dict[TestId, list[int]]
    total: int
    chosen: int
    parent: bool
    """A `--subprocess` parent only collects. It then starts a process for each chosen test."""
    xml: str
    idle: bool
    """A later piece of a file that run_test.py has cut up. The first piece runs all tests."""
    removals: tuple[str, ...] = ()
    """What took tests away before they were collected."""
    notes: tuple[str, ...] = ()
    on_board: bool = False
    """Whether the process claims its tests one by one, so that other workers can join it."""
    needs_cold: str = ""
    """Why this warm process ran no test."""
    left_out: tuple[TestId, ...] = ()
    """Those of `tests` that something other than the table or `-k` has deselected."""
    left_out_by: str = ""
    operators: list[tuple[str, str]] | None = None
    """The operator and dtype of each of `tests`. Journals from before torchgate 0.3 lack them."""
    inventory: Inventory | None = None

    def with_operators(self) -> "CollectionEnded":
        """The same event, with each operator and dtype moved to the id of its test."""
        if self.operators is None or len(self.operators) != len(self.tests):
            return self
        pairs = zip(self.tests, self.operators, strict=True)
        tests = [test.with_operator(op, dtype) for test, (op, dtype) in pairs]
        return msgspec.structs.replace(self, tests=tests, operators=None)


class _Error(_Event, frozen=True, tag="error"):
    incident: Incident = msgspec.field(name="part")


class TestStarted(_Event, frozen=True, tag="start"):
    test: TestId
    split: bool = False
    """In a shared file: the process has not run just the tests that precede this one."""


class TestFinished(_Event, frozen=True, tag="finish"):
    raw: TestId
    """The id as JUnit has it, with any memory addresses."""
    incidents: list[Incident] = msgspec.field(name="parts")
    offset: int
    """The size of the log at that moment if the test failed, and else 0."""
    case: str = ""
    """For a failure or a retry: a digest of the test's parameters."""


class _KernelsNoted(_Event, frozen=True, tag="kernels"):
    note: KernelNote


class _GiveUp(_Event, frozen=True, tag="give_up"):
    pass


class _End(_Event, frozen=True, tag="end"):
    pass


_AnyEvent = (
    Opened | CollectionEnded | _Error | TestStarted | TestFinished | _KernelsNoted | _GiveUp | _End
)
_DECODER: msgspec.json.Decoder[_AnyEvent] = decoder(_AnyEvent)


@dataclass(frozen=True, slots=True)
class FinishedTest:
    """A test that ran to its end."""

    start: TestStarted
    finish: TestFinished


class Journal:
    """The state of one test process, as far as its journal has been read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.opened: Opened | None = None
        self.collected: CollectionEnded | None = None
        self.errors: list[Incident] = []
        """The errors outside any test, as in the collection."""
        self.finished: list[FinishedTest] = []
        self.kernel_notes: list[KernelNote] = []
        self.failures = 0
        self.running: TestStarted | None = None
        self.gave_up = False
        """Whether the process stopped early, because a test had left it unusable."""
        self.ended = False
        """Whether pytest came to its own end."""
        self.ends_in_half_a_line = False
        """If this holds after the journal's process has gone, the disk was full."""
        self.size = 0
        """How many bytes have been read, in whole lines."""

    def advance(self) -> bool:
        """Read the lines added since the last call, and say whether there were any."""
        with self.path.open("rb") as stream:
            stream.seek(self.size)
            whole_lines, newline, rest = stream.read().rpartition(b"\n")
        self.ends_in_half_a_line = bool(rest)
        self.size += len(whole_lines) + len(newline)
        for line in whole_lines.splitlines():
            try:
                self._apply(_DECODER.decode(line))
            except (msgspec.DecodeError, UnicodeDecodeError):
                self.running = None  # A full disk or a power cut tore the line: rerun its test.
        return bool(newline)

    @property
    def variant(self) -> str:
        return self.opened.variant if self.opened else ""

    @property
    def is_parent(self) -> bool:
        return self.collected is not None and self.collected.parent

    @property
    def is_idle(self) -> bool:
        return self.collected is not None and self.collected.idle

    @property
    def has_run_its_tests(self) -> bool:
        """Whether pytest is done with the tests. What remains is for the process to exit."""
        if self.collected is None or self.running or (self.is_parent and self.collected.chosen):
            return False
        return self.ended or self.gave_up

    def _apply(self, event: _AnyEvent) -> None:
        match event:
            case TestStarted():
                self.running = event
            case TestFinished():
                if self.running:
                    self.finished.append(FinishedTest(self.running, event))
                if event.offset:
                    self.failures += 1
                self.running = None
            case Opened():
                self.opened = event
            case CollectionEnded():
                self.collected = event.with_operators()
            case _Error():
                self.errors.append(event.incident)
            case _KernelsNoted():
                self.kernel_notes.append(event.note)
            case _GiveUp():
                self.gave_up = True
            case _End():
                self.ended = True
