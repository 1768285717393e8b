"""Turning one test file's part of the log, and its journals, into a `FileRun`.

A test file can run in several processes, as when PyTorch starts one for each distributed backend.
Each process writes a journal, which says what its tests did. The log says how each process ended.

Every abnormal end is blamed on something. If a test was running, that test has crashed or hung.
Otherwise the end becomes the file's own result.
"""

import itertools
import math
from collections.abc import Iterator

from msgspec.structs import replace

from runner.drivers.exits import ExitReader
from runner.drivers.file_run import Collected, FileRun, Reach
from runner.drivers.finished_tests import executions_in, with_journal
from runner.drivers.launch import Hang, Supervision
from runner.drivers.shortcuts import shortcuts_since
from runner.drivers.transcript import Transcript
from runner.model.ids import ResultKey
from runner.model.records import (
    ABNORMAL_ENDS,
    FAILURES,
    Attempt,
    Interference,
    Outcome,
    combined,
    set_aside,
    that_ran,
    with_shortcuts,
)
from runner.model.runs import Span
from runner.model.shortcuts import Shortcut
from runner.store.journal import CollectionEnded, Journal, TestStarted
from runner.store.outcomes import attempt_from


class FileReader:
    """Reads one file's processes in order. `FileRun` explains what is gathered on the way."""

    def __init__(self, transcript: Transcript, supervision: Supervision, file: str) -> None:
        self._transcript = transcript
        self._supervision = supervision
        self._file = file
        self._section = transcript.log.sections[file]
        self._exits = ExitReader(transcript, file, supervision.status)
        self._journals = [
            journal for journal in transcript.journals_of(file) if not journal.is_idle
        ]
        self._last_journal = self._journals[-1] if self._journals else None
        was_warm = [journal.opened.warm for journal in self._journals if journal.opened]
        self._shortcuts_since = shortcuts_since(transcript.launch, self._section)
        if supervision.warm and (any(was_warm) or not was_warm):
            self._shortcuts_since[Shortcut.WARM] = 0
        self._hang = supervision.timeouts.get(file)
        self._is_over = self._section.end is not None
        """False if torchgate was stopped or killed while the file was running."""
        self._last_seen = supervision.times.get(file, (0, math.inf))[1]

        self._tests: dict[ResultKey, list[Attempt]] = {}
        self._culprits: set[ResultKey] = set()
        self._leaders: set[ResultKey] = set()
        self._sequence: list[ResultKey] = []
        self._enders: set[ResultKey] = set()
        self._cases: dict[ResultKey, str] = {}
        self._notes: list[str] = []
        self._faults: list[Attempt] = []
        """The failures outside any test. Together they are the file's own result."""
        self._seen_before_a_crash: set[ResultKey] = set()
        """A `--subprocess` parent repeats a test that crashed. A further result of one of these
        tests is therefore a new attempt, and not another rank's part of the same attempt."""

    def read(self) -> FileRun:
        for journal in self._journals:
            if journal.collected and (why := journal.collected.needs_cold):
                note = f"{self._file} ran cold: {why}"
                return FileRun(self._file, Reach.NEEDS_COLD, notes=[note])
        own = self._own_result(self._read_processes())
        is_whole = self._is_over and self._supervision.was_healthy_at(self._last_seen)
        times = self._supervision.times.get(self._file)
        kernel_notes = []
        for journal in self._journals:
            kernel_notes += journal.kernel_notes
        return FileRun(
            self._file,
            Reach.FINISHED if is_whole else Reach.CUT_SHORT,
            tests=self._tests,
            own=own,
            culprits=self._culprits,
            leaders=self._leaders,
            collections=list(self._collections()),
            span=Span(self._supervision.worker, self._file, *times) if times else None,
            notes=self._notes,
            cases=self._cases,
            sequence=self._sequence,
            enders=self._enders,
            room=self._supervision.room,
            kernel_notes=kernel_notes,
        )

    def _read_processes(self) -> Attempt | None:
        """Take in every process. Returns the file's own result if the file came to a clean end.

        A process's stretch of the log runs from its own start to the start of the next one.
        """
        starts = [journal.opened.offset for journal in self._journals if journal.opened]
        last_start, last_end = max(starts, default=self._section.start), self._exits.end
        last = self._last_journal
        if last and last.variant and last.ended and self._section.last_command > last_start:
            # The next backend's process never got as far as a journal, as when its import fails.
            last_start = last_end = self._section.last_command
        stretches = itertools.pairwise([*starts, last_end])
        has_last_crashed = False
        for journal, (start, end) in zip(self._journals, stretches, strict=True):
            has_last_crashed = self._read_process(journal, start, end)
        if self._hang:
            return self._read_hang(self._hang)
        if self._is_over and not has_last_crashed:
            return self._read_end(last_start)
        return None

    def _own_result(self, clean_end: Attempt | None) -> Attempt | None:
        """How the file fared outside its tests, if that is known and can be trusted."""
        if self._faults:
            fault = self._with_shortcuts(combined(*self._faults), math.inf)
            return fault if self._supervision.trusts(fault, self._last_seen) else None
        # A clean end says that the file has no further tests. But a file that is imported while
        # its device is away defines fewer tests, and ends just as cleanly.
        if clean_end and self._supervision.was_healthy_at(self._last_seen):
            return self._with_shortcuts(clean_end, math.inf)
        return None

    def _collections(self) -> Iterator[Collected]:
        for journal in self._journals:
            if (collection := journal.collected) and journal.opened:
                yield Collected(
                    journal.variant,
                    collection.total,
                    world_size=journal.opened.world_size if collection.tests else "",
                    serial=collection.serial,
                    sites=collection.sites,
                    is_parent=collection.parent,
                    inventory=collection.inventory,
                )

    def _read_process(self, journal: Journal, start: int, end: int) -> bool:
        """Take in the tests of one process, and say whether the process crashed.

        `start` and `end` are the offsets between which the process wrote to the log.
        """
        if journal.collected:
            self._read_collection(journal.collected, journal.variant)
        ran = self._read_finished_tests(journal)
        self._sequence += ran
        if journal.gave_up and ran:
            self._enders.add(ran[-1])
        error = journal.errors and attempt_from(journal.errors, 0, self._transcript.pointer(start))
        if error:  # The collection failed, or pytest had an internal error.
            self._blame_file(error, ran, before_tests=True)
        if journal is self._last_journal and (self._hang or not self._is_over):
            return False  # torchgate itself has ended the process.
        crash = self._exits.crash(journal, start, end)
        if crash is None:
            return False
        if journal.ends_in_half_a_line:
            return True  # The process could not write its journal, which is no test's fault.
        if journal.running:
            self._blame_test(journal, journal.running, crash)
        elif not error:
            self._blame_file(crash, ran, before_tests=journal.collected is None)
        self._seen_before_a_crash.update(self._tests)
        return True

    def _read_collection(self, collection: CollectionEnded, variant: str) -> None:
        """Note every test. One that `-m` or a conftest has removed gets a result that says so."""
        self._notes += [*collection.removals, *collection.notes]
        for test in collection.tests:
            self._tests.setdefault(ResultKey(test, variant), [])
        left_out = Attempt(Outcome.EXCLUDED, message=f"left out by {collection.left_out_by}")
        for test in collection.left_out:
            self._add(ResultKey(test, variant), left_out, collection.time)

    def _read_finished_tests(self, journal: Journal) -> list[ResultKey]:
        """Take in the tests that ran to their end, and return them in order."""
        ran: list[ResultKey] = []
        follows_a_failure = False
        for execution in executions_in(journal, self._transcript, self._file):
            key, attempt = execution.key, execution.attempt
            self._add(key, attempt, execution.ended)
            ran.append(key)
            if attempt.case:
                self._cases[key] = attempt.case
            if execution.fixture_fault:
                users = ran
                if execution.is_fault_of_class:
                    users = [other for other in ran if other.id.cls == key.id.cls]
                self._blame_file(execution.fixture_fault, users)
            if attempt.outcome in FAILURES and not follows_a_failure:
                self._leaders.add(key)
            if attempt.outcome is not Outcome.SKIPPED:
                follows_a_failure = attempt.outcome in FAILURES
        return ran

    def _read_end(self, start: int) -> Attempt | None:
        """Take in the end of a file whose last process, which began at `start`, did not crash.

        Returns the file's own result if the end was clean.
        """
        if self._exits.file_has_failed:
            if not self._section.lost_a_test:  # Otherwise that test's crash explains the failure.
                fault = self._exits.failure_outside_pytest(start)
                self._blame_file(fault, self._all_that_ran(), before_tests=True)
            return None
        if self._section.reached_pytest and not self._journals:
            return None  # pytest ran, but its journal is lost, so nothing is known.
        is_empty = self._section.executed and not self._tests
        return Attempt(Outcome.EMPTY if is_empty else Outcome.PASSED)

    def _read_hang(self, hang: Hang) -> Attempt | None:
        """Take in the end of a file that the supervisor found hung.

        A process that only lingers after pytest is done gets a note, and no failure. If such a
        file has no tests, this returns `empty` as the file's own result.
        """
        attempt = self._exits.hang(hang)
        last = self._last_journal
        if hang.test is not None:
            # If the test finished just as its time ran out, the next test is not to blame.
            if last and last.running and last.running.test == hang.test:
                self._blame_test(last, last.running, attempt)
        elif last and last.has_run_its_tests:
            self._notes.append(
                f"{self._file} hung after its last test and was ended; see {attempt.log}"
            )
            return None if self._tests or last.variant else Attempt(Outcome.EMPTY)
        else:
            is_collected = bool(last and last.collected)
            self._blame_file(attempt, self._all_that_ran(), before_tests=not is_collected)
        return None

    def _add(self, key: ResultKey, attempt: Attempt, time: float) -> None:
        """Give a test the attempt that ended at `time`, as far as the attempt can be trusted."""
        attempts = self._tests.setdefault(key, [])
        # Nothing says exactly when a process died.
        ended = math.inf if attempt.outcome in ABNORMAL_ENDS else time
        attempt = self._with_shortcuts(attempt, ended)
        if not self._supervision.trusts(attempt, time):
            if attempt.outcome not in FAILURES:
                return
            attempt = set_aside(attempt, Interference.LOST_DEVICE)
        if attempts and key not in self._seen_before_a_crash:
            # Under mpiexec, every rank runs pytest and reports the same test.
            attempts[-1] = combined(attempts[-1], attempt)
        else:
            attempts.append(attempt)
        self._seen_before_a_crash.discard(key)

    def _with_shortcuts(self, attempt: Attempt, ended: float) -> Attempt:
        taken = [shortcut for shortcut, since in self._shortcuts_since.items() if since <= ended]
        return with_shortcuts(attempt, taken)

    def _blame_test(self, journal: Journal, start: TestStarted, death: Attempt) -> None:
        """Give a crash or a hang to the test that was running."""
        key = ResultKey(start.test, journal.variant)
        self._add(key, with_journal(death, journal, start), self._last_seen)
        self._leaders.add(key)
        self._enders.add(key)

    def _blame_file(
        self, fault: Attempt, culprits: list[ResultKey], *, before_tests: bool = False
    ) -> None:
        """Make a failure part of the file's own result. `culprits` may have caused the failure."""
        # A file without a process has no tests to lose.
        before_tests = before_tests and self._section.executed
        self._faults.append(replace(fault, before_tests=before_tests))
        self._culprits.update(culprits)

    def _all_that_ran(self) -> list[ResultKey]:
        return [key for key, attempts in self._tests.items() if that_ran(attempts)]
