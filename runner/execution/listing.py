"""Collecting a tree's tests without running any."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path

from runner.attempts.job import Job, Settings
from runner.attempts.retries import CollectOnly
from runner.execution.execute import execute
from runner.model.ids import NOT_FILES
from runner.model.plan import PlannedFile
from runner.model.runs import Run, RunKind, Selection
from runner.model.selectors import glob
from runner.pytorch.preflight import check_suite
from runner.pytorch.suite_files import resolve_files
from runner.pytorch.suites import Phase, Suite
from runner.pytorch.target import Target
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.stop import Stop
from runner.support.text import count


def list_tests(
    target: Target,
    suites: Sequence[Suite],
    include: Sequence[str],
    patterns: set[str],
    settings: Settings,
    stop: Stop,
) -> list[Run]:
    """Collect the files of `include`, or else those that the patterns can mean.

    Returns a run for each tree that has such files, with a record, but no attempt, for each test.
    """
    own = [suite for suite in suites if suite.root]
    listed = own if own == list(suites) else [Suite("default", "", (Phase(("*",)),)), *own]
    patterns = set(resolve_files("--include", include, target.trees(listed))) or patterns
    jobs = [_job(target.for_suite(suite), suite, patterns) for suite in listed]
    if number := sum(len(job.files) for job in jobs):
        note(f"collecting the tests of {count(number, 'file')}; --include narrows this")
    runs = []
    for job in jobs:
        if not job.files:
            continue
        check_suite(job.target, job.suite)
        with tempfile.TemporaryDirectory(prefix="torchgate-") as folder, stop.catching_signals():
            runs.append(execute(job, settings, Path(folder), stop).run)
        if stop.reason:
            raise UserError(f"collecting the tests was {stop.reason}; narrow it with --include")
    return runs


def _job(target: Target, suite: Suite, patterns: set[str]) -> Job:
    of_suite = [file for file in suite.files_in(target.tree.files) if file not in NOT_FILES]
    files = []
    for file in of_suite:
        if any(glob(pattern, file) for pattern in patterns):
            files.append(PlannedFile(file))
    anywhere = dataclasses.replace(suite, platform="", devices=0)
    return Job(
        RunKind.LISTING,
        target,
        anywhere,
        files,
        retries=CollectOnly(),
        selection=Selection(narrowed=len(files) < len(of_suite)),
    )
