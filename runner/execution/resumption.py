"""Which folders `--resume` takes up.

A command is finished once every test that it owed, in all of its suites, has a result. Until then
each of its runs is taken up, even one that is whole. After that none is, so that an old verdict
never stands in for a new one.
"""

import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from runner.model.runs import CommandInfo, Run
from runner.store import folder as run_folder
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.files import shown


class _Predecessor(Struct, frozen=True):
    """The run that a folder held when this command began."""

    command: CommandInfo
    is_finished: bool


class Start(Struct, frozen=True):
    """How one run of a command starts, and what it records of that command."""

    command: CommandInfo = CommandInfo()
    resumes: bool = False


class Resumption:
    """One of these serves a whole command, even if each suite runs in a nox session of its own."""

    def __init__(self) -> None:
        self._started = round(time.time(), 3)
        self._predecessors: dict[str, _Predecessor | None] = {}
        """By the folder's name. Each is read once, before this command has written to any."""

    def start_in(self, folder: Path, folders: Sequence[Path], *, resume: bool) -> Start:
        """`folders` are all that the command is going to write, `folder` among them."""
        command = CommandInfo(self._started, tuple(path.name for path in folders))
        if not resume:
            return Start(command)
        for path in folders:
            if path.name not in self._predecessors:
                self._predecessors[path.name] = _predecessor_in(path)
        own = self._predecessors[folder.name]
        if own and own.is_finished and self._is_over(own.command):
            note(f"{shown(folder)} is from a command that had finished, so this run starts anew")
            return Start(command)
        return Start(command, resumes=True)

    def _is_over(self, command: CommandInfo) -> bool:
        """Whether that command has finished each run that this one is to make.

        A folder that a later command has taken over no longer keeps it open, finished or not.
        """
        for name in self._predecessors.keys() & command.folders:
            run = self._predecessors[name]
            if run is None or run.command.started < command.started:
                return False  # The command never reached this folder.
            if run.command.started == command.started and not run.is_finished:
                return False
        return True


def _predecessor_in(folder: Path) -> _Predecessor | None:
    try:
        runs = run_folder.read_runs(folder)
    except UserError:
        return None
    return _Predecessor(runs[0].info.command, _is_finished(runs[0])) if runs else None


def _is_finished(run: Run) -> bool:
    """Today's table is not asked: a skip that has been deleted since was not owed then."""
    if run.is_damaged or any(problem.leaves_tests_owed for problem in run.info.problems):
        return False
    return not any(record.was_finding and not record.has_result for record in run.records)
