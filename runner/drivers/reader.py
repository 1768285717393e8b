"""What became of one file in one launch: an attempt for each test, and every exit explained."""

import contextlib
import itertools
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from runner.drivers.exits import ExitReader
from runner.drivers.launch import Launch, Timeout
from runner.model.records import FAILURES, NOT_RUN, Attempt, Outcome, worst
from runner.store.journal import Journal
from runner.store.junit import BrokenReport, read_junit
from runner.store.outcomes import attempt_from


class ResultKey(NamedTuple):
    id: str
    variant: str


@dataclass
class FileRun:
    tests: dict[ResultKey, list[Attempt]] = field(default_factory=dict)
    """Every test that was collected, whether it ran or not."""
    own: Attempt | None = None
    """The file's own result. None if the visit tells nothing about it."""
    culprits: set[ResultKey] = field(default_factory=set)
    """The tests that had run in a process that then failed outside them."""
    leaders: set[ResultKey] = field(default_factory=set)
    """The tests that began a streak of failures, and so may have caused the rest of it."""
    journals: list[Journal] = field(default_factory=list)
    over: bool = False
    """False if torchgate was stopped in the middle of the file."""
    is_vouched_for: bool = True
    """False if no health check passed after it. A file collects less without its device."""
    note: str = ""


def read_visit(launch: Launch, file: str) -> FileRun:
    return _Reader(launch, file).read()


class _Reader:
    def __init__(self, launch: Launch, file: str) -> None:
        self._launch, self._file = launch, file
        self._section = launch.output.sections[file]
        self._endings = ExitReader(launch, file)
        self._timeout = launch.watch.timeouts.get(file)
        self._last_seen = launch.watch.times.get(file, (0, math.inf))[1]
        self._visit = FileRun(
            journals=[journal for journal in launch.journals_of(file) if not journal.is_idle],
            over=self._section.end is not None,
            is_vouched_for=self._is_vouched_for(self._last_seen),
        )
        self._retried: set[ResultKey] = set()
        self._faults: list[Attempt] = []

    def read(self) -> FileRun:
        visit, endings = self._visit, self._endings
        starts = [journal.opened.offset for journal in visit.journals if journal.opened]
        spans = itertools.pairwise([*starts, endings.end])
        crashes = [
            self._read_process(j, *span) for j, span in zip(visit.journals, spans, strict=True)
        ]
        last_has_crashed = any(crashes[-1:])
        if self._timeout:
            self._read_timeout(self._timeout)
        elif visit.over and not last_has_crashed and not endings.file_has_failed:
            visit.own = self._clean_end()
        elif visit.over and not last_has_crashed and not self._section.lost_a_test:
            start = max(starts, default=self._section.start)
            self._blame(endings.failure_outside_pytest(start), self._all_that_ran())
        if self._faults:
            visit.own = worst(*self._faults)
        if visit.own and not self._is_trusted(visit.own, self._last_seen):
            visit.own = None
        return visit

    def _clean_end(self) -> Attempt | None:
        if self._section.reached_pytest and not self._visit.journals:
            return None  # pytest ran and its journal is lost, so nothing is known
        is_empty = self._section.executed and not self._visit.tests
        return Attempt(Outcome.EMPTY if is_empty else Outcome.PASSED)

    def _read_process(self, journal: Journal, start: int, end: int) -> bool:
        """Take in one process's tests, and say whether it crashed."""
        for test in journal.collected.tests if journal.collected else ():
            self._visit.tests.setdefault(ResultKey(test, journal.variant), [])
        ran = self._read_steps(journal)
        error = journal.errors and attempt_from(journal.errors, 0, self._launch.pointer(start))
        if error:
            self._blame(error, ran)
        we_ended_it = journal is self._visit.journals[-1] and (
            self._timeout or not self._visit.over
        )
        if we_ended_it or not (crash := self._endings.crash(journal, start, end)):
            return False
        if journal.running:
            self._add_unfinished(ResultKey(journal.running.test, journal.variant), crash)
        elif not error:
            self._blame(crash, ran)
        self._retried.update(self._visit.tests)
        return True

    def _read_timeout(self, timeout: Timeout) -> None:
        visit, hang = self._visit, self._endings.hang(timeout)
        last = visit.journals[-1] if visit.journals else None
        if timeout.test is not None:
            # If the test finished just as its time ran out, the next one is not to blame.
            if last and last.running and last.running.test == timeout.test:
                self._add_unfinished(ResultKey(timeout.test, last.variant), hang)
        elif last and last.has_run_its_tests:
            visit.note = f"{self._file} hung after its last test and was ended; see {hang.log}"
            if not visit.tests and not last.variant:
                visit.own = Attempt(Outcome.EMPTY)
        else:
            self._blame(hang, self._all_that_ran())

    def _read_steps(self, journal: Journal) -> list[ResultKey]:
        """JUnit gives the results where it is whole. The journal fills in, and can only worsen."""
        from_junit = self._junit(journal)
        ran, in_streak = [], False
        for step in journal.steps:
            key = ResultKey(step.start.test, journal.variant)
            log = self._launch.pointer(step.finish.offset) if step.finish.offset else ""
            seconds = round(step.finish.time - step.start.time, 3)
            if (attempt := attempt_from(step.finish.parts, seconds, log)) is None:
                continue
            # JUnit calls a test skipped if only one of its subtests is.
            stated = [a for a in from_junit.get(step.finish.raw, ()) if a.outcome not in NOT_RUN]
            attempt = msgspec.structs.replace(worst(*stated, attempt), seconds=seconds, log=log)
            self._add(key, attempt, step.finish.time)
            ran.append(key)
            if attempt.outcome in FAILURES and not in_streak:
                self._visit.leaders.add(key)
            if attempt.outcome is not Outcome.SKIPPED:
                in_streak = attempt.outcome in FAILURES
        return ran

    def _junit(self, journal: Journal) -> dict[str, list[Attempt]]:
        if journal.ended and journal.steps and journal.collected and journal.collected.xml:
            path = self._launch.folder.joinpath("xml", *Path(journal.collected.xml).parts[-2:])
            with contextlib.suppress(BrokenReport):
                attempts = read_junit(path, self._file).attempts
                # Tests whose names differ only in an address share a case, but not a result.
                unique = len({step.finish.raw for step in journal.steps}) == len(journal.steps)
                return attempts if unique else {}
        return {}

    def _add(self, key: ResultKey, attempt: Attempt, time: float) -> None:
        attempts = self._visit.tests.setdefault(key, [])
        if not self._is_trusted(attempt, time):
            return
        if attempts and key not in self._retried:
            attempts[-1] = worst(attempts[-1], attempt)  # one of several ranks under mpiexec
        else:
            attempts.append(attempt)
        self._retried.discard(key)

    def _add_unfinished(self, key: ResultKey, attempt: Attempt) -> None:
        self._add(key, attempt, self._last_seen)
        self._visit.leaders.add(key)

    def _blame(self, fault: Attempt, culprits: list[ResultKey]) -> None:
        self._faults.append(fault)
        self._visit.culprits.update(culprits)

    def _all_that_ran(self) -> list[ResultKey]:
        return [key for key, tried in self._visit.tests.items() if tried]

    def _is_vouched_for(self, time: float) -> bool:
        trusted_until = self._launch.watch.trusted_until
        return trusted_until is None or time <= trusted_until

    def _is_trusted(self, attempt: Attempt, time: float) -> bool:
        """A skip counts only after a health check. On a dead device, only a pass counts."""
        if self._is_vouched_for(time):
            return True
        if self._launch.watch.device_lost:
            return attempt.outcome is Outcome.PASSED
        return attempt.outcome not in NOT_RUN
