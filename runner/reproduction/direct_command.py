"""The test process alone, with no run_test.py and no plugin: to print, or to run under pdb."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.attempts.job import Job
from runner.model.ids import NOT_FILES, TestId, backend_of
from runner.pytorch import environment
from runner.reproduction.job import FLAGS
from runner.reproduction.recorded_result import RecordedResult
from runner.support import shell

_BACKEND_FOLDERS = ("barrier", "test_dir")


@dataclass(frozen=True)
class DirectCommand:
    original: RecordedResult
    job: Job

    def __str__(self) -> str:
        target = self.job.target
        variables = environment.replayable(target.variables) | self._variables()
        if "CONDA_PREFIX" in target.variables:
            variables["CONDA_PREFIX"] = target.variables["CONDA_PREFIX"]
        steps = [shell.change_folder(target.tree.tests)]
        if "BACKEND" in variables:
            steps += shell.temporary_folder("TEMP_DIR", _BACKEND_FOLDERS)
        secrets = self.job.secrets
        flags = [secrets.masked(flag) for flag in self._pytest_flags]
        words = [str(target.python), *self._arguments(), *flags]
        return " && ".join([*steps, shell.line(secrets.masked_variables(variables), words)])

    def debug(self) -> int:
        """Run it in the foreground, stopping in pdb where it fails. Returns its exit status."""
        with tempfile.TemporaryDirectory(prefix="torchgate-") as folder:
            for name in _BACKEND_FOLDERS:
                Path(folder, name).mkdir()
            variables = {**self._variables(), "TEMP_DIR": folder}
            arguments = [*self._arguments(), *self._pytest_flags, "--pdb"]
            command = self.job.target.command(arguments, variables)
            return subprocess.call(command.arguments, cwd=command.cwd, env=command.environment)

    @property
    def _pytest_flags(self) -> Sequence[str]:
        return self.job.suite.pytest_flags if self.job.suite.root else ()

    def _variables(self) -> dict[str, str]:
        """What the suite and run_test.py would set."""
        job, variables = self.job, dict(self.job.suite.env)
        flags = job.flags_for(self.original.file)
        for flag in flags:
            variables |= FLAGS.get(flag, {})
        if not job.suite.root and "--no-translation-validation" not in flags:
            variables["PYTORCH_TEST_WITH_TV"] = "1"
        if backend := backend_of(self.original.record.variant):
            variables |= {"BACKEND": backend, "WORLD_SIZE": job.scope.world_size or "2"}
        return variables

    def _arguments(self) -> list[str]:
        job, file = self.job, self.original.file
        tests = [test for test in job.scope.selectors or () if TestId(test).file == file]
        if job.suite.root:
            path = os.path.relpath(job.target.tree.path_of(file), job.target.tree.tests)
            named = [f"./{path}{test.removeprefix(file)}" for test in tests or [file]]
            return ["-m", "pytest", *named]
        if file in NOT_FILES:
            return ["run_test.py", "-i", file]
        return [file, "--use-pytest", *(["--pytest-single-test", *tests] if tests else [])]
