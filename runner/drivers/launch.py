"""One call of `run_test.py`, as its files under `logs/` tell it: live, or after a restart.

logs/007.log                the command and all that it printed
logs/007/orders.json        what the plugin was told
logs/007/watch.json         what the supervisor saw and did
logs/007/<time>-<pid>.jsonl the journal of each test process
logs/007/xml/               PyTorch's own JUnit
"""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from runner.drivers.log import Log
from runner.store.folder import LOGS
from runner.store.journal import Journal
from runner.support.errors import UserError
from runner.support.files import shown, write_atomically


@dataclass(frozen=True)
class Timeout:
    """The supervisor ended a file's processes."""

    test: str | None
    """The test that was running, if one was."""
    seconds: float
    stacks: tuple[int, int]
    """Where in the log their stacks are."""


@dataclass
class Supervision:
    files: list[str]
    worker: int
    times: dict[str, tuple[float, float]] = field(default_factory=dict)
    """When each file was first and last seen running."""
    timeouts: dict[str, Timeout] = field(default_factory=dict)
    status: int | None = None
    """How run_test.py ended. None if torchgate ended it first."""
    trusted_until: float | None = None
    """When the last health check that passed was started. None if there is no such check."""
    check_failed: bool = False
    """A health check failed, beside the tests or after them."""
    device_lost: bool = False
    """The check after them failed."""
    was_stopped: bool = False
    """By a signal or the deadline."""


class Launch:
    def __init__(self, run_folder: Path, number: int, watch: Supervision) -> None:
        self.folder = run_folder / LOGS / f"{number:03}"
        self.watch = watch
        self.output = Log(self.folder.with_suffix(".log"))
        self.journals: list[Journal] = []
        self._names: set[str] = set()

    @classmethod
    def stored(cls, run_folder: Path) -> list["Launch"]:
        """The launches that an earlier torchgate left in a folder, in order."""
        launches = []
        for path in (run_folder / LOGS).glob("[0-9]*/watch.json"):
            try:
                watch = msgspec.json.decode(path.read_bytes(), type=Supervision)
                launches.append(cls(run_folder, int(path.parent.name), watch))
                launches[-1].advance()
            except (OSError, ValueError, msgspec.DecodeError) as error:
                message = f"the logs in {shown(path.parent)} are damaged ({error}); run it anew"
                raise UserError(message) from None
        return sorted(launches, key=lambda launch: launch.number)

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def orders(self) -> Path:
        return self.folder / "orders.json"

    def save(self) -> None:
        write_atomically(self.folder / "watch.json", msgspec.json.encode(self.watch))

    def advance(self) -> bool:
        """Read what is new, and say whether the tests have moved on. Mere output does not count."""
        before = self.output.current
        self.output.advance()
        if self.watch.status is not None:
            self.output.close()
        for path in sorted(p for p in self.folder.iterdir() if p.name not in self._names):
            self._names.add(path.name)
            if path.suffix == ".jsonl":
                self.journals.append(Journal(path))
        news = [journal.advance() for journal in self.journals if not journal.ended]
        return any(news) or self.output.current != before

    def journals_of(self, file: str | None) -> list[Journal]:
        return [j for j in self.journals if j.opened and j.opened.file == file]

    def pointer(self, offset: int) -> str:
        return f"{LOGS}/{self.output.path.name}:{self.output.line_at(offset)}"
