"""From a launch's transcript to a record for each file, with every exit explained."""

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
from runner.drivers.transcript import Transcript
from runner.model.ids import ResultKey, TestId
from runner.model.messages import headline
from runner.model.records import FAILURES, NOT_RUN, Attempt, Outcome, combined, that_ran, worst
from runner.model.runs import Span
from runner.store.journal import Journal, TestStarted
from runner.store.junit import BrokenReport, read_junit
from runner.store.outcomes import attempt_from, split_off_fixtures
from runner.support.files import shown


def read_launch(transcript: Transcript, supervision: Supervision) -> LaunchResult:
    log, files, orders = transcript.log, [], read_orders(transcript.launch)
    for file in supervision.files:
        if file in log.sections:
            run = _FileReader(transcript, supervision, file).read()
        else:
            is_excluded = log.planned is not None and file not in log.planned
            run = FileRun(file, Reach.EXCLUDED if is_excluded else Reach.NOT_REACHED)
        files.append(as_ordered(run, orders[file]))
    error = ""
    if not log.sections and log.planned != [] and supervision.status is not None:
        words, offset = log.last_words(0, log.size)
        cause = headline(words) if words.startswith("Traceback") else words.rpartition("\n")[2]
        place = shown(transcript.launch.run_folder / transcript.pointer(offset))
        error = f"run_test.py started no file ({cause[:300]}); see {place}"
    return LaunchResult(files, supervision.was_stopped or supervision.check_failed, error)


def _placed(attempt: Attempt, journal: Journal, start: TestStarted) -> Attempt:
    """The attempt with a pointer to what ran before it, wherever that may matter."""
    if not start.split and attempt.outcome in (Outcome.PASSED, Outcome.SKIPPED):
        return attempt
    return replace(attempt, split=start.split, journal=journal.path.name)


class _FileReader:
    def __init__(self, transcript: Transcript, supervision: Supervision, file: str) -> None:
        self._transcript, self._supervision, self._file = transcript, supervision, file
        self._section = transcript.log.sections[file]
        self._exits = ExitReader(transcript, file, supervision.status)
        self._journals = [j for j in transcript.journals_of(file) if not j.is_idle]
        was_warm = [journal.opened.warm for journal in self._journals if journal.opened]
        self._is_warm = supervision.warm and (any(was_warm) or not was_warm)
        self._hang = supervision.timeouts.get(file)
        self._is_over = self._section.end is not None
        self._last_seen = supervision.times.get(file, (0, math.inf))[1]
        self._tests: dict[ResultKey, list[Attempt]] = {}
        self._culprits: set[ResultKey] = set()
        self._leaders: set[ResultKey] = set()
        self._sequence: list[ResultKey] = []
        self._enders: set[ResultKey] = set()
        self._retried: set[ResultKey] = set()
        self._faults: list[Attempt] = []
        self._cases: dict[ResultKey, str] = {}
        self._notes = [note for j in self._journals if j.collected for note in j.collected.removals]

    def read(self) -> FileRun:
        for journal in self._journals:
            if journal.collected and (why := journal.collected.needs_cold):
                return FileRun(
                    self._file, Reach.NEEDS_COLD, notes=[f"{self._file} ran cold: {why}"]
                )
        starts = [journal.opened.offset for journal in self._journals if journal.opened]
        spans = zip(self._journals, itertools.pairwise([*starts, self._exits.end]), strict=True)
        crashes = [self._read_process(journal, *span) for journal, span in spans]
        own = None
        if self._hang:
            own = self._read_hang(self._hang)
        elif self._is_over and not any(crashes[-1:]):
            own = self._read_end(max(starts, default=self._section.start))
        own = combined(*self._faults) if self._faults else own
        own = own and replace(own, warm=self._is_warm)
        is_whole = self._is_over and self._is_vouched_for(self._last_seen)
        times = self._supervision.times.get(self._file)
        return FileRun(
            self._file,
            Reach.FINISHED if is_whole else Reach.CUT_SHORT,
            self._tests,
            own if own and self._is_trusted(own, self._last_seen) else None,
            self._culprits,
            self._leaders,
            list(self._collections()),
            Span(self._supervision.worker, self._file, *times) if times else None,
            self._notes,
            self._cases,
            self._sequence,
            self._enders,
            self._supervision.room,
        )

    def _collections(self) -> Iterator[Collected]:
        for journal in self._journals:
            if (found := journal.collected) and journal.opened:
                world_size = journal.opened.world_size if found.tests else ""
                yield Collected(
                    journal.variant,
                    found.total,
                    world_size,
                    found.serial,
                    found.sites,
                    found.parent,
                    found.inventory,
                )

    def _read_end(self, start: int) -> Attempt | None:
        """The file's own result, if its last process did not crash."""
        if self._exits.file_has_failed:
            if not self._section.lost_a_test:
                fault = self._exits.failure_outside_pytest(start)
                self._blame(fault, self._all_that_ran(), before_tests=True)
            return None
        if self._section.reached_pytest and not self._journals:
            return None  # pytest ran and its journal is lost, so nothing is known
        is_empty = self._section.executed and not self._tests
        return Attempt(Outcome.EMPTY if is_empty else Outcome.PASSED)

    def _read_process(self, journal: Journal, start: int, end: int) -> bool:
        """Take in one process's tests, and say whether it crashed."""
        for test in journal.collected.tests if journal.collected else ():
            self._tests.setdefault(ResultKey(test, journal.variant), [])
        self._read_left_out(journal)
        ran = self._read_steps(journal)
        self._sequence += ran
        self._enders.update(ran[-1:] if journal.gave_up else ())
        error = journal.errors and attempt_from(journal.errors, 0, self._transcript.pointer(start))
        if error:
            self._blame(error, ran, before_tests=True)
        we_ended_it = journal is self._journals[-1] and (self._hang or not self._is_over)
        if we_ended_it or not (crash := self._exits.crash(journal, start, end)):
            return False
        if journal.ends_in_half_a_line:
            return True  # The process died of writing its journal, which is no test's fault.
        if journal.running:
            self._add_unfinished(journal, journal.running, crash)
        elif not error:
            self._blame(crash, ran, before_tests=journal.collected is None)
        self._retried.update(self._tests)
        return True

    def _read_left_out(self, journal: Journal) -> None:
        """A test that `-m` or a conftest has removed gets a result that says so."""
        if found := journal.collected:
            attempt = Attempt(Outcome.EXCLUDED, message=f"left out by {found.left_out_by}")
            for test in found.left_out:
                self._add(ResultKey(test, journal.variant), attempt, found.time)

    def _read_hang(self, hang: Hang) -> Attempt | None:
        attempt = self._exits.hang(hang)
        last = self._journals[-1] if self._journals else None
        if hang.test is not None:
            # If the test finished just as its time ran out, the next one is not to blame.
            if last and last.running and last.running.test == hang.test:
                self._add_unfinished(last, last.running, attempt)
        elif last and last.has_run_its_tests:
            self._notes.append(
                f"{self._file} hung after its last test and was ended; see {attempt.log}"
            )
            return None if self._tests or last.variant else Attempt(Outcome.EMPTY)
        else:
            self._blame(attempt, self._all_that_ran(), before_tests=not (last and last.collected))
        return None

    def _read_steps(self, journal: Journal) -> list[ResultKey]:
        """JUnit gives the results where it is whole. The journal fills in, and can only worsen."""
        from_junit = self._junit(journal)
        ran, in_streak = [], False
        for step in journal.steps:
            key = ResultKey(step.start.test, journal.variant)
            log = self._transcript.pointer(step.finish.offset) if step.finish.offset else ""
            seconds = round(step.finish.time - step.start.time, 3)
            parts, of_fixtures = split_off_fixtures(step.finish.parts)
            if (attempt := attempt_from(parts, seconds, log)) is None:
                continue
            # JUnit calls a test skipped if only one of its subtests is.
            stated = that_ran(from_junit.get(step.finish.raw, ()))
            attempt = attempt if of_fixtures else worst(attempt, *stated)
            attempt = replace(attempt, seconds=seconds, log=log, case=step.finish.case)
            self._add(key, _placed(attempt, journal, step.start), step.finish.time)
            ran.append(key)
            if step.finish.case:
                self._cases[key] = step.finish.case
            if of_fixtures and (fault := attempt_from(of_fixtures, 0, log)):
                is_of_class = all(part.scope == "class" for part in of_fixtures)
                self._blame(fault, [k for k in ran if k.id.cls == key.id.cls or not is_of_class])
            if attempt.outcome in FAILURES and not in_streak:
                self._leaders.add(key)
            if attempt.outcome is not Outcome.SKIPPED:
                in_streak = attempt.outcome in FAILURES
        return ran

    def _junit(self, journal: Journal) -> dict[TestId, list[Attempt]]:
        if journal.ended and journal.steps and journal.collected and journal.collected.xml:
            path = self._transcript.launch.xml.joinpath(*Path(journal.collected.xml).parts[-2:])
            with contextlib.suppress(BrokenReport):
                attempts = read_junit(path, self._file).attempts
                # Tests whose names differ only in an address share a case, but not a result.
                unique = len({step.finish.raw for step in journal.steps}) == len(journal.steps)
                return attempts if unique else {}
        return {}

    def _add(self, key: ResultKey, attempt: Attempt, time: float) -> None:
        attempts = self._tests.setdefault(key, [])
        if not self._is_trusted(attempt, time):
            return
        attempt = replace(attempt, warm=self._is_warm)
        if attempts and key not in self._retried:
            attempts[-1] = combined(attempts[-1], attempt)  # one of several ranks under mpiexec
        else:
            attempts.append(attempt)
        self._retried.discard(key)

    def _add_unfinished(self, journal: Journal, start: TestStarted, attempt: Attempt) -> None:
        key = ResultKey(start.test, journal.variant)
        self._add(key, _placed(attempt, journal, start), self._last_seen)
        self._leaders.add(key)
        self._enders.add(key)

    def _blame(
        self, fault: Attempt, culprits: list[ResultKey], *, before_tests: bool = False
    ) -> None:
        """Hold something against the file itself."""
        before_tests &= self._section.executed  # or it never has any
        self._faults.append(replace(fault, before_tests=before_tests))
        self._culprits.update(culprits)

    def _all_that_ran(self) -> list[ResultKey]:
        return [key for key, tried in self._tests.items() if that_ran(tried)]

    def _is_vouched_for(self, time: float) -> bool:
        trusted_until = self._supervision.trusted_until
        return trusted_until is None or time <= trusted_until

    def _is_trusted(self, attempt: Attempt, time: float) -> bool:
        """A skip counts only after a health check. On a dead device, only a pass counts."""
        if self._is_vouched_for(time):
            return True
        if self._supervision.device_lost:
            return attempt.outcome is Outcome.PASSED
        return attempt.outcome not in NOT_RUN
