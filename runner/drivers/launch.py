"""A launch is one command that runs a batch of test files. These are its files in the run folder:

logs/007.log                the command and all that it printed
logs/007/orders.json        the plugin's configuration
logs/007/watch.json         what the supervisor saw and did
logs/007/<time>-<pid>.jsonl the journal of each test process
logs/007/shortcuts.txt      when the test processes began to take a shortcut
logs/007/result.msgpack     what was read from these files, if secrets were then masked in them
logs/007/xml/               pytest's own JUnit

They are written in a private folder first, and copied here without their secrets.
"""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import msgspec

from runner.model.codec import ENCODER
from runner.model.records import NOT_RUN, Attempt, Outcome
from runner.plugin import shortcuts
from runner.store.folder import LOGS
from runner.support.files import write_atomically


class Room(IntEnum):
    """How much a launch has to itself. On a CPU, the machine is the device."""

    SHARED = 0
    """Other workers use the same device, or the launch may use only a part of its memory."""
    DEVICE = 1
    """Other workers run only on other devices."""
    MACHINE = 2
    """No other worker runs at all. Distributed tests then see every device."""


@dataclass(frozen=True)
class Hang:
    """The supervisor has ended a file's processes, because they made no progress."""

    test: str | None
    """The test that was running, if one was."""
    seconds: float
    stacks: tuple[int, int]
    """The offsets between which the log has the stacks of those processes."""


@dataclass(frozen=True)
class Supervision:
    """What only the supervisor knows about a launch."""

    files: list[str]
    worker: int
    times: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """When each file was first and last seen running."""
    timeouts: Mapping[str, Hang] = field(default_factory=dict)
    status: int | None = None
    """The command's exit status. None if torchgate ended it first."""
    trusted_until: float | None = None
    """When the last health check that passed was started. None if there is no such check."""
    check_failed: bool = False
    """Whether any health check failed, beside the tests or after them."""
    device_lost: bool = False
    """Whether the health check after the tests failed, which means that the device is dead."""
    was_stopped: bool = False
    """Whether the run was stopped, by a signal, the deadline or `--maxfail`."""
    warm: bool = False
    room: Room = Room.MACHINE
    """The least room that the launch had at any time."""

    def was_healthy_at(self, time: float) -> bool:
        """Whether the device has passed a health check since `time`, or needs no check."""
        return self.trusted_until is None or time <= self.trusted_until

    def trusts(self, attempt: Attempt, time: float) -> bool:
        """Whether an attempt counts, although the device may have been away at `time`.

        Tests skip themselves when they find no device, so a skip counts only once a later health
        check has passed. If the device turned out to be dead, failures do not count either.
        """
        if self.was_healthy_at(time):
            return True
        if self.device_lost:
            return attempt.outcome is Outcome.PASSED
        return attempt.outcome not in NOT_RUN


@dataclass(frozen=True, order=True)
class Launch:
    run_folder: Path
    number: int
    private: Path | None = None
    """The folder that has the unmasked files, for as long as they exist."""

    @classmethod
    def all_in(cls, run_folder: Path) -> list["Launch"]:
        names = {path.stem for path in (run_folder / LOGS).glob("[0-9][0-9][0-9]*")}
        return sorted(cls(run_folder, int(name)) for name in names if name.isdigit())

    @property
    def public(self) -> "Launch":
        """The same launch, with its files in the run folder."""
        return Launch(self.run_folder, self.number)

    @property
    def folder(self) -> Path:
        return (self.private or self.run_folder) / LOGS / f"{self.number:03}"

    @property
    def log(self) -> Path:
        return self.folder.with_suffix(".log")

    @property
    def plugin_config(self) -> Path:
        return self.folder / "orders.json"

    @property
    def xml(self) -> Path:
        return self.folder / "xml"

    @property
    def saved_result(self) -> Path:
        return self.folder / "result.msgpack"

    @property
    def shortcut_notes(self) -> Path:
        return self.folder / shortcuts.NOTES

    @property
    def watch(self) -> Path:
        return self.folder / "watch.json"

    @property
    def outputs(self) -> list[Path]:
        """The files that may hold a secret. The log, which says how processes ended, is last."""
        paths = [self.plugin_config, self.shortcut_notes]
        paths += [*self.folder.glob("*.jsonl"), *self.xml.rglob("*.xml")]
        return [path for path in (*paths, self.log) if path.is_file()]

    def save(self, supervision: Supervision) -> None:
        write_atomically(self.watch, ENCODER.encode(supervision))

    def load(self) -> Supervision | None:
        """None if torchgate was killed before the command started."""
        if not self.watch.exists():
            return None
        return msgspec.json.decode(self.watch.read_bytes(), type=Supervision)

    def delete(self) -> None:
        """The supervisor's record goes first, so that the rest counts as a launch that never
        started."""
        self.watch.unlink(missing_ok=True)
        self.log.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
