"""The run that a new one replaces in its folder, and with which its findings are compared.

A copy of that run lies under `logs/` until the new run has finished. So the comparison outlasts a
run that is stopped or killed, and then resumed.
"""

import contextlib
import shutil
from pathlib import Path

from msgspec.structs import replace

from runner.model.problems import ProblemKind
from runner.model.runs import Run, RunKind
from runner.store import folder as run_folder
from runner.store.folder import LOGS, REPORT, RESULTS
from runner.support.errors import UserError
from runner.support.files import write_atomically

_INTERRUPTIONS = (ProblemKind.UNFINISHED, ProblemKind.NOT_STARTED, ProblemKind.DEVICE_LOST)


def was_interrupted(run: Run) -> bool:
    return any(problem.kind in _INTERRUPTIONS for problem in run.info.problems)


class Replaced:
    def __init__(self, folder: Path) -> None:
        self._folder, self._copy = folder, folder / LOGS / "replaced"

    def set_aside(self) -> None:
        """Copy the folder's run aside. An existing copy stays, as its successor never ended."""
        has_results = run_folder.is_ours(self._folder) and (self._folder / RESULTS).is_file()
        if has_results and not run_folder.is_ours(self._copy):
            self._copy.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._folder / RESULTS, self._copy / RESULTS)
            write_atomically(self._copy / REPORT, (self._folder / REPORT).read_bytes())

    def runs(self) -> list[Run]:
        """The run that was set aside. A damaged one is no reason to lose a verdict."""
        with contextlib.suppress(UserError):
            runs = run_folder.read_runs(self._copy) if run_folder.is_ours(self._copy) else []
            return [run for run in runs if run.info.kind is RunKind.GATE and not run.is_damaged]
        return []

    def interrupted(self) -> list[Run]:
        """The run that is in the folder now, without its records, if it never ended."""
        return list(filter(was_interrupted, run_folder.read_outlines(self._folder)))

    def read(self, run: Run) -> tuple[Run, list[Run]]:
        """The new run, and the runs that it replaces. A resumed run keeps its own comparison."""
        runs, platform = self.runs(), run.info.facts.platform
        for old in runs:
            if old.info.id == run.info.id:
                info = replace(run.info, handed_on=old.info.handed_on)
                return replace(run, info=info, earlier=old.earlier, vanished=old.vanished), []
        return run, [old for old in runs if old.info.facts.platform == platform]

    def let_go(self, run: Run) -> None:
        """Call this once the run's report has stored the comparison."""
        if not was_interrupted(run):
            shutil.rmtree(self._copy, ignore_errors=True)
