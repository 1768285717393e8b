"""Watching one launch from outside: timeouts, stacks, device health, and a certain end."""

import contextlib
import time
from collections.abc import Callable

import psutil

from runner.drivers.launch import Launch, Timeout
from runner.execution.health import HealthCheck
from runner.execution.job import Timeouts
from runner.store.journal import Journal
from runner.support import processes, system
from runner.support.processes import Child, Command
from runner.support.stop import Stop

_POLL_SECONDS = 0.1
# A `--subprocess` parent interrupts a test after 15 minutes, and tries it again. We must be first.
_UNDER_A_PARENT = 14 * 60
_MOST_STACKS = 9
_SECONDS_FOR_A_STACK = 3


class Supervisor:
    def __init__(
        self,
        launch: Launch,
        limits: Timeouts,
        stop: Stop,
        health: HealthCheck | None,
        observe: Callable[[Launch], None],
    ) -> None:
        self._launch, self._watch, self._output = launch, launch.watch, launch.output
        self._limits, self._stop, self._health, self._observe = limits, stop, health, observe
        self._last_progress = time.monotonic()
        self._ran_without_pool = False
        self._steps_seen: dict[Journal, int] = {}

    def run(self, command: Command) -> None:
        """Return when the launch is over and none of its processes is left."""
        self._watch.trusted_until = 0.0 if self._health else None
        self._launch.save()
        try:
            with self._output.path.open("ab") as log, Child(command, log) as child:
                self._watch.status = self._follow(child)
            self._catch_up()
            if self._health:
                self._last_health_check(self._health)
        finally:
            if self._health:
                self._health.cancel()
        self._watch.was_stopped = bool(self._stop.reason)
        self._launch.save()

    def _follow(self, child: Child) -> int | None:
        while True:
            status = child.wait(_POLL_SECONDS)
            self._catch_up()
            if self._stop.reason or (self._health and self._health.failure):
                return None
            if status is not None:
                return status
            if self._is_only_tidying_up(child):
                return 0
            if time.monotonic() - self._last_progress > (limit := self._limit()):
                if not self._end_hung_file(child, limit):
                    return 1
                self._last_progress = time.monotonic()

    def _catch_up(self) -> None:
        before = self._output.current
        if self._launch.advance():
            self._last_progress = time.monotonic()
        now, times = time.time(), self._watch.times
        for file in self._output.sections:
            if file not in times or file in (before, self._output.current):
                times[file] = (times.get(file, (now,))[0], now)
        has_news = before != self._output.current
        if self._health:
            if self._has_new_failure() or (has_news and before):
                self._health.request()
            self._health.poll()
            has_news |= self._watch.trusted_until != self._health.trusted_until
            self._watch.trusted_until = self._health.trusted_until
        if has_news:
            self._launch.save()
        self._observe(self._launch)

    def _has_new_failure(self) -> bool:
        found = False
        for journal in self._launch.journals:
            new = journal.steps[self._steps_seen.get(journal, 0) :]
            self._steps_seen[journal] = len(journal.steps)
            found |= any(step.finish.offset for step in new)
        return found

    def _last_health_check(self, health: HealthCheck) -> None:
        """A check beside the tests may fail because of them, so only this one condemns a device."""
        failed_beside_tests = bool(health.failure)
        health.check_now(self._stop)
        self._watch.device_lost = bool(health.failure)
        self._watch.check_failed = failed_beside_tests or self._watch.device_lost
        if not failed_beside_tests:  # or the device was away, and the skips since mean nothing
            self._watch.trusted_until = health.trusted_until

    def _journal(self) -> Journal | None:
        journals = self._launch.journals_of(self._output.current)
        return journals[-1] if journals else None

    def _limit(self) -> float:
        journal = self._journal()
        if journal and journal.running:
            has_parent = any(j.is_parent for j in self._launch.journals_of(self._output.current))
            return min(self._limits.test, _UNDER_A_PARENT) if has_parent else self._limits.test
        if journal and journal.opened and journal.has_run_its_tests:
            return (
                self._limits.exit if psutil.pid_exists(journal.opened.pid) else self._limits.start
            )
        return self._limits.start

    def _is_only_tidying_up(self, child: Child) -> bool:
        """After its last file run_test.py starts a pool of workers that import torch for nothing.

        That costs more than a small file does, and every result is in by then (2.8). But 2.5 starts
        the pool first, so it counts only if the last file was seen running without it.
        """
        file = self._output.current
        if self._output.done or not (file and self._output.is_on_last_file):
            return self._output.done
        journal = self._journal()
        is_testing = journal is not None and journal.running is not None
        if not self._output.sections[file].executed or (is_testing and self._ran_without_pool):
            return False
        tree = child.tree()
        try:
            commands = [process.cmdline() for process in tree[1:] if process.ppid() == tree[0].pid]
        except psutil.Error:
            return False
        has_pool = any("--multiprocessing-fork" in command for command in commands)
        has_file = any(file in command for command in commands)
        self._ran_without_pool |= has_file and not has_pool
        return self._ran_without_pool and has_pool and not has_file

    def _end_hung_file(self, child: Child, limit: float) -> bool:
        """End the current file's processes. False if run_test.py itself hangs, and must go."""
        file, journal = self._output.current, self._journal()
        if not (tree := child.tree()):
            return True  # it has just ended by itself
        runner, *others = tree
        is_runner_hung = not file or not others or file in self._watch.timeouts
        is_runner_hung |= bool(file and not self._output.sections[file].executed)
        for process in (runner, *others):  # or a parent would start the next process meanwhile
            with contextlib.suppress(psutil.Error):
                process.suspend()
        start = self._output.path.stat().st_size
        suspect = journal.opened.pid if journal and journal.opened else None
        others.sort(key=lambda process: process.pid != suspect)
        for process in [*others, *([runner] if is_runner_hung else [])][:_MOST_STACKS]:
            _collect_stack(process)
        if file:
            test = journal.running.test if journal and journal.running else None
            stacks = (start, self._output.path.stat().st_size)
            self._watch.timeouts.setdefault(file, Timeout(test, limit, stacks))
            self._launch.save()
        processes.kill(process for process in child.tree() if process != runner)
        with contextlib.suppress(psutil.Error):
            runner.resume()
        return not is_runner_hung


def _collect_stack(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        if "python" in process.exe().lower():
            system.abort_with_stack(process)
            process.resume()
            give_up = time.monotonic() + _SECONDS_FOR_A_STACK
            while processes.is_running(process) and time.monotonic() < give_up:
                time.sleep(0.02)
