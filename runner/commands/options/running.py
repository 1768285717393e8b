"""The options that `run` and `probe` share: which tests run, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from runner.attempts.job import Settings
from runner.commands.options.single import (
    DEFAULT_OUT,
    Include,
    Jobs,
    NoCompileStore,
    Out,
    Timeout,
    Warm,
    chosen_shortcuts,
)
from runner.commands.options.target import TargetOptions
from runner.model.operator_names import forms_of, op_filter, parse_dtype, parse_op
from runner.model.selectors import OpFilter
from runner.model.shortcuts import Shortcut
from runner.operators.kernels.names import parse_kernel
from runner.support.arguments import flag, value, values
from runner.support.text import parse_duration


@dataclass(frozen=True, kw_only=True)
class RunningOptions(TargetOptions):
    TITLE = "running"
    out: Out = DEFAULT_OUT
    include: Include = ()
    keyword: Annotated[
        str, value("EXPR", "run only the tests that match, as in pytest", str, "-k")
    ] = ""
    op: Annotated[
        Sequence[str],
        values("NAME", "run only the tests of these operators and their variants", parse_op),
    ] = ()
    dtype: Annotated[
        Sequence[str], values("NAME", "run only the tests of these dtypes", parse_dtype)
    ] = ()
    kernel: Annotated[
        Sequence[str],
        values("NAME", "run only the tests that call these kernels, by a record", parse_kernel),
    ] = ()
    jobs: Jobs = None
    timeout: Timeout = None
    deadline: Annotated[
        float | None,
        value("T", "the time limit for the whole command, such as 5h30m", parse_duration),
    ] = None
    resume: Annotated[bool, flag("continue the interrupted run that is under --out")] = False
    dry_run: Annotated[
        bool, flag("print the files, the -k expression and the commands, and run nothing")
    ] = False
    warm: Warm = False
    no_compile_store: NoCompileStore = False
    verbose: Annotated[bool, flag("show the tests' output while they run")] = False

    @property
    def op_filter(self) -> OpFilter:
        return op_filter([form for op in self.op for form in forms_of(op)], self.dtype)

    @property
    def kernels(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.kernel)))

    @property
    def shortcuts(self) -> frozenset[Shortcut]:
        return chosen_shortcuts(warm=self.warm, no_compile_store=self.no_compile_store)

    @property
    def settings(self) -> Settings:
        return Settings(self.jobs, self.timeout, self.verbose)
