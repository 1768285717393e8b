"""What torchgate tells the test processes of one `run_test.py` call."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..model.selectors import OpFilter

OTHER_BACKEND = "?"


class TableRow(NamedTuple):
    """One selector of the table."""

    selector: str
    expect: str
    term: str
    """If it is a skip: the term that stands for it in `-k`."""
    backends: list[str] | None
    """The backends under which it applies, or None for all."""


@dataclass(frozen=True)
class FileConfig:
    """Which of a file's tests to run now. The mappings are from variant to test ids."""

    part: int = 1
    parts: int = 1
    settled: dict[str, list[str]] = field(default_factory=dict)
    """Unless `only` is given, every test runs but these."""
    only: dict[str, list[str]] | None = None
    """If given, just these tests run, in this order."""
    lead_in: dict[str, list[str]] = field(default_factory=dict)
    """The tests that run only for their effect on later tests, and so get no attempt."""
    in_order: bool = False
    """Whether the tests outside `lead_in` run to show how they fare in the file's own order."""
    starts_over: bool = False
    """Whether the whole file runs again, and takes the place of all earlier launches."""
    checks_shortcuts: bool = False
    """Whether the tests run with shortcuts once more, to show if those had made them fail."""
    board: str = ""
    """If other workers may share these tests: a name that all launches of the round have."""
    joins: bool = False
    """Whether another process puts the tests on the board, and this one helps with them."""


@dataclass(frozen=True)
class Scope:
    """Which tests a run is about at all. The others get no result."""

    keyword: str = ""
    selectors: list[str] | None = None
    keeps_order: bool = False
    """Whether `selectors` are test ids that run in the order given, and not in the file's."""
    variant: str | None = None
    world_size: str | None = None
    decorated: bool = False
    """Whether to take only the tests that had a skip decorator, as `skip_marks` shows."""
    ops: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    kernel_callers: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """The tests that `--kernel` has chosen, by file and by `listing_digest`. A process whose tests
    have another digest runs them all."""

    def for_files(self, files: Sequence[str]) -> Scope:
        """The scope without what only other files need, which can be much."""
        callers = {file: self.kernel_callers[file] for file in files if file in self.kernel_callers}
        return replace(self, kernel_callers=callers)

    @property
    def op_filter(self) -> OpFilter:
        return OpFilter(tuple(self.ops), tuple(self.dtypes))


@dataclass(frozen=True)
class PluginConfig:
    files: dict[str, FileConfig]
    scope: Scope = field(default_factory=Scope)
    table: list[TableRow] = field(default_factory=list)
    named_backends: list[str] = field(default_factory=list)
    device: str = "cpu"
    shared: bool = False
    """Whether other work runs alongside, so that tests marked `serial` must wait."""
    boards: str = ""
    """The folder in which the processes that share a file meet."""
    log: str = ""
    only_file: str | None = None
    """Under plain pytest: pytest's argument for the only file in `files`. Empty for no file."""

    @classmethod
    def read(cls, path: Path) -> PluginConfig:
        data = json.loads(path.read_bytes())
        data["files"] = {name: FileConfig(**value) for name, value in data["files"].items()}
        data["scope"] = Scope(**data["scope"])
        data["table"] = [TableRow(*row) for row in data["table"]]
        return cls(**data)
