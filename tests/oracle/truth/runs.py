"""What the oracle knows of a run: what it was asked for, and what really happened in it."""

import functools
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from tests.oracle.world import Key, World


class Violation(AssertionError):
    """An invariant is broken. Violations of one `kind` are probably one fault."""

    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


class Settings(NamedTuple):
    """How a team runs its tests. It keeps to this for a whole story."""

    suite: str = "default"
    platform: str = "cpu"
    is_big: bool = False
    retries: int | None = None
    max_recovered: int = 20
    strict: bool = False
    warm: bool = False
    record: bool = False
    """Whether each run records the kernels that its tests call."""


@dataclass(frozen=True)
class Scope:
    """Which tests a run was asked for. Each field that is set narrows the run."""

    include: str = ""
    exclude: str = ""
    keyword: str = ""
    op: str = ""
    dtype: str = ""
    only: frozenset[str] | None = None
    """For a probe, or a rerun on another build: the ids of its tests and of its whole files."""
    kernel: str = ""
    chosen: frozenset[Key] | None = None
    """For `kernel`: the tests that the run has chosen."""

    @property
    def arguments(self):
        options = {
            "--include": self.include,
            "--exclude": self.exclude,
            "-k": self.keyword,
            "--op": self.op,
            "--dtype": self.dtype,
            "--kernel": self.kernel,
        }
        words = []
        for option, value in options.items():
            words += [option, value] if value else []
        return words

    def has_file(self, name):
        if self.only is not None and not any(Key(id_).file == name for id_ in self.only):
            return False
        return self.include in ("", name) and self.exclude != name

    def has_all_of(self, name):
        if self.keyword or self.op or self.dtype or self.kernel:
            return False
        return self.has_file(name) and (self.only is None or name in self.only)

    def has_test(self, key, test):
        if self.only is not None and self.only.isdisjoint((key.id, key.file)):
            return False
        if self.chosen is not None and key not in self.chosen:
            return False
        has_parameters = self.op in ("", test.op) and self.dtype in ("", test.dtype)
        return self.has_file(key.file) and has_parameters and self.keyword in key.id.lower()


class Outcome(str, Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    CRASH = "crash"
    TIMEOUT = "timeout"
    EXPECTED_FAILURE = "expected_failure"
    UNEXPECTED_SUCCESS = "unexpected_success"


@dataclass(frozen=True, eq=False)
class Attempt:
    """One time that a test ran, or that a file failed outside its tests."""

    outcome: Outcome
    causes: tuple[str, ...] = ()
    """What went wrong, without the numbers and names that differ each time."""
    messages: tuple[str, ...] = ()
    follows: tuple[Key, ...] = ()
    """The tests that had run in the same process."""
    is_crowded: bool = False
    """Whether another worker was busy meanwhile, or the device's memory was capped."""
    shares_file: bool = False
    """Whether another worker was in the same file."""
    is_warm: bool = False
    workers: int = 1
    shard: str = ""

    @property
    def has_died(self):
        return self.outcome in (Outcome.CRASH, Outcome.TIMEOUT)

    @property
    def has_failed(self):
        return self.has_died or self.outcome is Outcome.FAILED

    @property
    def has_passed(self):
        return self.outcome in (Outcome.PASSED, Outcome.UNEXPECTED_SUCCESS)


@dataclass
class Diary:
    """The simulator's own record of a run, of which torchgate sees nothing."""

    attempts: dict[Key, list[Attempt]] = field(default_factory=dict)
    """A test that runs again only for its effect on later tests makes none, unless it dies."""
    repeats: dict[Key, list[Attempt]] = field(default_factory=dict)
    """The passes, in a rerun of its file, of a test that had its result already."""
    restarts: dict[Key, int] = field(default_factory=dict)
    """How many attempts a test had made when one worker started its file over."""
    collected: set[Key] = field(default_factory=set)
    """Each file, with its variant, that got through its import."""
    clean_ends: set[tuple[str, str]] = field(default_factory=set)
    """Each file, with its shard, for which run_test.py has had the exit status 0."""

    def note(self, key, attempt):
        self.attempts.setdefault(key, []).append(attempt)

    def start_over(self, file, shard):
        for key, attempts in self.attempts.items():
            if key.file == file and attempts[-1].shard == shard:
                self.restarts[key] = len(attempts)

    def copy(self):
        attempts = {key: list(made) for key, made in self.attempts.items()}
        others = self.repeats, self.restarts, self.collected, self.clean_ends
        return Diary(attempts, *(other.copy() for other in others))


@dataclass(eq=False)
class Run:
    """One pass over the suite, with all of its shards."""

    world: World
    scope: Scope
    settings: Settings
    table: object
    """The table under which the run was made, or last continued."""
    day: int
    memory: object
    """What earlier nights had shown of the files' tests, as far as this run was told."""
    started: float = 0
    diary: Diary = field(default_factory=Diary)
    results: dict[Key, list[Attempt]] = field(default_factory=dict)
    """The attempts that count, which are those of the diary that are rightly not set aside."""
    folder: str = ""
    """Where a copy of the results is kept."""
    flaw: str = ""
    """Why the run can never pass, if it was interrupted or lost a shard."""
    is_probe: bool = False
    is_continued: bool = False
    """Whether --resume or --rerun has added to it."""
    gone: list[Key] = field(default_factory=list)
    """For a rerun on another build: the red tests that no longer exist."""
    earlier: "Run | None" = None
    """The night that it was compared with."""
    replaced: "Run | None" = None
    """The run whose folder it took over."""
    history: list["Run"] = field(default_factory=list)
    """The nights of the history that it was given."""

    @property
    def family(self):
        return self.world.family

    @functools.cached_property
    def cases(self):
        cases = self.world.cases.items()
        return {key: test for key, test in cases if self.scope.has_test(key, test)}

    @property
    def files(self):
        return [file for file in self.world.files if self.scope.has_file(file.name)]

    @property
    def has_everything(self):
        """Whether it was asked for the whole suite, and has run all that the table allows."""
        for file in self.world.files:
            if any(
                Key(file.name, variant) not in self.diary.collected for variant in file.variants
            ):
                return False
        for key in self.cases:
            if not self.results.get(key) and self.listing(key).expect != "skip":
                return False
        return self.scope == Scope() and not self.flaw

    def ran(self, key):
        """The attempts that count and that were not skipped."""
        attempts = self.results.get(key, ())
        return [attempt for attempt in attempts if attempt.outcome is not Outcome.SKIPPED]

    def skips_file(self, name, table=None):
        return self.listing(Key(name), table).expect == "skip"

    def listing(self, key, table=None):
        table = table or self.table
        return table.listing(self.world.suite, self.family, key, self.world.cases.get(key))
