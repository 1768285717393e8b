"""The folder outside `--out` in which a run's launches write, secrets and all.

It lies in the user's temporary folder, and only the user can read it. It outlasts the run only if
torchgate is killed. Then the next run into the same run folder finds it by its name.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.drivers.driver import Driver
from runner.drivers.launch import Launch
from runner.launch.publisher import Publisher
from runner.model.plan import digest
from runner.model.runs import RunInfo
from runner.plugin.scratch import delete_folders
from runner.secrets.text import Secrets
from runner.support import system
from runner.support.files import text_if_any

_SEAL = "seal"


@dataclass(frozen=True)
class PrivateFolder:
    run_folder: Path
    run: RunInfo

    @contextlib.contextmanager
    def create(self, secrets: Secrets) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix=self._prefix, ignore_cleanup_errors=True) as name:
            Path(name, _SEAL).write_text(self._seal(secrets), encoding="utf-8")
            yield Path(name)

    def recover(self, driver: Driver, secrets: Secrets) -> None:
        """After a kill: publish the last moments of each launch, and delete the folder.

        That takes the same secrets, since a token that has been replaced would not be masked.
        Without them, or on another machine, the tests of those last moments run again.
        """
        for folder in self._left_behind():
            if text_if_any(folder / _SEAL) == self._seal(secrets):
                self._publish(folder, driver, secrets)
        self.discard()

    def discard(self) -> None:
        """Delete all that a killed run has left, its tests' temporary files included."""
        for folder in self._left_behind():
            for scratch in folder.glob("[0-9]*"):
                delete_folders(scratch)
            (folder / _SEAL).unlink(missing_ok=True)  # Half a folder must never be published.
            shutil.rmtree(folder, ignore_errors=True)

    def _publish(self, folder: Path, driver: Driver, secrets: Secrets) -> None:
        for left in Launch.all_in(folder):
            if left.watch.exists():
                Publisher(driver, Launch(self.run_folder, left.number, folder), secrets).finish()

    @property
    def _prefix(self) -> str:
        return f"torchgate-{digest([self.run_folder.resolve().as_uri(), self.run.id])}-"

    def _seal(self, secrets: Secrets) -> str:
        """A command on another machine may have gone on since, which makes the folder stale."""
        return digest([self.run.id, self.run.command.started, ascii(secrets.spellings)])

    def _left_behind(self) -> list[Path]:
        return list(filter(system.is_own, Path(tempfile.gettempdir()).glob(f"{self._prefix}*")))
