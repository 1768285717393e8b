"""What a record holds of one test file."""

from collections.abc import Iterator
from enum import Enum

from msgspec import Struct

from runner.model.ids import ResultKey
from runner.model.runs import RunInfo
from runner.pytorch import environment
from runner.pytorch.switches import RECORDED, REMOVED


class SightingKind(Enum):
    """How much of a test's calls the record holds."""

    WHOLE = 0
    """All of them. The test passed, was skipped, or failed as its own source says it must."""
    UP_TO_A_FAILURE = 1
    """Those before it failed. Once that is mended, the test may call more."""
    PARTIAL = 2
    """Only some, or none: it crashed, had a child with no observer, or ran without the recorder."""
    NOT_RUN = 3


class Calls(Struct, frozen=True, gc=False):
    """The kernels that one test called."""

    kernels: frozenset[str]
    sighting: SightingKind
    time: int
    """The start of the run that saw them, in seconds since the epoch."""


class Setup(Struct, frozen=True):
    """What decides which tests a file has and which of them run, apart from its sources."""

    flags: str
    variables: dict[str, str]
    devices: int

    @classmethod
    def of(cls, info: RunInfo) -> "Setup":
        variables = {}
        for name, value in info.environment.items():
            is_the_suites_own = not RECORDED.match(name)
            if is_the_suites_own or name in REMOVED or name.startswith("PYTORCH_TEST"):
                variables[name] = value
        return cls(info.flags, variables, int(info.facts.devices or 0))

    def differences_from(self, recorded: "Setup") -> Iterator[str]:
        """Why a record does not hold for this set-up. With fewer devices, no further test runs."""
        if self.flags != recorded.flags:
            yield "the suite has other flags"
        if self.devices > recorded.devices:
            yield f"the tests see {self.devices} devices, and saw {recorded.devices}"
        yield from environment.differences(recorded.variables, self.variables, with_paths=False)


class FileFacts(Struct, frozen=True):
    """All that a record holds of a file, apart from its tests."""

    time: int
    """The start of the latest run that recorded the file, in seconds since the epoch."""
    build: str
    setup: Setup
    sources: dict[str, int]
    """A checksum for each source file that its processes loaded."""
    listings: dict[str, str]
    """For each variant: a digest of the tests and their parameters."""
    shared: frozenset[str]
    """The kernels that it called outside its tests, as at import. Any test may depend on those."""
    is_whole: bool
    """Whether it ended cleanly, and all that it did outside its tests was observed."""


class FileCalls(Struct, frozen=True):
    facts: FileFacts
    tests: dict[ResultKey, Calls]
    """Every test that the file has, whether it ran or not."""
