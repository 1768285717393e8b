"""What to run, and within which limits. A gate, a probe and a repro differ only in their job."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from runner.attempts.failure_limit import FailureLimit
from runner.attempts.retries import RetryPolicy
from runner.drivers.driver import Driver
from runner.drivers.plain_pytest import PytestDriver
from runner.drivers.run_test import RunTestDriver
from runner.model.counts import Count
from runner.model.facts import Facts
from runner.model.plan import PlannedFile
from runner.model.runs import Inventory, RunKind, Selection, Shard
from runner.model.shortcuts import Shortcut
from runner.plugin.config import Scope
from runner.pytorch.checkout import Checkout
from runner.pytorch.suite_files import how_to_launch
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.secrets.text import Secrets
from runner.support.errors import UserError
from runner.support.text import some
from runner.table.model import Expectations, Table

DEFAULT_TIMEOUT = 30 * 60
"""Upstream's limit for a whole process. On ROCm, with MIOpen's caches empty, single tests that
pass take up to 19 minutes."""


@dataclass(frozen=True)
class Job:
    kind: RunKind
    target: Target
    """The target as `Target.for_suite` gives it."""
    suite: Suite
    files: Sequence[PlannedFile]
    table: Table = field(default_factory=Table)
    """The tests that this table skips are deselected."""
    retries: RetryPolicy = field(default_factory=RetryPolicy)
    scope: Scope = field(default_factory=Scope)
    selection: Selection = field(default_factory=Selection)
    files_before_sharding: Sequence[str] = ()
    """The files of all shards together, so that every shard gets the same kind of workers."""
    shard: Shard | None = None
    label: str = ""
    strict: bool = False
    listed_errors: Sequence[str] = ()
    """For a job with no table: the `error`s by which its results will be judged later."""
    overlay: Mapping[str, str] | None = None
    """Source to use for modules of the installed torch, by module name."""
    named: Sequence[str] = ()
    """The files that the user has asked for by name."""
    excluded: Set[str] = frozenset()
    """The files that run_test.py has said it will leave out, if it was asked."""
    spared: Mapping[str, Inventory | None] = field(default_factory=dict)
    """The files that are not started, because they are known to have no test in `scope`."""
    notes: Sequence[str] = ()
    """What the run is to say of how its tests were chosen."""
    known: Mapping[str, Count] = field(default_factory=dict)
    """How many tests each file is known to run, by the baseline or the history."""
    shortcuts: frozenset[Shortcut] = frozenset()
    """The shortcuts that first attempts may take."""
    observer: Mapping[str, str] = field(default_factory=dict)
    """The variables that the recorder of kernels needs."""
    shares_files: bool = False
    """Whether several workers may run the tests of one file at once."""
    unshared: Set[str] = frozenset()
    """The files that get one worker even so."""
    is_retry: bool = False
    """Whether the whole job confirms the results of an earlier one, as `--rerun` does."""
    limit: FailureLimit | None = None
    """With a limit, files are launched one by one, and each is confirmed as soon as it ends."""

    @property
    def facts(self) -> Facts:
        return self.target.facts_for(self.suite.name)

    @property
    def variables(self) -> dict[str, str]:
        return {**self.target.variables, **self.suite.env}

    @property
    def secrets(self) -> Secrets:
        """What to mask in the tests' output."""
        secrets = Secrets.of(self.variables, public=self.target.tree.files)
        return secrets.keeping([*self.table.errors, *self.listed_errors])

    @property
    def expectations(self) -> Expectations:
        return self.table.under(self.facts)

    @property
    def driver(self) -> Driver:
        tree = self.target.tree
        return RunTestDriver(tree.script) if isinstance(tree, Checkout) else PytestDriver(tree)

    def require_launched(self, excluded: Sequence[str]) -> None:
        """Refuse to go on if run_test.py drops a file that the user has asked for."""
        if dropped := [file for file in excluded if file in self.named]:
            remedy = "leave such files out of --include"
            if with_a_flag := how_to_launch(dropped):
                remedy += f"; {with_a_flag}"
            raise UserError(f"run_test.py excludes {some(dropped)} on this machine; {remedy}")

    def may_share(self, file: str) -> bool:
        """Whether several workers may run the file's tests at once."""
        is_exception = file in self.unshared or self.target.tree.is_serial(file)
        return self.shares_files and not is_exception

    def flags_for(self, file: str) -> tuple[str, ...]:
        if self.suite.root:
            return ()
        phase = self.suite.phase_for(file)
        of_phase = phase.flags if phase else ()
        of_platform = [flag for flag in self.target.platform.flags if flag not in of_phase]
        return (*of_phase, *of_platform)


@dataclass(frozen=True)
class Settings:
    """How to run. None of this changes which tests get a result."""

    jobs: int | None = None
    timeout: float | None = None
    verbose: bool = False
