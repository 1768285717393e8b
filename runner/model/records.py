"""What a run observed, before any table is applied to it.

Records are frozen `msgspec` structs, so that reading one from an artifact also validates it.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from runner.model.build import Build, Hardware
from runner.model.counts import Count
from runner.model.facts import Facts
from runner.model.ids import ResultKey, TestId
from runner.model.problems import Problem

if TYPE_CHECKING:
    from runner.model.changes import Earlier

MAX_SHARDS = 1000
RERUN = "--rerun"
_MOST_SKIPS_PER_TEST, _LONG_SECONDS = 10, 60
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
_BETWEEN = "\n\n"
_SEVERITY = {outcome: position for position, outcome in enumerate(Outcome)}


class Attempt(Struct, frozen=True, gc=False, omit_defaults=True):
    outcome: Outcome
    seconds: float = 0.0
    message: str = ""
    log: str = ""
    """Where it happened, as `logs/007.log:812`."""
    uncut: str = ""
    """In a stored attempt whose message was cut: the file that holds all of it."""
    parts: tuple[int, ...] = ()
    """If it failed in several ways, such as in two subtests: the length of each one's message."""
    before_tests: bool = False
    """For a file: it failed before all of its tests were collected."""
    warm: bool = False
    case: str = ""
    """For a failure or a retry: a digest of the test's parameters."""
    split: bool = False
    """The file was shared, and other tests ran before this one than the file's own order has."""
    in_order: bool = False
    """It was made to see how the test fares after the tests that precede it in its file."""
    journal: str = ""
    """Unless it is a plain pass or skip: the journal under `logs/` that says what ran before it."""

    @property
    def messages(self) -> list[str]:
        """One for each way in which it failed."""
        ends = itertools.accumulate(length + len(_BETWEEN) for length in self.parts)
        spans = itertools.pairwise([0, *ends])
        return [self.message[start:end].strip() for start, end in spans] or [self.message]


def that_ran(attempts: Iterable[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.outcome not in NOT_RUN]


def worst(*attempts: Attempt) -> Attempt:
    """The attempt with the worst outcome; the first of several such."""
    return max(attempts, key=lambda attempt: _SEVERITY[attempt.outcome])


def combined(*attempts: Attempt) -> Attempt:
    """The parts of one attempt as a whole: the worst outcome, with every failure's message."""
    first = worst(*attempts)
    failing = [attempt for attempt in (first, *attempts) if attempt.outcome in FAILURES]
    messages = list(dict.fromkeys(message for attempt in failing for message in attempt.messages))
    before_tests = any(attempt.before_tests for attempt in attempts)
    if len(messages) > 1:
        first = replace(first, message=_BETWEEN.join(messages), parts=tuple(map(len, messages)))
    return replace(first, before_tests=before_tests)


class Place(Struct, frozen=True, gc=False):
    """A line of the table."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Record(Struct, frozen=True, gc=False):
    """One test under one variant, or a file's own result. No attempts: it did not run."""

    id: TestId
    variant: str
    attempts: tuple[Attempt, ...]
    run: int = 0
    """Which of a stored report's runs it is from."""
    entry: Place | None = None
    """In a stored report: the line that applied to it then."""

    @property
    def key(self) -> ResultKey:
        return ResultKey(self.id, self.variant)

    @property
    def op(self) -> str:
        return self.id.op

    @property
    def dtype(self) -> str:
        return self.id.dtype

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
    """How a run's tests were chosen. Do not read these fields: ask a `Coverage`."""

    keyword: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    narrowed: bool = False
    """Whether something else leaves tests or files out, such as the sample's short suites."""
    plan: str = ""
    files: str = ""
    """A digest of the suite's files, with their flags, before sharding."""
    short_of_plan: bool = False
    """Whether it leaves out tests that its plan has."""
    stated: tuple[str, ...] = ()
    """Anything else that it was narrowed by, such as what plain JUnit says of itself."""
    selectors: tuple[str, ...] = ()
    """If it was to run only some tests of its files: which."""
    on_request: tuple[str, ...] = ()
    """The files of the run that the whole suite lacks, such as those that `--include` adds."""
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()


class Inventory(Struct, frozen=True, omit_defaults=True):
    """The operators and dtypes of all of a file's tests, however the run was narrowed.

    Each is one text with spaces between the names, since a file can have 800 operators.
    """

    ops: str = ""
    dtypes: str = ""


class FileInfo(Struct, frozen=True, omit_defaults=True):
    flags: tuple[str, ...] = ()
    part: Ordinal = 1
    parts: Ordinal = 1
    total: int = 0
    """How many tests were collected, in all parts together."""
    passes: Annotated[int, Meta(ge=0, le=100_000)] = 0
    """How often it ended cleanly, if it has tests and never failed outside them."""
    seconds: float = 0.0
    owners: tuple[str, ...] = ()
    """The labels of its `# Owner(s):` line."""
    inventory: Inventory | None = None
    """None if the file was never collected, or if the run did not record this."""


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
    software: Build | None = None
    """The whole build. None in the folders of releases before 0.3."""
    hardware: Hardware = Hardware()
    commit: str = ""
    """The revision of the checkout or the suite's root, where it has one."""
    has_root: bool = False
    sample: bool = False
    strict: bool = False
    warm: bool = False
    reruns: tuple[str, ...] = ()
    """The id of each `--rerun` that has added to it. It takes the place of the run without them."""
    sources: str = ""
    """A digest of the tests' and torch's files."""
    max_recovered: int | None = None
    """If the suite sets one."""
    started: float = 0.0
    """In seconds since the epoch. 0 in the folders of torchgate 0.1."""
    environment: dict[str, str] = {}
    world_sizes: dict[str, str] = {}
    files: dict[str, FileInfo] = {}
    known: dict[str, Count] = {}
    """How many tests each file ran before, as far as earlier runs tell. See `judge.losses`."""
    spans: tuple[Span, ...] = ()
    worker_devices: tuple[int, ...] = ()
    """For each worker, how many devices it had."""
    seconds: float = 0.0
    problems: tuple[Problem, ...] = ()
    """Why the run is incomplete under any table."""
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.suite} {self.shard}" if self.shard else self.suite

    @property
    def build_name(self) -> str:
        """The build, or for plain JUnit the version of torch that `--fact` gave."""
        return self.build or self.facts.torch or ""

    @property
    def start(self) -> float:
        """When it began, in seconds since the epoch. Zero if nothing tells."""
        return self.started or min((span.start for span in self.spans), default=0)

    def has_tests(self, file: str) -> bool:
        return file in self.files and self.files[file].total > 0

    def tests_speak_for(self, record: Record) -> bool:
        """Whether it is the own result of a file that has tests, and adds nothing to theirs."""
        return self.has_tests(record.id) and record.is_uneventful

    @property
    def position(self) -> Shard:
        """Its shard. A whole run is 1/1."""
        return self.shard or Shard(1, 1)

    @property
    def family(self) -> tuple[str, ...]:
        return self.facts.family

    @property
    def family_name(self) -> str:
        return " ".join(filter(None, self.family))


class Vanished(Struct, frozen=True, gc=False):
    """A test that ran in the baseline, and does not here."""

    id: TestId
    variant: str
    now: Literal["absent", "skipped"]
    run: int
    """Which of the report's runs should have had it."""
    tolerated: bool
    """Whether its file lost so few that upstream may just have deleted them, or was recounted."""


class Run(Struct, frozen=True):
    info: RunInfo
    records: list[Record]
    folder: Path
    vanished: Sequence[Vanished] = ()
    """What it lacked against its baseline. The first of several shards has this for them all."""
    is_void: bool = False
    """Whether a later command was to replace it, and did not get that far."""
    is_damaged: bool = False
    """Whether some of its records could not be read."""
    earlier: "Sequence[Earlier]" = ()
    """What it has kept of the runs that it was compared with."""

    @property
    def knows_operators(self) -> bool:
        """Whether the operator and dtype of every test are known. Plain JUnit has neither."""
        return all(record.id.knows_operator or record.id.is_file for record in self.records)

    def file_seconds(self) -> dict[str, float]:
        """The time of each file whose time says something about the next run.

        A file that ran few of its tests or none may take far longer once they run again.
        """
        info = self.info
        seconds = {name: file.seconds for name, file in info.files.items()}
        tests: Counter[str] = Counter()
        ran: Counter[str] = Counter()
        for record in self.records:
            file = record.id.file
            if not (record.id.is_file and info.has_tests(file)):
                tests[file] += bool(record.attempts)
                ran[file] += record.ran
            if info.kind is RunKind.JUNIT:
                seconds[file] = seconds.get(file, 0) + sum(a.seconds for a in record.attempts)

        def is_telling(file: str) -> bool:
            has_run_enough = ran[file] * _MOST_SKIPS_PER_TEST >= tests[file]
            return ran[file] > 0 and (has_run_enough or seconds[file] >= _LONG_SECONDS)

        return {
            name: time for name, time in seconds.items() if not self.records or is_telling(name)
        }
