"""From a batch to a call of `run_test.py`: its command, its orders, and the plugin's folder."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner import plugin
from runner.drivers import run_test as command
from runner.drivers.launch import Launch
from runner.execution.job import Job
from runner.execution.queue import Batch
from runner.execution.workers import Worker
from runner.plugin.config import PluginConfig
from runner.plugin.skip_marks import OVERLAY
from runner.pytorch import environment
from runner.support.processes import Command
from runner.table.keywords import deselection

_SITECUSTOMIZE = f"""\
from pathlib import Path
from {plugin.PACKAGE}.plugin.skip_marks import install
install(Path(__file__).parent)
"""


@dataclass(frozen=True)
class Call:
    command: Command
    orders: PluginConfig
    keyword: str
    shown: str
    """The command line with the variables that may be recorded."""


def install_plugin(job: Job, scratch: Path) -> None:
    """Copy the plugin to where it is alone, so that the tests can import nothing else of ours."""
    ignore = shutil.ignore_patterns("__pycache__")
    for part in ("plugin", "model"):
        folder = Path(plugin.__file__).parents[1] / part
        shutil.copytree(folder, scratch / "path" / plugin.PACKAGE / part, ignore=ignore)
    if job.overlay is not None:
        (scratch / "path" / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
        (scratch / "path" / OVERLAY).mkdir()
        for module, source in job.overlay.items():
            (scratch / "path" / OVERLAY / f"{module}.py").write_text(source, encoding="utf-8")


def prepare_call(job: Job, worker: Worker, batch: Batch, launch: Launch, scratch: Path) -> Call:
    target = job.target
    chosen = deselection(job.expectations, batch.files, job.scope.keyword)
    orders = PluginConfig(
        files={task.file: task.orders for task in batch.tasks},
        scope=job.scope,
        table=chosen.table,
        named_backends=job.table.named("backend"),
        device=target.machine.device or "cpu",
        shared=not batch.alone,
        log=str(launch.output.path),
    )
    arguments = command.run_test_arguments(
        batch.files,
        flags=batch.flags,
        keyword=chosen.expression,
        pytest_flags=job.suite.pytest_flags,
        orders=launch.orders,
        cache=scratch / f"cache-{launch.number}",
    )
    ours = {**command.VARIABLES, **worker.variables(alone=batch.alone)}
    variables = {**target.variables, **job.suite.env, **ours}
    variables |= environment.prepend(variables, "PYTHONPATH", scratch / "path")
    call = target.command([str(target.checkout.script), *arguments], variables)
    visible = environment.recordable(variables) | ours
    words = [f"{name}={shlex.quote(value)}" for name, value in visible.items()]
    return Call(call, orders, chosen.expression, " ".join([*words, shlex.join(call.arguments)]))


def write_call(call: Call, launch: Launch) -> None:
    launch.folder.mkdir(parents=True, exist_ok=True)
    launch.orders.write_bytes(msgspec.json.encode(call.orders))
    launch.output.path.write_bytes(f"$ {call.shown}\n".encode(errors="backslashreplace"))
