"""Single options that several commands have, as annotations for a field of their options."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from runner.model.build_names import parse_label
from runner.model.shortcuts import Shortcut
from runner.support.arguments import Argument, flag, positional, repeated, value, values
from runner.support.text import parse_duration, parse_whole_number

DEFAULT_OUT = Path("test-results")

Paths = Annotated[
    Sequence[Path],
    positional("PATH", "run folders, folders that hold run folders, or plain JUnit", Path, "+"),
]
Test = Annotated[str, positional("TEST", "a test's id, or a part of the id")]
Out = Annotated[Path, value("DIR", "the folder for the results (default: test-results)", Path)]
Page = Annotated[Path | None, value("FILE", "also write a self-contained HTML page", Path)]
Into = Annotated[Path | None, value("FILE", "the table file that gets the new entries", Path)]

Include = Annotated[Sequence[str], values("FILE", "take only these test files")]
Full = Annotated[bool, flag("with --sample, take all files of a suite instead of a few")]
Jobs = Annotated[
    int | None,
    value("N", "the number of workers (default: as many as fit the machine)", parse_whole_number),
]
Timeout = Annotated[
    float | None, value("T", "the time limit for one test (default: 30m)", parse_duration)
]
Warm = Annotated[
    bool, flag("fork test processes and ranks from an interpreter that has already imported torch")
]
NoCompileStore = Annotated[bool, flag("compile every kernel afresh, and store none")]

Label = Annotated[
    str, value("TEXT", "your own name for the build, such as your compiler's commit", parse_label)
]

Strict = Annotated[bool, flag("also fail for a test that recovered in a new process")]
NewOnly = Annotated[bool, flag("fail only for the findings that the baseline does not have")]
BaselinePaths = Annotated[Sequence[Path], repeated("PATH", "an earlier run to compare with", Path)]
HistoryPath = Annotated[Path | None, value("FILE", "read earlier nights from this history", Path)]
EarlierRuns = Annotated[
    Sequence[Path], repeated("PATH", "take test ids, facts or times from this earlier run", Path)
]


def one_of_the_formats(names: Collection[str]) -> Argument:
    """`--format`. The first name is the default."""
    first, *others = names
    text = f"the format of the output: {', '.join(others)} or {first} (default: {first})"
    return value("FORMAT", text, choices=names)


def chosen_shortcuts(*, warm: bool, no_compile_store: bool) -> frozenset[Shortcut]:
    choices = {Shortcut.WARM: warm, Shortcut.COMPILE_STORE: not no_compile_store}
    return frozenset(shortcut for shortcut, is_chosen in choices.items() if is_chosen)
