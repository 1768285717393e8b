"""Watching one launch from outside: timeouts, stacks, device health, and a certain end."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from runner.attempts.job import Timeouts
from runner.drivers.launch import Hang, Supervision
from runner.drivers.transcript import Transcript
from runner.launch.health import HealthCheck
from runner.launch.idle_pool import IdlePool
from runner.launch.stacks import print_stacks
from runner.plugin import warm
from runner.plugin.scratch import delete_folders
from runner.scheduling.batch import Batch
from runner.store.journal import Journal
from runner.support import processes
from runner.support.processes import Child, Command
from runner.support.stop import Stop
from runner.support.system import native

# A `--subprocess` parent interrupts a test after 15 minutes, and tries it again. The supervisor
# must step in before that.
_UNDER_A_PARENT = 14 * 60
_SECONDS_BETWEEN_CHECKS = 30


class Supervisor:
    def __init__(
        self,
        batch: Batch,
        transcript: Transcript,
        supervision: Supervision,
        timeouts: Timeouts,
        stop: Stop,
        health: HealthCheck | None,
        scratch: Path,
    ) -> None:
        """`scratch` is the launch's scratch folder."""
        self._transcript, self._log, self._record = transcript, transcript.log, supervision
        self._timeouts, self._stop, self._health = timeouts, stop, health
        self._batch, self._last_progress = batch, time.monotonic()
        self._scratch, self._failures_seen = scratch, 0
        self._cleaned_up: set[Journal | str] = set()
        """The test processes and files whose leftovers have been removed."""
        self._idle_pool = IdlePool(self._log)

    def run(self, command: Command, observe: Callable[[Supervision], None]) -> Supervision:
        """Return when the launch is over and none of its processes is left."""
        self._update(trusted_until=0.0 if self._health else None)
        try:
            with self._log.path.open("ab") as log, Child(command, log) as child:
                status = self._follow(child, observe)
            self._catch_up()
            self._update(status=status)
            if self._health:
                self._last_health_check(self._health)
        finally:
            if self._health:
                self._health.cancel()
        self._update(was_stopped=bool(self._stop.reason))
        return self._record

    def _update(self, **changes: Any) -> None:
        """Each change goes to disk at once, for `--resume` after a kill."""
        self._record = dataclasses.replace(self._record, **changes)
        self._transcript.launch.save(self._record)

    def _follow(self, child: Child, observe: Callable[[Supervision], None]) -> int | None:
        """Watch the command. Returns its exit status, or None if it is to be cut short."""
        while True:
            status = child.wait(self._timeouts.poll)
            self._catch_up()
            observe(self._record)
            if self._stop.reason or (self._health and self._health.failure):
                return None
            if status is not None:
                return status
            if self._batch.came_too_late:
                return None
            self._clean_up(child)
            if self._log.is_done or self._idle_pool.has_started(child):
                return 0
            limit = self._limit()
            if time.monotonic() - self._last_progress > limit and (tree := child.tree()):
                self._record_hang(tree, limit)
                # run_test.py cannot go on, because the hang's end has killed its pool too (2.5).
                return 1

    def _catch_up(self) -> None:
        """Read what the launch has written since the last look, and update the record."""
        before = self._log.current
        if self._transcript.advance():
            self._last_progress = time.monotonic()
        self._note_times(before)
        has_moved_on = before != self._log.current
        if self._health:
            self._check_health(self._health, has_left_a_file=has_moved_on and bool(before))
        trusted_until = self._health.trusted_until if self._health else None
        news = trusted_until, self._batch.room
        if has_moved_on or news != (self._record.trusted_until, self._record.room):
            self._update(trusted_until=trusted_until, room=self._batch.room)

    def _note_times(self, previous_file: str | None) -> None:
        """Note when each file was first and last seen running."""
        now, times = time.time(), dict(self._record.times)
        for file in self._log.sections:
            if file not in times or file in (previous_file, self._log.current):
                times[file] = (times.get(file, (now,))[0], now)
        self._record = dataclasses.replace(self._record, times=times)

    def _check_health(self, health: HealthCheck, *, has_left_a_file: bool) -> None:
        """The device is checked after each file and after each failure."""
        failures = sum(journal.failures for journal in self._transcript.journals.values())
        if failures > self._failures_seen or has_left_a_file:
            health.request()
        self._failures_seen = failures
        health.poll()

    def _clean_up(self, child: Child) -> None:
        """End what a file or a test process has left running, and delete its temporary files."""
        gone: set[Journal | str] = set()
        gone.update(file for file, section in self._log.sections.items() if section.end)
        newest = None
        for journal in self._transcript.journals.values():
            if journal.opened and journal not in self._cleaned_up:
                if psutil.pid_exists(journal.opened.pid):
                    newest = journal.opened.pid
                else:
                    gone.add(journal)
                    delete_folders(self._scratch, journal.opened.pid)
        if not gone <= self._cleaned_up:
            self._cleaned_up |= gone
            child.end_orphans(older_than=newest, spared_name=warm.SERVER_NAME)

    def _last_health_check(self, health: HealthCheck) -> None:
        """Check the device after the tests.

        A check beside the tests may fail because of the tests, so only this one retires a device.
        """
        failed_beside_tests = bool(health.failure)
        self._check_until_certain(health)
        is_lost = bool(health.failure)
        self._update(device_lost=is_lost, check_failed=failed_beside_tests or is_lost)
        # If an earlier check failed, the device may have been away for a while, and the skips of
        # that time stay untrusted.
        if not failed_beside_tests:
            self._update(trusted_until=health.trusted_until)

    def _check_until_certain(self, health: HealthCheck) -> None:
        """Other workers may be using up the device. So a check that fails is repeated until it
        passes, or until they have all left the device."""
        while True:
            is_certain = self._batch.has_idle_devices
            health.check_now(self._stop)
            if is_certain or not health.failure:
                return
            self._batch.waits_for_device = True
            try_again = time.monotonic() + _SECONDS_BETWEEN_CHECKS
            while not (self._batch.has_idle_devices or self._stop.reason):
                if time.monotonic() > try_again:
                    break
                time.sleep(self._timeouts.poll)

    def _limit(self) -> float:
        """How many seconds the launch may go without progress, given what it is doing now."""
        journal, timeouts = self._transcript.journal, self._timeouts
        # run_test.py can be slow to say that a process has crashed, and that is no hang.
        if journal and journal.running and journal.opened and psutil.pid_exists(journal.opened.pid):
            has_parent = self._transcript.runs_one_test_per_process(self._log.current)
            return min(timeouts.test, _UNDER_A_PARENT) if has_parent else timeouts.test
        if journal and journal.opened and journal.has_run_its_tests:
            pid, is_due = journal.opened.pid, time.monotonic() - self._last_progress > timeouts.exit
            if is_due and native.is_idle(pid):
                return timeouts.exit
        return timeouts.start

    def _record_hang(self, tree: list[psutil.Process], limit: float) -> None:
        """Stop all processes, and get the stacks that may explain the hang."""
        file, journal = self._log.current, self._transcript.journal
        runner, *others = tree
        is_runner_hung = self._log.is_one_process or not file or not others
        is_runner_hung |= bool(file and not self._log.sections[file].executed)
        for process in tree:  # Otherwise a parent would start its next process meanwhile.
            with contextlib.suppress(*processes.ERRORS):
                process.suspend()
        start = self._log.path.stat().st_size
        suspect = journal.opened.pid if journal and journal.opened else None
        print_stacks([*others, runner] if is_runner_hung else others, suspect, self._log.path)
        if file:
            test = journal.running.test if journal and journal.running else None
            hang = Hang(test, limit, (start, self._log.path.stat().st_size))
            self._update(timeouts={file: hang})
