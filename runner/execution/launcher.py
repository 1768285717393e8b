"""From a batch to a supervised launch, and to the record of what became of its files."""

import dataclasses
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from runner import plugin
from runner.drivers.driver import Invocation
from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Launch, Supervision
from runner.execution.health import HealthCheck, health_command
from runner.execution.job import Job, Timeouts
from runner.execution.progress import Progress
from runner.execution.queue import Batch
from runner.execution.supervisor import Supervisor
from runner.execution.workers import Worker
from runner.model.codec import ENCODER
from runner.model.secrets import secrets_in
from runner.plugin import OPTION
from runner.plugin.config import PluginConfig
from runner.plugin.startup import CACHES, OVERLAY, scratch_variables
from runner.pytorch import environment
from runner.support.processes import Command
from runner.support.stop import Stop
from runner.table.keywords import deselection

_VARIABLES = {"PYTHONFAULTHANDLER": "1", "PYTHONUNBUFFERED": "1"}
_SITECUSTOMIZE = f"""\
from pathlib import Path
from {plugin.PACKAGE}.plugin.startup import start
start(Path(__file__).parent)
"""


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
        self, job: Job, timeouts: Timeouts, scratch: Path, stop: Stop, progress: Progress
    ) -> None:
        self._job, self._timeouts, self._scratch = job, timeouts, scratch
        self._stop, self._progress = stop, progress
        # Workers whose device has failed a check beside the tests, which may just be using all
        # of it. From then on it is checked between batches only.
        self._crowded: set[int] = set()
        _install_plugin(job, scratch / "path")

    def run(self, launch: Launch, worker: Worker, batch: Batch) -> LaunchResult:
        job = self._job
        scratch = self._scratch / str(launch.number)
        (scratch / "launch").mkdir(parents=True)
        call = prepare_call(job, worker, batch, launch, scratch)
        launch.folder.mkdir(parents=True, exist_ok=True)
        launch.plugin_config.write_bytes(ENCODER.encode(call.config))
        launch.log.write_bytes(f"$ {call.shown}\n".encode(errors="backslashreplace"))
        transcript = job.driver.follow(launch, batch.files)
        check = health_command(job, worker.pinning)
        beside_tests = worker.number not in self._crowded
        health = HealthCheck(check, beside_tests=beside_tests) if check else None

        def observe(supervision: Supervision) -> None:
            if (planned := transcript.log.planned) is not None:
                job.require_launched([file for file in batch.files if file not in planned])
            self._progress.observe(transcript, supervision)

        before = Supervision(batch.files, worker.number)
        supervisor = Supervisor(transcript, before, self._timeouts, self._stop, health, scratch)
        try:
            supervision = supervisor.run(call.command, observe)
        finally:
            launch.mask(secrets_in(call.command.environment))
            shutil.rmtree(scratch, ignore_errors=True)
        if supervision.status is not None:
            transcript.log.close(supervision.status)
        observe(supervision)
        if supervision.check_failed:
            self._crowded.add(worker.number)
        result = job.driver.read(launch, supervision)
        return dataclasses.replace(result, device_error=health.failure if health else "")


def prepare_call(job: Job, worker: Worker, batch: Batch, launch: Launch, scratch: Path) -> Call:
    """`scratch` is the launch's own folder, beside the one with the plugin."""
    target = job.target
    chosen = deselection(job.expectations, batch.files, job.scope.keyword)
    config = PluginConfig(
        files={task.file: task.config for task in batch.tasks},
        scope=job.scope,
        table=chosen.table,
        named_backends=job.table.named("backend"),
        device=target.platform.device,
        shared=not batch.alone,
        log=str(launch.log),
    )
    pytest_flags = [
        *("-p", f"{plugin.PACKAGE}.plugin.hooks", f"{OPTION}={launch.plugin_config}"),
        # run_test.py looks for pytest's cache in the checkout. Not finding it, it gives up its own
        # retry loop, which never ends after a crash at exit (all versions).
        *("-o", f"cache_dir={scratch / 'pytest'}", *job.suite.pytest_flags),
    ]
    invocation = Invocation(launch, batch.files, batch.flags, chosen.expression, pytest_flags)
    ours = {**job.driver.variables, **_VARIABLES, **worker.pinning}
    variables = {**target.variables, **job.suite.env, **ours}
    variables |= environment.prepend(variables, "PYTHONPATH", scratch.parent / "path")
    # A cache that the user has named is kept, but a hit in it must never confirm a result.
    is_retry = any(task.is_retry for task in batch.tasks)
    caches = [name for name in CACHES if is_retry or not variables.get(name)]
    variables |= scratch_variables(scratch / "launch", caches)
    command = target.command(job.driver.arguments(invocation), variables)
    visible = environment.replayable(variables) | ours
    words = [f"{name}={shlex.quote(value)}" for name, value in visible.items()]
    return Call(
        command, config, chosen.expression, " ".join([*words, shlex.join(command.arguments)])
    )


def _install_plugin(job: Job, folder: Path) -> None:
    """Copy the plugin to where it is alone, so that the tests can import nothing else of ours."""
    ours, ignore = Path(plugin.__file__).parents[1], shutil.ignore_patterns("__pycache__")
    for part in ("plugin", "model"):
        shutil.copytree(ours / part, folder / plugin.PACKAGE / part, ignore=ignore)
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
    if job.overlay is not None:
        (folder / OVERLAY).mkdir()
        for module, source in job.overlay.items():
            (folder / OVERLAY / f"{module}.py").write_text(source, encoding="utf-8")
