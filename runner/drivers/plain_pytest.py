"""The driver for a team's own tests: plain pytest, with one file in each launch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.drivers.driver import Driver, Invocation
from runner.drivers.log import Log, ProcessExit, Section
from runner.pytorch.tree import TestTree


@dataclass(frozen=True)
class PytestDriver(Driver):
    tree: TestTree
    runs_several_files = False

    def arguments(self, invocation: Invocation) -> list[str]:
        [file] = invocation.files
        name = file.removesuffix(".py").replace("/", ".")  # PyTorch names its reports like this.
        xml = invocation.launch.xml / name / f"{name}-{os.urandom(8).hex()}.xml"
        return [
            *("-m", "pytest", str(self.tree.path_of(file)), f"--junitxml={xml}"),
            *(("-k", invocation.keyword) if invocation.keyword else ()),
            *invocation.pytest_flags,
        ]

    def log(self, path: Path, files: Sequence[str]) -> Log:
        return PytestLog(path, files[0])


class PytestLog(Log):
    """The whole log is the file's section, and the command's exit status is the file's."""

    is_one_process = True

    def __init__(self, path: Path, file: str) -> None:
        super().__init__(path)
        self._section = Section(0, executed=True, reached_pytest=True)
        self.planned = [file]
        self.current = file
        self.sections = {file: self._section}

    def close(self, status: int) -> None:
        if status:
            self._section.failure = ""
            self._section.exits.append(ProcessExit(self.size - 1, status))
        super().close(status)
