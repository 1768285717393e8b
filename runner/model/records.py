"""What a run observed, before any table is applied to it.

Records are frozen `msgspec` structs, so that reading one from an artifact also validates it.
"""

from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from runner.model.facts import Facts, minor_version
from runner.model.ids import ResultKey, TestId

MAX_SHARDS = 1000
Ordinal = Annotated[int, Meta(ge=1, le=MAX_SHARDS)]


class Outcome(str, Enum):
    """What happened in one attempt, from the mildest to the worst."""

    EXCLUDED = "excluded"
    EMPTY = "empty"
    PASSED = "passed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected_failure"
    UNEXPECTED_SUCCESS = "unexpected_success"
    FAILED = "failed"
    ERROR = "error"
    TIMEOUT = "timeout"
    CRASH = "crash"


NOT_RUN = frozenset({Outcome.EXCLUDED, Outcome.EMPTY, Outcome.SKIPPED})
CLEAN_FAILURES = frozenset({Outcome.FAILED, Outcome.ERROR})
ABNORMAL_ENDS = frozenset({Outcome.TIMEOUT, Outcome.CRASH})
FAILURES = CLEAN_FAILURES | ABNORMAL_ENDS
_SEVERITY = {outcome: position for position, outcome in enumerate(Outcome)}


class Attempt(Struct, frozen=True, gc=False, omit_defaults=True):
    outcome: Outcome
    seconds: float = 0.0
    message: str = ""
    log: str = ""
    """Where it happened, as `logs/007.log:812`."""
    uncut: str = ""
    """In a stored attempt whose message was cut: the file that holds all of it."""


def worst(*attempts: Attempt) -> Attempt:
    """The attempt with the worst outcome; the first of several such."""
    return max(attempts, key=lambda attempt: _SEVERITY[attempt.outcome])


class Record(Struct, frozen=True, gc=False):
    """One test under one variant, or a file's own result. No attempts: it did not run."""

    id: TestId
    variant: str
    attempts: tuple[Attempt, ...]
    run: int = 0
    """Which of a stored report's runs it is from."""

    @property
    def key(self) -> ResultKey:
        return ResultKey(self.id, self.variant)

    @property
    def is_uneventful(self) -> bool:
        """For a file: it was launched, and nothing went wrong outside its tests."""
        outcomes = {attempt.outcome for attempt in self.attempts}
        return bool(outcomes) and outcomes <= {Outcome.PASSED, Outcome.EMPTY}

    @property
    def ran(self) -> bool:
        return any(attempt.outcome not in NOT_RUN for attempt in self.attempts)


class RunKind(str, Enum):
    GATE = "run"
    PROBE = "probe"
    REPRO = "repro"
    LISTING = "listing"
    JUNIT = "junit"


class Shard(Struct, frozen=True):
    index: Ordinal
    count: Ordinal

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class Selection(Struct, frozen=True):
    """What decided which tests a run covers. The shards of a suite all have the same."""

    keyword: str = ""
    include: tuple[str, ...] = ()
    narrowed: bool = False
    """Whether something else leaves tests or files out, such as the sample's short suites."""
    plan: str = ""
    files: str = ""
    """A digest of the suite's files, with their flags, before sharding."""
    selectors: tuple[str, ...] = ()
    """For a probe: what it was to run."""


class FileInfo(Struct, frozen=True, omit_defaults=True):
    flags: tuple[str, ...] = ()
    part: Ordinal = 1
    parts: Ordinal = 1
    total: int = 0
    """How many tests were collected, in all parts together."""
    passes: Annotated[int, Meta(ge=0, le=100_000)] = 0
    """How often it ended cleanly, if it has tests and never failed outside them."""
    seconds: float = 0.0


class Span(Struct, frozen=True, array_like=True):
    """One worker's time on one file, in seconds since the epoch."""

    worker: int
    file: str
    start: float
    end: float


class RunInfo(Struct, frozen=True):
    id: str
    kind: RunKind
    suite: str
    facts: Facts
    shard: Shard | None = None
    selection: Selection = Selection()
    build: str = ""
    """torch's version and git revision."""
    commit: str = ""
    """The checkout's revision, where it has one."""
    sample: bool = False
    strict: bool = False
    environment: dict[str, str] = {}
    world_sizes: dict[str, str] = {}
    files: dict[str, FileInfo] = {}
    spans: tuple[Span, ...] = ()
    seconds: float = 0.0
    problems: tuple[str, ...] = ()
    """Why the run is incomplete under any table."""
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.suite} {self.shard}" if self.shard else self.suite

    def has_tests(self, file: str) -> bool:
        return file in self.files and self.files[file].total > 0

    @property
    def family(self) -> tuple[str, ...]:
        """What tells the columns of a CI matrix apart."""
        facts = self.facts
        return (facts.platform or "", facts.arch or "", facts.os or "", minor_version(facts.python))


class Run(Struct, frozen=True):
    info: RunInfo
    records: list[Record]
    folder: Path
    baseline_problems: Sequence[str] = ()
    """What the report that it was read from held against its baseline."""
