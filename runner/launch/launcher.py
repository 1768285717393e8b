"""From a batch to a supervised launch, and to the record of what became of its files."""

import contextlib
import dataclasses
import functools
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.attempts.job import Job, Settings, Timeouts
from runner.drivers.driver import Invocation
from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Launch, Room, Supervision
from runner.drivers.transcript import Transcript
from runner.launch.health import HealthCheck, health_command
from runner.launch.masking import read_and_mask
from runner.launch.plugin_path import install_plugin, plugin_flags
from runner.launch.supervisor import Supervisor
from runner.model.codec import ENCODER
from runner.plugin import warm
from runner.plugin.config import PluginConfig
from runner.plugin.scratch import CACHES, delete_folders, launch_variables
from runner.pytorch import environment
from runner.scheduling.batches import Batch
from runner.scheduling.progress import Progress
from runner.scheduling.rounds import Pace
from runner.scheduling.workers import Worker
from runner.secrets.text import Secrets
from runner.support import shell
from runner.support.files import text_if_any
from runner.support.processes import Command
from runner.support.stop import Stop
from runner.table.keywords import deselection

_VARIABLES = {"PYTHONFAULTHANDLER": "1", "PYTHONUNBUFFERED": "1"}


@dataclass(frozen=True)
class Call:
    command: Command
    config: PluginConfig
    keyword: str
    shown: str
    """The command line as the log shows it, with only the variables that are safe to record."""


class Launcher:
    """Runs batches for all workers of one job. `scratch` is a folder that lasts as long as the
    run."""

    def __init__(
        self,
        job: Job,
        settings: Settings,
        scratch: Path,
        stop: Stop,
        progress: Progress,
        workers: int,
    ) -> None:
        self._job, self._settings, self._scratch = job, settings, scratch
        self._timeouts = Timeouts.of(job.suite, settings, workers)
        self._stop, self._progress = stop, progress
        self._crowded: set[int] = set()
        """The workers whose device has failed a check beside the tests. The tests may just be using
        the whole device, so from then on it is checked only between batches."""
        install_plugin(scratch / "path", job.overlay)

    def run(self, launch: Launch, worker: Worker, batch: Batch) -> LaunchResult:
        job, secrets = self._job, self._job.secrets
        health = self._health_check(worker, batch)
        with _launch_scratch(self._scratch / str(launch.number), batch) as scratch:
            call = prepare_call(job, self._settings, worker, batch, launch, scratch)
            launch.folder.mkdir(parents=True, exist_ok=True)
            launch.plugin_config.write_bytes(ENCODER.encode(call.config))
            launch.log.write_bytes(f"$ {call.shown}\n".encode(errors="backslashreplace"))
            transcript = job.driver.follow(launch, batch.files)
            before = Supervision(batch.files, worker.number, warm=batch.is_warm, room=batch.room)
            supervisor = Supervisor(
                batch, transcript, before, self._timeouts, self._stop, health, scratch
            )
            observe = functools.partial(self._observe, batch, transcript, secrets, time.time())
            try:
                supervision = supervisor.run(call.command, observe)
                if supervision.status is not None:
                    transcript.log.close(supervision.status)
                observe(supervision)
            finally:  # Secrets are masked even after an error.
                result = read_and_mask(job.driver, launch, secrets) or LaunchResult([])
            notes = secrets.masked(text_if_any(scratch / warm.FOLDER / warm.NOTES)).splitlines()
        if supervision.check_failed:
            self._crowded.add(worker.number)
        device_error = health.failure if health else ""
        return dataclasses.replace(result, device_error=device_error, notes=notes)

    def _health_check(self, worker: Worker, batch: Batch) -> HealthCheck | None:
        command = health_command(self._job, worker.mask(batch.reserved))
        beside_tests = not (worker.number in self._crowded or self._job.target.platform.exclusive)
        return HealthCheck(command, beside_tests=beside_tests) if command else None

    def _observe(
        self,
        batch: Batch,
        transcript: Transcript,
        secrets: Secrets,
        launched: float,
        supervision: Supervision,
    ) -> None:
        """The supervisor calls this each time that it has looked at the launch."""
        if (planned := transcript.log.planned) is not None:
            self._job.require_launched([file for file in batch.files if file not in planned])
        _note_paces(batch, transcript, supervision, launched)
        self._progress.observe(batch, transcript, supervision, secrets)


@contextlib.contextmanager
def _launch_scratch(folder: Path, batch: Batch) -> Iterator[Path]:
    """A launch's private folder. It is deleted afterwards, with those of the test processes."""
    folder.mkdir(parents=True)
    if batch.is_warm:
        (folder / warm.FOLDER).mkdir()
    try:
        yield folder
    finally:
        delete_folders(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _note_paces(
    batch: Batch, transcript: Transcript, supervision: Supervision, launched: float
) -> None:
    """Tell the queue and the progress display how far the batch's files are."""
    reached = [file for file in supervision.times if file in batch.rounds]
    for file in reached:
        if not batch.pace(file).is_over:
            delay = supervision.times[reached[0]][0] - launched
            batch.set_pace(file, Pace.of(transcript, supervision, file, delay))


def prepare_call(
    job: Job, settings: Settings, worker: Worker, batch: Batch, launch: Launch, scratch: Path
) -> Call:
    """The command and the plugin's orders for a batch.

    `scratch` is the launch's private folder. Its parent also holds the plugin and the boards.
    """
    target = job.target
    chosen = deselection(job.expectations, batch.files, job.scope.keyword)
    config = PluginConfig(
        files={task.file: task.config for task in batch.tasks},
        scope=job.scope,
        table=chosen.table,
        named_backends=job.table.named("backend"),
        device=target.platform.device,
        shared=batch.reserved is Room.SHARED,
        boards=str(scratch.parent / "boards"),
        log=str(launch.log),
        only_file=str(target.tree.path_of(batch.files[0])) if job.suite.root else None,
    )
    pytest_flags = [*plugin_flags(launch.plugin_config, scratch), *job.suite.pytest_flags]
    pytest_flags += ["-v", "--capture=tee-sys"] if settings.verbose else []
    invocation = Invocation(launch, batch.files, batch.flags, chosen.expression, pytest_flags)
    ours = {**job.driver.variables, **_VARIABLES, **worker.variables(batch.reserved)}
    variables = job.variables | ours
    variables |= environment.prepend(variables, "PYTHONPATH", scratch.parent / "path")
    # A cache folder that the user has named is used for first attempts only. A hit in that cache
    # must never confirm a result.
    is_retry = any(task.is_retry for task in batch.tasks)
    caches = [name for name in CACHES if is_retry or not variables.get(name)]
    variables |= launch_variables(scratch, _temporary_folder(job), caches)
    command = target.command(job.driver.arguments(invocation), variables)
    visible = environment.replayable(variables) | ours
    return Call(command, config, chosen.expression, shell.line(visible, command.arguments))


def _temporary_folder(job: Job) -> str:
    """The suite's `TMPDIR` if that folder exists, and otherwise torchgate's own."""
    named = job.suite.env.get("TMPDIR")
    folder = job.target.tree.tests / named if named else None
    return str(folder) if folder and folder.is_dir() else tempfile.gettempdir()
