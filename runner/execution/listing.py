"""Collecting a checkout's tests without running any."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from runner.execution.job import Job, Settings
from runner.execution.pool import execute
from runner.model.plan import PlannedFile
from runner.model.records import Run, RunKind, Selection
from runner.pytorch.names import NOT_FILES
from runner.pytorch.suites import Phase, Suite
from runner.pytorch.target import Target
from runner.support.errors import UserError
from runner.support.stop import Stop


def list_tests(target: Target, files: Sequence[str], settings: Settings, stop: Stop) -> Run:
    """A run with a record, but no attempt, for each test in `files`."""
    files = [file for file in files if file not in NOT_FILES]
    suite = Suite("default", "", (Phase(()),))
    selection = Selection(narrowed=len(files) < len(target.checkout.files) - len(NOT_FILES))
    job = Job(
        RunKind.LISTING, target, suite, [PlannedFile(file) for file in files], selection=selection
    )
    with tempfile.TemporaryDirectory(prefix="torchgate-") as folder, stop.catching_signals():
        run = execute(job, settings, Path(folder), stop).run
    if stop.reason:
        raise UserError(f"collecting the tests was {stop.reason}; narrow it with --include")
    return run
