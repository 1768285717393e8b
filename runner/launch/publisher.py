"""Copying a launch's files from its private folder to the run folder, without their secrets.

A secret can equal any word, even one that the log's reader looks for. So no result is ever read
from a masked file. Before the first mask is written, the result so far is saved beside the copies,
and `--resume` takes that result instead.
"""

import functools
import time
from collections.abc import Callable
from pathlib import Path

from runner.drivers.driver import Driver
from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Launch, Supervision
from runner.drivers.reader import read_launch
from runner.drivers.transcript import Transcript
from runner.launch.saved_result import load_result, masked_result, save_result
from runner.secrets.files import MaskedCopy
from runner.secrets.text import Secrets
from runner.support.files import write_atomically

# The share of one core that all workers together may spend on keeping saved results up to date.
_TIME_FOR_SAVING = 0.02
_END_OF_XML = b"</testsuites>"


class Publisher:
    """Publishes one launch. If that has no private folder, its files are masked in place."""

    def __init__(self, driver: Driver, launch: Launch, secrets: Secrets, workers: int = 1) -> None:
        self._launch, self._secrets, self._workers = launch, secrets, workers
        self._copies: dict[Path, MaskedCopy] = {}
        self._read: Callable[[], LaunchResult | None]
        self._read = functools.partial(_read_stored, driver, launch, secrets)
        """Reads the result as far as the files are being copied."""
        self._is_masked = False
        """Whether any copy has a mask."""
        self._is_behind = False
        """Whether the saved result is older than the copies."""
        self._next_save = 0.0
        self._watch = b""
        """The supervisor's record, as it was last copied."""
        self._ended_journals = 0

    def update(self, transcript: Transcript, supervision: Supervision) -> None:
        """Copy as much as `transcript` has read.

        Whatever says that a process has ended is copied after what that process wrote. So the
        copies tell no lie, at whichever moment torchgate is killed.
        """
        self._read = functools.partial(_read_live, transcript, supervision, self._secrets)
        if not self._copies:
            self._copy_of(self._launch.plugin_config).finish()
        if (notes := self._launch.shortcut_notes).exists():
            self._copy_of(notes).advance(notes.stat().st_size)
        for journal in transcript.journals.values():
            self._is_behind |= self._copy_of(journal.path).advance(journal.size)
        self._copy_new_reports(transcript)
        self._is_behind |= self._copy_of(self._launch.log).advance(transcript.log.size)
        self._copy_watch()
        if self._is_masked and self._is_behind and time.monotonic() >= self._next_save:
            self._save()

    def finish(self) -> LaunchResult | None:
        """Copy the rest. Returns what became of the files, or None if the launch never started.

        If there were updates, the last one must have seen the launch's end.
        """
        self._read = functools.cache(self._read)
        if self._is_masked:
            self._save()
        for path in self._launch.outputs:
            if path.suffix == ".xml":  # PyTorch rewrites a report after pytest has written it.
                self._copies.pop(path, None)
            self._copy_of(path).finish()
        self._copy_watch()
        self._copies.clear()  # They refer to this object, and would keep the transcript alive.
        return self._read()

    def _copy_of(self, path: Path) -> MaskedCopy:
        if path not in self._copies:
            target = self._launch.public.log.parent / path.relative_to(self._launch.log.parent)
            self._copies[path] = MaskedCopy(path, target, self._secrets, self._before_masking)
        return self._copies[path]

    def _copy_new_reports(self, transcript: Transcript) -> None:
        """pytest writes its JUnit just before its journal ends."""
        ended = sum(journal.ended for journal in transcript.journals.values())
        if ended == self._ended_journals:
            return
        self._ended_journals = ended
        for path in self._launch.xml.rglob("*.xml"):
            if path not in self._copies and _is_whole(path):
                self._copy_of(path).finish()

    def _copy_watch(self) -> None:
        """It holds only numbers, and ids that the test processes have masked."""
        if self._launch.private and self._launch.watch.exists():
            watch = self._launch.watch.read_bytes()
            if watch != self._watch:
                write_atomically(self._launch.public.watch, watch)
                self._watch, self._is_behind = watch, True

    def _before_masking(self) -> None:
        if not self._is_masked:
            self._save()
            self._is_masked = True

    def _save(self) -> None:
        started = time.thread_time()
        if result := self._read():
            save_result(self._launch.public, result)
        cost = time.thread_time() - started
        self._next_save = time.monotonic() + cost * self._workers / _TIME_FOR_SAVING
        self._is_behind = False


def _read_live(transcript: Transcript, supervision: Supervision, secrets: Secrets) -> LaunchResult:
    return masked_result(read_launch(transcript, supervision), secrets)


def _read_stored(driver: Driver, launch: Launch, secrets: Secrets) -> LaunchResult | None:
    result = load_result(launch)
    if result is None and (supervision := launch.load()):
        result = driver.read(launch, supervision)
    return result and masked_result(result, secrets)


def _is_whole(report: Path) -> bool:
    with report.open("rb") as stream:
        stream.seek(max(report.stat().st_size - 2 * len(_END_OF_XML), 0))
        return _END_OF_XML in stream.read()
