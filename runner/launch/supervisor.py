"""Watching one launch from outside: timeouts, stacks, device health, and a certain end."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from runner.drivers.launch import Hang, Supervision
from runner.drivers.transcript import Transcript
from runner.launch.health import HealthCheck
from runner.launch.idle_pool import IdlePool
from runner.launch.leftovers import Leftovers
from runner.launch.stacks import print_stacks
from runner.launch.timeouts import Timeouts
from runner.scheduling.batch import Batch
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
        self._batch = batch
        self._transcript = transcript
        self._log = transcript.log
        self._record = supervision
        self._timeouts = timeouts
        self._stop = stop
        self._health = health
        self._leftovers = Leftovers(transcript, scratch)
        self._idle_pool = IdlePool(transcript.log)
        self._last_progress = time.monotonic()
        self._failures_seen = 0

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
            self._leftovers.remove(child)
            if self._log.is_done or self._idle_pool.has_started(child):
                return 0
            limit = self._limit()
            if time.monotonic() - self._last_progress > limit and (tree := child.tree()):
                self._record_hang(tree, limit)
                # run_test.py cannot go on, because the hang's end has killed its pool too (2.5).
                return 1

    def _catch_up(self) -> None:
        """Read what the launch has written since the last look, and update the record."""
        previous_file = self._log.current
        if self._transcript.advance():
            self._last_progress = time.monotonic()
        self._note_times(previous_file)
        has_moved_on = previous_file != self._log.current

        trusted_until = None
        if self._health:
            self._check_health(self._health, has_left_a_file=has_moved_on and bool(previous_file))
            trusted_until = self._health.trusted_until

        room = self._batch.room
        if has_moved_on or trusted_until != self._record.trusted_until or room != self._record.room:
            self._update(trusted_until=trusted_until, room=room)

    def _note_times(self, previous_file: str | None) -> None:
        """Note when each file was first and last seen running. That alone is not worth a write."""
        now, times = time.time(), dict(self._record.times)
        for file in self._log.sections:
            if file not in times:
                times[file] = (now, now)
            elif file in (previous_file, self._log.current):
                first_seen, _ = times[file]
                times[file] = (first_seen, now)
        self._record = dataclasses.replace(self._record, times=times)

    def _check_health(self, health: HealthCheck, *, has_left_a_file: bool) -> None:
        """The device is checked after each file and after each failure."""
        failures = sum(journal.failures for journal in self._transcript.journals.values())
        if failures > self._failures_seen or has_left_a_file:
            health.request()
        self._failures_seen = failures
        health.poll()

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
        if journal is None or journal.opened is None:
            return timeouts.start
        pid = journal.opened.pid
        # run_test.py can be slow to say that a process has crashed, and that is no hang.
        if journal.running and psutil.pid_exists(pid):
            has_parent = self._transcript.runs_one_test_per_process(self._log.current)
            return min(timeouts.test, _UNDER_A_PARENT) if has_parent else timeouts.test
        # Finding out whether a process is idle takes a moment, so it is asked only when it matters.
        is_late = time.monotonic() - self._last_progress > timeouts.exit
        if journal.has_run_its_tests and is_late and native.is_idle(pid):
            return timeouts.exit
        return timeouts.start

    def _record_hang(self, tree: list[psutil.Process], limit: float) -> None:
        """Stop all processes, and get the stacks that may explain the hang."""
        file, journal = self._log.current, self._transcript.journal
        command, *others = tree
        has_own_process = file is not None and self._log.sections[file].executed
        is_only_waiting = has_own_process and others and not self._log.is_one_process
        for process in tree:  # Otherwise a parent would start its next process meanwhile.
            with contextlib.suppress(*processes.ERRORS):
                process.suspend()
        start = self._log.path.stat().st_size
        suspect = journal.opened.pid if journal and journal.opened else None
        print_stacks(others if is_only_waiting else [*others, command], suspect, self._log.path)
        if file:
            test = journal.running.test if journal and journal.running else None
            hang = Hang(test, limit, (start, self._log.path.stat().st_size))
            self._update(timeouts={file: hang})
