"""Checking from outside that a worker's devices still answer."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from runner.attempts.job import Job
from runner.secrets.text import Secrets
from runner.support.errors import UserError
from runner.support.processes import Child, Command, Finished
from runner.support.stop import Stop

MOST_SECONDS = 180

_COMPUTE_ON_EACH = """\
import sys, torch
kind, needed, exclusive = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True"
found = getattr(torch, kind).device_count()
if found < needed:
    sys.exit(f"{found} of {needed} {kind} devices are left")
for device in [kind] if exclusive else [f"{kind}:{index}" for index in range(found)]:
    if (torch.ones(4, device=device) + 1).sum().item() != 8:
        sys.exit(f"{device} computes a wrong sum")
"""


def health_command(job: Job, pinning: Mapping[str, str]) -> Command | None:
    """The suite's own check, or else a sum on each of the worker's devices. A CPU needs none."""
    target, variables = job.target, {**job.suite.env, **pinning}
    if job.suite.health_check:
        return Command(job.suite.health_check, Path.cwd(), {**target.variables, **variables})
    if not target.devices:
        return None
    needed = max(job.suite.devices, 1) if pinning else target.devices
    arguments = map(str, (target.platform.device, needed, target.platform.exclusive))
    return target.command(["-c", _COMPUTE_ON_EACH, *arguments], variables)


def require_healthy_devices(job: Job, stop: Stop) -> None:
    if command := health_command(job, {}):
        health = HealthCheck(command)
        health.check_now(stop)
        if health.failure:
            raise UserError(
                f"the device check fails before the run ({health.failure}); repair the device or "
                "the suite's health_check, or pass --fact platform=cpu to test the CPU"
            )


class HealthCheck:
    """Runs one check at a time, in the background, so that no test waits for a check."""

    def __init__(self, command: Command, *, beside_tests: bool = True) -> None:
        self._command, self._beside_tests = command, beside_tests
        self._child: Child | None = None
        self._output: IO[bytes]
        self._wanted = False
        self._started = 0.0
        self.trusted_until = 0.0
        """When the latest check that passed was started."""
        self.failure = ""
        """The last line of a check that has failed."""

    def request(self) -> None:
        """Ask for a check beside the tests. The next `poll` starts it."""
        self._wanted = self._beside_tests

    def poll(self, seconds: float = 0) -> None:
        """Wait up to `seconds` for the running check, or else start one that has been requested."""
        if self._child:
            status = self._child.wait(seconds)
            if status is not None or time.time() - self._started > MOST_SECONDS:
                self._output.seek(0)
                self._conclude(Finished(status, self._output.read().decode(errors="replace")))
        elif self._wanted:
            self._wanted, self._started = False, time.time()
            self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `cancel`)
            self._child = Child(self._command, self._output)

    def check_now(self, stop: Stop) -> None:
        """Run a new check, and wait for it. If the run is stopped meanwhile, nothing is
        concluded."""
        self.cancel()
        self.failure, self._wanted = "", True
        while (self._wanted or self._child) and not stop.reason:
            self.poll(0.1)
        self.cancel()

    def cancel(self) -> None:
        if self._child:
            self._child.end()
            self._output.close()
        self._child = None

    def _conclude(self, answer: Finished) -> None:
        self.cancel()
        if answer.status == 0:
            self.trusted_until = self._started
        else:
            self.failure = Secrets.of(self._command.environment).masked(answer.last_line)
