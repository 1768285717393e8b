"""Collecting a checkout's tests without running any."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from runner.execution.execute import execute
from runner.execution.gate import resolve_include
from runner.execution.job import Job, Settings
from runner.model.ids import NOT_FILES
from runner.model.plan import PlannedFile
from runner.model.records import Run, RunKind, Selection
from runner.model.selectors import glob
from runner.pytorch.suites import BUILT_IN, Phase, Suite
from runner.pytorch.target import Target
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.stop import Stop
from runner.support.text import count


def list_tests(
    target: Target, include: Sequence[str], patterns: set[str], settings: Settings, stop: Stop
) -> list[Run]:
    """Collect the files of `include`, or else those that the patterns can mean.

    Returns a run with a record, but no attempt, for each test; or no run if there is no such file.
    """
    files = resolve_include(target.checkout, include, BUILT_IN)
    files = files or [f for f in target.checkout.files if any(glob(p, f) for p in patterns)]
    files = [file for file in files if file not in NOT_FILES]
    note(f"collecting the tests of {count(len(files), 'file')}; --include narrows this")
    if not files:
        return []
    suite = Suite("default", "", (Phase(()),))
    selection = Selection(narrowed=len(files) < len(target.checkout.files) - len(NOT_FILES))
    job = Job(
        RunKind.LISTING, target, suite, [PlannedFile(file) for file in files], selection=selection
    )
    with tempfile.TemporaryDirectory(prefix="torchgate-") as folder, stop.catching_signals():
        run = execute(job, settings, Path(folder), stop).run
    if stop.reason:
        raise UserError(f"collecting the tests was {stop.reason}; narrow it with --include")
    return [run]
