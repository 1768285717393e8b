"""A run: what it was asked to do, where it ran, and the records of its tests."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from runner.model.build import Build, Hardware
from runner.model.build_names import BuildName
from runner.model.changes import Earlier
from runner.model.counts import Count
from runner.model.facts import Facts
from runner.model.ids import ResultKey, TestId
from runner.model.kernels import KernelRecord
from runner.model.problems import Problem
from runner.model.records import Record
from runner.model.selectors import OpFilter, any_glob

RUN_VERSION = 2
MAX_SHARDS = 1000
RERUN = "--rerun"
_MOST_SKIPS_PER_TEST, _LONG_SECONDS = 10, 60
Ordinal = Annotated[int, Meta(ge=1, le=MAX_SHARDS)]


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
    """Whether the run leaves out tests that its plan has."""
    stated: tuple[str, ...] = ()
    """Anything else that narrowed the run, such as what a JUnit file says of itself."""
    selectors: tuple[str, ...] = ()
    """The tests to run, if the run was not to have all tests of its files."""
    on_request: tuple[str, ...] = ()
    """The files of the run that the whole suite lacks, such as those that `--include` adds."""
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    kernel_choice: str = ""
    """A digest of the tests that `kernels` stood for, by the record of that day."""


class SuitePart(Struct, frozen=True, omit_defaults=True):
    """What a suite with `part_of` takes of its parent. A test must meet every choice."""

    name: str = ""
    files: tuple[str, ...] = ()
    """Patterns. With none, the part has all of its parent's files."""
    keyword: str = ""
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()

    def has_file(self, file: str) -> bool:
        return not self.files or any_glob(self.files, file)

    def narrow(self, only: OpFilter) -> OpFilter:
        """The operators and dtypes of a run of this part, given those of its options."""
        return OpFilter(self.ops or only.ops, self.dtypes or only.dtypes)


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
    """How often the file ended cleanly, if it has tests and never failed outside them."""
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


class CommandInfo(Struct, frozen=True):
    """The command that made a run, or that resumed it last."""

    started: float = 0.0
    folders: tuple[str, ...] = ()
    """The names of all run folders that it was to write."""


class Vanished(Struct, frozen=True, gc=False, omit_defaults=True):
    """A test that ran on an earlier night, and does not on this one."""

    id: TestId
    variant: str
    now: Literal["absent", "skipped"]
    run: int
    """Which of the report's runs should have had it."""
    tolerated: bool
    """Whether its file's loss is no problem, because it is small, accepted or let through."""
    is_excused: bool = False
    """Whether it is no lost test, as when a new test makes up for it."""
    last_ran: int = 0
    """The night on which it last ran, as in `Count.night`."""
    out_of: int = 0
    """How many tests its file ran then, if that is known."""

    @property
    def key(self) -> ResultKey:
        return ResultKey(self.id, self.variant)


class RunInfo(Struct, frozen=True):
    id: str
    kind: RunKind
    suite: str
    facts: Facts
    shard: Shard | None = None
    selection: Selection = Selection()
    part: SuitePart = SuitePart()
    """A suite with `part_of` is recorded as its parent, narrowed to this."""
    build: str = ""
    """torch's version and git revision."""
    label: str = ""
    """The team's own name for the build. It is no fact, and makes no family."""
    software: Build | None = None
    """The whole build. None in the folders of releases before 0.3."""
    hardware: Hardware = Hardware()
    commit: str = ""
    """The revision of the checkout or the suite's root, where it has one."""
    target: dict[str, str] = {}
    """The options that named the checkout and the interpreter, for a suggested `repro`."""
    has_root: bool = False
    sample: bool = False
    strict: bool = False
    warm: bool = False
    reruns: tuple[str, ...] = ()
    """The id of each `--rerun` that has added to the run. In a merge, it replaces the original."""
    sources: str = ""
    """A digest of the tests' and torch's files."""
    flags: str = ""
    """A digest of the suite's flags for run_test.py and for pytest."""
    max_recovered: int | None = None
    """The suite's limit on `recovered` results in one file, if the suite sets one."""
    started: float = 0.0
    """In seconds since the epoch. 0 in the folders of torchgate 0.1."""
    command: CommandInfo = CommandInfo()
    environment: dict[str, str] = {}
    world_sizes: dict[str, str] = {}
    files: dict[str, FileInfo] = {}
    known: dict[str, Count] = {}
    """The count that each file was held to."""
    handed_on: tuple[Vanished, ...] = ()
    """Tests that earlier nights had lost, and that this run did not look for."""
    spans: tuple[Span, ...] = ()
    worker_devices: tuple[int, ...] = ()
    """For each worker, how many devices it had."""
    seconds: float = 0.0
    problems: tuple[Problem, ...] = ()
    """Why the run is incomplete under any table."""
    notes: tuple[str, ...] = ()
    version: int = RUN_VERSION
    """The format in which the run was first stored. It stays when the run is stored again."""

    @property
    def is_plain_junit(self) -> bool:
        return self.kind is RunKind.JUNIT

    @property
    def own_name(self) -> str:
        """The name by which the user ran the suite. For a part, `suite` is its parent."""
        return self.part.name or self.suite

    @property
    def title(self) -> str:
        return f"{self.own_name} {self.shard}" if self.shard else self.own_name

    @property
    def build_name(self) -> BuildName:
        """Plain JUnit has only the version of torch that `--fact` gave."""
        return BuildName(self.label, self.build or self.facts.torch or "", self.commit)

    @property
    def start(self) -> float:
        """When the run began, in seconds since the epoch. Zero if nothing tells."""
        return self.started or min((span.start for span in self.spans), default=0)

    def software_differences(self, other: "RunInfo") -> list[str]:
        """How the build differs from that of another run, even of another suite.

        A suite with a root or a `PYTHONPATH` of its own has its own code under test.
        """
        if not (self.software and other.software):
            return []
        paths = {info.environment.get("PYTHONPATH") for info in (self, other)}
        if self.suite != other.suite and (self.has_root or other.has_root or len(paths) > 1):
            return list(self.software.common_differences(other.software))
        return list(self.software.core_differences(other.software))

    def has_tests(self, file: str) -> bool:
        return file in self.files and self.files[file].total > 0

    def tests_speak_for(self, record: Record) -> bool:
        """Whether the record is the own result of a file that has tests, and that simply worked."""
        return self.has_tests(record.id) and record.is_uneventful

    @property
    def position(self) -> Shard:
        """The run's shard. An unsharded run is 1/1."""
        return self.shard or Shard(1, 1)

    @property
    def family(self) -> tuple[str, ...]:
        return self.facts.family

    @property
    def family_name(self) -> str:
        return " ".join(filter(None, self.family))


class Run(Struct, frozen=True):
    info: RunInfo
    records: list[Record]
    folder: Path
    vanished: Sequence[Vanished] = ()
    """The tests of earlier nights that it lacks. The first of several shards has them for all."""
    is_void: bool = False
    """Whether a later command was to replace the run, but did not finish."""
    is_damaged: bool = False
    """Whether some of its records could not be read."""
    earlier: Sequence[Earlier] = ()
    """What the run has kept of the earlier runs that it was compared with."""
    kernels: KernelRecord = KernelRecord()
    """What its tests call, as this run or an earlier one has recorded it."""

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
                tests[file] += record.has_result
                ran[file] += record.ran
            if info.is_plain_junit:  # It has no time for a file, only for each test.
                of_test = sum(attempt.seconds for attempt in record.attempts)
                seconds[file] = seconds.get(file, 0) + of_test

        def is_telling(file: str) -> bool:
            has_run_enough = ran[file] * _MOST_SKIPS_PER_TEST >= tests[file]
            return ran[file] > 0 and (has_run_enough or seconds[file] >= _LONG_SECONDS)

        if not self.records:
            return seconds
        return {file: time for file, time in seconds.items() if is_telling(file)}


def records_of(runs: Iterable[Run]) -> Iterator[Record]:
    """The records of all these runs."""
    return itertools.chain.from_iterable(run.records for run in runs)
