"""The options of `run`."""

import argparse
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from runner.commands.options.running import RunningOptions
from runner.commands.options.single import BaselinePaths, Full, HistoryPath, Label, NewOnly, Strict
from runner.model.runs import Shard
from runner.store import folder as run_folder
from runner.support.arguments import flag, positional, value, values
from runner.support.text import parse_whole_number


@dataclass(frozen=True, kw_only=True)
class RunOptions(RunningOptions):
    suites: Annotated[
        Sequence[str], positional("SUITE", "a built-in suite, or one from suites.yaml", nargs="*")
    ]
    exclude: Annotated[Sequence[str], values("FILE", "leave out these test files")] = ()
    full: Full = False
    shard: Annotated[
        str, value("I/N", "run shard I of N, counted from 1; `auto` asks the CI system")
    ] = ""
    plan: Annotated[Path | None, value("FILE", "the plan that says what each shard runs", Path)] = (
        None
    )
    retries: Annotated[
        int | None,
        value(
            "N",
            "how often to retry an unexpected result (default: 2)",
            functools.partial(parse_whole_number, least=0),
        ),
    ] = None
    record_kernels: Annotated[
        bool, flag("record the kernels that each test calls, for --kernel; needs a C++ compiler")
    ] = False
    label: Label = ""
    strict: Strict = False
    baseline: BaselinePaths = ()
    history: HistoryPath = None
    new_only: NewOnly = False
    maxfail: Annotated[
        int | None,
        value("N", "stop after N confirmed findings that fail the run", parse_whole_number),
    ] = None
    rerun: Annotated[
        Path | None, value("PATH", "run only what failed or is missing in this earlier run", Path)
    ] = None
    alongside: Annotated[Sequence[str], value("SUITE", argparse.SUPPRESS, action="append")] = ()
    """All suites of the same nox command."""

    @property
    def has_several_suites(self) -> bool:
        return len({*self.suites, *self.alongside}) > 1

    def folder_for(self, suite: str, shard: Shard | None) -> Path:
        return self.out / run_folder.name_for(suite, shard)
