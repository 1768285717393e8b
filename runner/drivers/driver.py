"""The driver: the one part that knows which program runs the test files."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Launch, Supervision
from runner.drivers.log import Log
from runner.drivers.reader import read_launch
from runner.drivers.transcript import Transcript


@dataclass(frozen=True)
class Invocation:
    """What one launch is to run."""

    launch: Launch
    files: Sequence[str]
    flags: Sequence[str]
    """The options for run_test.py itself."""
    keyword: str
    """The `-k` expression. Empty if no test is deselected."""
    pytest_flags: Sequence[str]


class Driver(ABC):
    variables: ClassVar[Mapping[str, str]] = {}
    """What the program needs in its environment."""
    runs_several_files: ClassVar[bool] = True

    @abstractmethod
    def arguments(self, invocation: Invocation) -> list[str]:
        """What follows `python` on the command line."""

    @abstractmethod
    def log(self, path: Path, files: Sequence[str]) -> Log:
        """A reader for what the command prints."""

    def follow(self, launch: Launch, files: Sequence[str]) -> Transcript:
        """A reader for a launch that is under way."""
        return Transcript(launch, self.log(launch.log, files))

    def read(self, launch: Launch, supervision: Supervision) -> LaunchResult:
        """What became of each file of a launch that has ended, now or in an interrupted run."""
        transcript = self.follow(launch, supervision.files)
        transcript.advance()
        if supervision.status is not None:
            transcript.log.close(supervision.status)
        return read_launch(transcript, supervision)
