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

from runner.attempts.job import Job, Settings
from runner.drivers.driver import Invocation
from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Launch, Room, Supervision
from runner.drivers.transcript import Transcript
from runner.launch.compile_store import CompileStore
from runner.launch.health import HealthCheck, health_command
from runner.launch.plugin_path import install_plugin, plugin_flags
from runner.launch.publisher import Publisher
from runner.launch.supervisor import Supervisor
from runner.launch.timeouts import Timeouts
from runner.model.codec import ENCODER
from runner.model.shortcuts import Shortcut
from runner.plugin import shortcuts, warm
from runner.plugin.board import open_to_joiners
from runner.plugin.config import PluginConfig
from runner.plugin.scratch import CACHES, delete_folders, launch_variables
from runner.pytorch import environment
from runner.scheduling.batch import Batch
from runner.scheduling.pace import Pace
from runner.scheduling.progress import Progress
from runner.scheduling.workers import Worker
from runner.support import shell
from runner.support.files import text_if_any
from runner.support.processes import Command
from runner.support.stop import Stop
from runner.table.keywords import deselection

_BOARDS = "boards"
_VARIABLES = {"PYTHONFAULTHANDLER": "1", "PYTHONUNBUFFERED": "1"}


@dataclass(frozen=True)
class Call:
    command: Command
    config: PluginConfig
    keyword: str
    shown: str
    """The command line as the log shows it, with only the variables that are safe to record."""


class Launcher:
    """Runs batches for all workers of one job. `scratch` is the run's private folder."""

    def __init__(
        self,
        job: Job,
        settings: Settings,
        scratch: Path,
        stop: Stop,
        progress: Progress,
        workers: int,
        store: CompileStore,
    ) -> None:
        self._job, self._settings, self._scratch = job, settings, scratch
        self._timeouts = Timeouts.of(job.suite, settings, workers)
        self._stop, self._progress, self._workers = stop, progress, workers
        self._secrets, self._store = job.secrets, store
        self._crowded: set[int] = set()
        """The workers whose device has failed a check beside the tests. The tests may just be using
        the whole device, so from then on it is checked only between batches."""
        install_plugin(scratch / "path", job.overlay)

    def run(self, launch: Launch, worker: Worker, batch: Batch) -> LaunchResult:
        health = self._health_check(worker, batch)
        with _launch_scratch(self._scratch / str(launch.number), batch) as scratch:
            try:
                result = self._supervise(launch, worker, batch, scratch, health)
            except BaseException:  # `--resume` is to find the results so far.
                Publisher(self._job.driver, launch, self._secrets).finish()
                raise
            launch.delete()
            notes = self._secrets.masked(text_if_any(scratch / warm.FOLDER / warm.NOTES))
        device_error = health.failure if health else ""
        return dataclasses.replace(result, device_error=device_error, notes=notes.splitlines())

    def _supervise(
        self,
        launch: Launch,
        worker: Worker,
        batch: Batch,
        scratch: Path,
        health: HealthCheck | None,
    ) -> LaunchResult:
        call = prepare_call(self._job, self._settings, worker, batch, launch, scratch, self._store)
        launch.folder.mkdir(parents=True, exist_ok=True)
        launch.plugin_config.write_bytes(ENCODER.encode(call.config))
        launch.log.write_bytes(f"$ {call.shown}\n".encode(errors="backslashreplace"))
        transcript = self._job.driver.follow(launch, batch.files)
        before = Supervision(batch.files, worker.number, warm=batch.is_warm, room=batch.room)
        supervisor = Supervisor(
            batch, transcript, before, self._timeouts, self._stop, health, scratch
        )
        publisher = Publisher(self._job.driver, launch, self._secrets, self._workers)
        observe = functools.partial(self._observe, batch, transcript, publisher, time.time())
        supervision = supervisor.run(call.command, observe)
        if supervision.status is not None:
            transcript.log.close(supervision.status)
        observe(supervision)
        if supervision.check_failed:
            self._crowded.add(worker.number)
        return publisher.finish() or LaunchResult([])

    def _health_check(self, worker: Worker, batch: Batch) -> HealthCheck | None:
        command = health_command(self._job, worker.mask(batch.reserved))
        has_to_wait = worker.is_exclusive or worker.number in self._crowded or batch.must_be_alone
        return HealthCheck(command, beside_tests=not has_to_wait) if command else None

    def _observe(
        self,
        batch: Batch,
        transcript: Transcript,
        publisher: Publisher,
        launched: float,
        supervision: Supervision,
    ) -> None:
        """The supervisor calls this each time that it has looked at the launch."""
        publisher.update(transcript, supervision)
        if (planned := transcript.log.planned) is not None:
            self._job.require_launched([file for file in batch.files if file not in planned])
        _note_paces(batch, transcript, supervision, launched)
        for round_ in batch.rounds.values():
            if round_.has_opened:
                open_to_joiners(self._scratch / _BOARDS, round_.task.config.board)
        self._progress.observe(batch, transcript, supervision, self._secrets)


@contextlib.contextmanager
def _launch_scratch(folder: Path, batch: Batch) -> Iterator[Path]:
    """A launch's scratch folder. It is deleted afterwards, with those of the test processes."""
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
    job: Job,
    settings: Settings,
    worker: Worker,
    batch: Batch,
    launch: Launch,
    scratch: Path,
    store: CompileStore,
) -> Call:
    """The command and the plugin's orders for a batch.

    `scratch` is the launch's scratch folder. Its parent also holds the plugin and the boards.
    """
    target = job.target
    chosen = deselection(job.expectations, batch.files, job.scope.keyword)
    config = PluginConfig(
        files={task.file: task.config for task in batch.tasks},
        scope=job.scope.for_files(batch.files),
        table=chosen.table,
        named_backends=job.table.named("backend"),
        device=target.platform.device,
        shared=batch.reserved is Room.SHARED,
        boards=str(scratch.parent / _BOARDS),
        log=str(launch.log),
        only_file=str(target.tree.path_of(batch.files[0])) if job.suite.root else None,
    )
    pytest_flags = [*plugin_flags(launch.plugin_config, scratch), *job.suite.pytest_flags]
    pytest_flags += ["-v", "--capture=tee-sys"] if settings.verbose else []
    invocation = Invocation(launch, batch.files, batch.flags, chosen.expression, pytest_flags)
    added = {**job.driver.variables, **_VARIABLES, **worker.variables(batch.reserved)}
    variables = job.variables | added
    variables |= environment.prepend(variables, "PYTHONPATH", scratch.parent / "path")
    # A cache folder that the user has named is used for first attempts only. A hit in that cache
    # must never confirm a result.
    is_retry = any(task.is_retry for task in batch.tasks)
    caches = [name for name in CACHES if is_retry or not variables.get(name)]
    variables |= launch_variables(scratch, _temporary_folder(job), caches)
    variables |= job.observer
    variables |= shortcuts.launch_variables(batch.shortcuts, launch.folder)
    if Shortcut.COMPILE_STORE in batch.shortcuts:
        variables |= store.variables(job.variables)
    command = target.command(job.driver.arguments(invocation), variables)
    visible = environment.replayable(variables) | added
    return Call(command, config, chosen.expression, shell.line(visible, command.arguments))


def _temporary_folder(job: Job) -> str:
    """The suite's `TMPDIR` if that folder exists, and otherwise torchgate's own."""
    named = job.suite.env.get("TMPDIR")
    folder = job.target.tree.tests / named if named else None
    return str(folder) if folder and folder.is_dir() else tempfile.gettempdir()
