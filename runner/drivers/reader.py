"""Turning the log and the journals of a launch into one `FileRun` for each test file.

A test file can run in several processes, as when PyTorch starts one for each distributed backend.
Each process writes a journal, which says what its tests did. The log says how each process ended.

Every abnormal end is blamed on something. If a test was running, that test has crashed or hung.
Otherwise the end becomes the file's own result.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from runner.drivers.exits import ExitReader
from runner.drivers.file_run import Collected, FileRun, LaunchResult, Reach
from runner.drivers.launch import Hang, Supervision
from runner.drivers.orders import as_ordered, read_orders
from runner.drivers.shortcuts import shortcuts_since
from runner.drivers.transcript import Transcript
from runner.model.ids import ResultKey, TestId
from runner.model.messages import headline
from runner.model.records import (
    ABNORMAL_ENDS,
    FAILURES,
    NOT_RUN,
    Attempt,
    Interference,
    Outcome,
    combined,
    set_aside,
    that_ran,
    with_shortcuts,
    worst,
)
from runner.model.runs import Span
from runner.model.shortcuts import Shortcut
from runner.store.journal import Journal, TestStarted
from runner.store.junit import BrokenReport, read_junit
from runner.store.outcomes import attempt_from, split_off_fixtures
from runner.support.files import shown


def read_launch(transcript: Transcript, supervision: Supervision) -> LaunchResult:
    orders = read_orders(transcript.launch)
    runs = (_read_file(transcript, supervision, file) for file in supervision.files)
    return LaunchResult(
        [as_ordered(run, orders[run.file]) for run in runs],
        was_interrupted=supervision.was_stopped or supervision.check_failed,
        startup_error=_startup_error(transcript, supervision),
    )


def _read_file(transcript: Transcript, supervision: Supervision, file: str) -> FileRun:
    log = transcript.log
    if file in log.sections:
        return _FileReader(transcript, supervision, file).read()
    is_excluded = log.planned is not None and file not in log.planned
    reach = Reach.EXCLUDED if is_excluded else Reach.NOT_REACHED
    return FileRun(file, reach, room=supervision.room)


def _startup_error(transcript: Transcript, supervision: Supervision) -> str:
    """Why run_test.py ended before its first file. Empty if it did start one, if it had excluded
    every file, or if torchgate stopped it."""
    log = transcript.log
    if log.sections or log.planned == [] or supervision.status is None:
        return ""
    words, offset = log.last_words(0, log.size)
    cause = headline(words) if words.startswith("Traceback") else words.rpartition("\n")[2]
    place = shown(transcript.launch.run_folder / transcript.pointer(offset))
    return f"run_test.py started no file ({cause[:300]}); see {place}"


def _with_journal(attempt: Attempt, journal: Journal, start: TestStarted) -> Attempt:
    """The attempt with the name of its journal, from which `repro` learns what ran before it.

    A pass or a skip in the file's own order needs no such name, which keeps the results small.
    """
    if not start.split and attempt.outcome in (Outcome.PASSED, Outcome.SKIPPED):
        return attempt
    return replace(attempt, split=start.split, journal=journal.path.name)


class _FileReader:
    """Reads one file's processes in order. `FileRun` explains what is gathered on the way."""

    def __init__(self, transcript: Transcript, supervision: Supervision, file: str) -> None:
        self._transcript, self._supervision, self._file = transcript, supervision, file
        self._section = transcript.log.sections[file]
        self._exits = ExitReader(transcript, file, supervision.status)
        self._journals = [j for j in transcript.journals_of(file) if not j.is_idle]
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
        self._notes = [note for j in self._journals if j.collected for note in j.collected.removals]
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
        is_whole = self._is_over and self._is_before_a_passed_check(self._last_seen)
        times = self._supervision.times.get(self._file)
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
        )

    def _read_processes(self) -> Attempt | None:
        """Take in every process. Returns the file's own result if the file came to a clean end."""
        starts = [journal.opened.offset for journal in self._journals if journal.opened]
        last_start, last_end = max(starts, default=self._section.start), self._exits.end
        has_ended_a_backend = any(j.variant and j.ended for j in self._journals[-1:])
        if has_ended_a_backend and self._section.last_command > last_start:
            # The next backend's process never got as far as a journal, as when its import fails.
            last_start = last_end = self._section.last_command
        stretches = itertools.pairwise([*starts, last_end])
        has_crashed = False
        for journal, (start, end) in zip(self._journals, stretches, strict=True):
            has_crashed = self._read_process(journal, start, end)
        if self._hang:
            return self._read_hang(self._hang)
        if self._is_over and not has_crashed:
            return self._read_end(last_start)
        return None

    def _own_result(self, clean_end: Attempt | None) -> Attempt | None:
        """How the file fared outside its tests, if that is known and can be trusted."""
        if self._faults:
            fault = self._with_shortcuts(combined(*self._faults), math.inf)
            return fault if self._is_trusted(fault, self._last_seen) else None
        # A clean end says that the file has no further tests. But a file that is imported while
        # its device is away defines fewer tests, and ends just as cleanly.
        if clean_end and self._is_before_a_passed_check(self._last_seen):
            return self._with_shortcuts(clean_end, math.inf)
        return None

    def _collections(self) -> Iterator[Collected]:
        for journal in self._journals:
            if (found := journal.collected) and journal.opened:
                yield Collected(
                    journal.variant,
                    found.total,
                    world_size=journal.opened.world_size if found.tests else "",
                    serial=found.serial,
                    sites=found.sites,
                    is_parent=found.parent,
                    inventory=found.inventory,
                )

    def _read_process(self, journal: Journal, start: int, end: int) -> bool:
        """Take in the tests of one process, and say whether the process crashed.

        `start` and `end` are the offsets between which the process wrote to the log.
        """
        for test in journal.collected.tests if journal.collected else ():
            self._tests.setdefault(ResultKey(test, journal.variant), [])
        self._read_left_out(journal)
        ran = self._read_finished_tests(journal)
        self._sequence += ran
        self._enders.update(ran[-1:] if journal.gave_up else ())
        error = journal.errors and attempt_from(journal.errors, 0, self._transcript.pointer(start))
        if error:  # The collection failed, or pytest had an internal error.
            self._blame_file(error, ran, before_tests=True)
        was_ended_by_torchgate = journal is self._journals[-1] and (self._hang or not self._is_over)
        if was_ended_by_torchgate or not (crash := self._exits.crash(journal, start, end)):
            return False
        if journal.ends_in_half_a_line:
            return True  # The process could not write its journal, which is no test's fault.
        if journal.running:
            self._blame_test(journal, journal.running, crash)
        elif not error:
            self._blame_file(crash, ran, before_tests=journal.collected is None)
        self._seen_before_a_crash.update(self._tests)
        return True

    def _read_left_out(self, journal: Journal) -> None:
        """A test that `-m` or a conftest has removed gets a result that says so."""
        if found := journal.collected:
            attempt = Attempt(Outcome.EXCLUDED, message=f"left out by {found.left_out_by}")
            for test in found.left_out:
                self._add(ResultKey(test, journal.variant), attempt, found.time)

    def _read_finished_tests(self, journal: Journal) -> list[ResultKey]:
        """Take in the tests that ran to their end, and return them in order.

        Where the process lived to write its JUnit file, a test's outcome is the worse of what that
        file and the journal say.
        """
        from_junit = self._junit(journal)
        ran, follows_a_failure = [], False
        for step in journal.steps:
            key = ResultKey(step.start.test, journal.variant)
            log = self._transcript.pointer(step.finish.offset) if step.finish.offset else ""
            seconds = round(step.finish.time - step.start.time, 3)
            own, of_fixtures = split_off_fixtures(step.finish.incidents)
            if (attempt := attempt_from(own, seconds, log)) is None:
                continue
            # JUnit's skips are ignored, because it calls a test skipped if just one subtest is.
            in_junit = that_ran(from_junit.get(step.finish.raw, ()))
            attempt = attempt if of_fixtures else worst(attempt, *in_junit)
            attempt = replace(attempt, seconds=seconds, log=log, case=step.finish.case)
            self._add(key, _with_journal(attempt, journal, step.start), step.finish.time)
            ran.append(key)
            if step.finish.case:
                self._cases[key] = step.finish.case
            if of_fixtures and (fault := attempt_from(of_fixtures, 0, log)):
                is_of_class = all(each.scope == "class" for each in of_fixtures)
                users = [other for other in ran if other.id.cls == key.id.cls or not is_of_class]
                self._blame_file(fault, users)
            if attempt.outcome in FAILURES and not follows_a_failure:
                self._leaders.add(key)
            if attempt.outcome is not Outcome.SKIPPED:
                follows_a_failure = attempt.outcome in FAILURES
        return ran

    def _junit(self, journal: Journal) -> dict[TestId, list[Attempt]]:
        """The results in the JUnit file of one process. Empty if that file cannot be used."""
        if journal.ended and journal.steps and journal.collected and journal.collected.xml:
            path = self._transcript.launch.xml.joinpath(*Path(journal.collected.xml).parts[-2:])
            with contextlib.suppress(BrokenReport):
                attempts = read_junit(path, self._file).attempts
                # If two tests have one name, JUnit cannot tell whose result is whose.
                are_unique = len({step.finish.raw for step in journal.steps}) == len(journal.steps)
                return attempts if are_unique else {}
        return {}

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
        last = self._journals[-1] if self._journals else None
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
        if not self._is_trusted(attempt, time):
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
        self._add(key, _with_journal(death, journal, start), self._last_seen)
        self._leaders.add(key)
        self._enders.add(key)

    def _blame_file(
        self, fault: Attempt, culprits: list[ResultKey], *, before_tests: bool = False
    ) -> None:
        """Make a failure part of the file's own result. `culprits` may have caused the failure."""
        before_tests &= self._section.executed  # A file without a process has no tests to lose.
        self._faults.append(replace(fault, before_tests=before_tests))
        self._culprits.update(culprits)

    def _all_that_ran(self) -> list[ResultKey]:
        return [key for key, tried in self._tests.items() if that_ran(tried)]

    def _is_before_a_passed_check(self, time: float) -> bool:
        """Whether the device has passed a health check since `time`, or needs no check."""
        trusted_until = self._supervision.trusted_until
        return trusted_until is None or time <= trusted_until

    def _is_trusted(self, attempt: Attempt, time: float) -> bool:
        """Whether an attempt counts, although the device may have been away at `time`.

        Tests skip themselves when they find no device, so a skip counts only once a later health
        check has passed. If the device turned out to be dead, failures do not count either.
        """
        if self._is_before_a_passed_check(time):
            return True
        if self._supervision.device_lost:
            return attempt.outcome is Outcome.PASSED
        return attempt.outcome not in NOT_RUN
