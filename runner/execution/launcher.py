"""From a batch to a supervised launch, and to the record of what became of its files."""

import dataclasses
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from runner.drivers.driver import Invocation
from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Launch, Room, Supervision
from runner.drivers.transcript import Transcript
from runner.execution.batches import Batch
from runner.execution.health import HealthCheck, health_command
from runner.execution.job import Job, Settings, Timeouts
from runner.execution.masking import read_and_mask
from runner.execution.plugin_path import install_plugin, plugin_flags
from runner.execution.progress import Progress
from runner.execution.rounds import Pace
from runner.execution.supervisor import Supervisor
from runner.execution.workers import Worker
from runner.model.codec import ENCODER
from runner.plugin import warm
from runner.plugin.config import PluginConfig
from runner.plugin.scratch import CACHES, delete_folders, launch_variables
from runner.pytorch import environment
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
    """The command line with the variables that may be recorded."""


class Launcher:
    """Runs batches for all workers of one job. `scratch` is a folder that outlives no run."""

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
        # Workers whose device has failed a check beside the tests, which may just be using all
        # of it. From then on it is checked between batches only.
        self._crowded: set[int] = set()
        install_plugin(scratch / "path", job.overlay)

    def run(self, launch: Launch, worker: Worker, batch: Batch) -> LaunchResult:
        job = self._job
        scratch = self._scratch / str(launch.number)
        scratch.mkdir(parents=True)
        if batch.is_warm:
            (scratch / warm.FOLDER).mkdir()
        call = prepare_call(job, self._settings, worker, batch, launch, scratch)
        launch.folder.mkdir(parents=True, exist_ok=True)
        launch.plugin_config.write_bytes(ENCODER.encode(call.config))
        launch.log.write_bytes(f"$ {call.shown}\n".encode(errors="backslashreplace"))
        transcript = job.driver.follow(launch, batch.files)
        check = health_command(job, worker.mask(batch.reserved))
        beside_tests = not (worker.number in self._crowded or job.target.platform.exclusive)
        health = HealthCheck(check, beside_tests=beside_tests) if check else None
        secrets = job.secrets

        launched = time.time()

        def observe(supervision: Supervision) -> None:
            if (planned := transcript.log.planned) is not None:
                job.require_launched([file for file in batch.files if file not in planned])
            _note_paces(batch, transcript, supervision, launched)
            self._progress.observe(batch, transcript, supervision, secrets)

        before = Supervision(batch.files, worker.number, warm=batch.is_warm, room=batch.room)
        supervisor = Supervisor(
            batch, transcript, before, self._timeouts, self._stop, health, scratch
        )
        try:
            supervision = supervisor.run(call.command, observe)
            if supervision.status is not None:
                transcript.log.close(supervision.status)
            observe(supervision)
        finally:
            result = read_and_mask(job.driver, launch, secrets) or LaunchResult([])
            notes = secrets.masked(text_if_any(scratch / warm.FOLDER / warm.NOTES)).splitlines()
            delete_folders(scratch)
            shutil.rmtree(scratch, ignore_errors=True)
        if supervision.check_failed:
            self._crowded.add(worker.number)
        device_error = health.failure if health else ""
        return dataclasses.replace(result, device_error=device_error, notes=notes)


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
    """`scratch` is the launch's own folder, beside the one with the plugin."""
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
    # A cache that the user has named is kept, but a hit in it must never confirm a result.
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
