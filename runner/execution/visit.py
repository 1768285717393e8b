"""What became of one file in one launch: an attempt for each test, and every exit explained."""

import contextlib
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from runner.execution.launch import Launch
from runner.pytorch.output import Exit
from runner.results.journal import Journal, Start
from runner.results.junit import BrokenReport, read_junit
from runner.results.outcomes import attempt_from, signal_name, without_source
from runner.results.records import FAILURES, NOT_RUN, Attempt, Outcome, worst
from runner.text import duration


class Key(NamedTuple):
    id: str
    variant: str


@dataclass
class Visit:
    tests: dict[Key, list[Attempt]] = field(default_factory=dict)
    """Every test that was collected, whether it ran or not."""
    own: Attempt | None = None
    """The file's own result. None if the visit tells nothing about it."""
    culprits: set[Key] = field(default_factory=set)
    """The tests that had run in a process that then failed outside them."""
    leaders: set[Key] = field(default_factory=set)
    """The tests that began a streak of failures, and so may have caused the rest of it."""
    journals: list[Journal] = field(default_factory=list)
    over: bool = False
    """False if torchgate was stopped in the middle of the file."""
    is_vouched_for: bool = True
    """False if no health check passed after it. A file collects less without its device."""
    note: str = ""


def read_visit(launch: Launch, file: str) -> Visit:
    return _Reader(launch, file).read()


class _Reader:
    def __init__(self, launch: Launch, file: str) -> None:
        self._launch, self._file = launch, file
        self._section = launch.output.sections[file]
        self._timeout = launch.watch.timeouts.get(file)
        self._end = self._section.end or launch.output.size
        self._last_seen = launch.watch.times.get(file, (0, math.inf))[1]
        journals = [journal for journal in launch.journals_of(file) if not journal.is_idle]
        self._visit = Visit(journals=journals, over=self._section.end is not None)
        self._retried: set[Key] = set()
        self._faults: list[Attempt] = []

    def read(self) -> Visit:
        visit, section = self._visit, self._section
        starts = [journal.opened.offset for journal in visit.journals if journal.opened]
        abnormal = False
        for journal, start, end in zip(
            visit.journals, starts, [*starts[1:], self._end], strict=False
        ):
            abnormal = self._read_process(journal, start, end)
        if self._timeout:
            self._explain_timeout()
        elif visit.over and self._has_failed() and not (abnormal or section.lost_a_test):
            self._faults.append(
                self._failure_outside_pytest(starts[-1] if starts else section.start)
            )
        if self._faults:
            visit.own = worst(*self._faults)
        elif visit.over and not (self._timeout or abnormal or self._has_failed()):
            visit.own = self._clean_end()
        if visit.own and not self._is_trusted(visit.own, self._last_seen):
            visit.own = None
        trusted_until = self._launch.watch.trusted_until
        visit.is_vouched_for = trusted_until is None or self._last_seen <= trusted_until
        return visit

    def _has_failed(self) -> bool:
        section, status = self._section, self._launch.watch.status
        # A file without pytest runs inside run_test.py, where even an exit with 0 cuts it short.
        died_here = section.ended_with_runner and (bool(status) or not section.executed)
        return section.failure is not None or died_here

    def _clean_end(self) -> Attempt | None:
        if self._section.reached_pytest and not self._visit.journals:
            return None  # pytest ran and its journal is lost, so nothing is known
        return Attempt(
            Outcome.EMPTY if self._section.executed and not self._visit.tests else Outcome.PASSED
        )

    def _read_process(self, journal: Journal, start: int, end: int) -> bool:
        """Take in one process's tests, and say whether it ended abnormally."""
        for test in journal.collected.tests if journal.collected else ():
            self._visit.tests.setdefault(Key(test, journal.variant), [])
        ran = self._read_steps(journal)
        is_last = journal is self._visit.journals[-1]
        if journal.errors and (
            error := attempt_from(journal.errors, 0, self._launch.pointer(start))
        ):
            self._faults.append(error)
            self._visit.culprits.update(ran)
        if is_last and (self._timeout or not self._visit.over):
            return False
        exit_ = self._exit_between(start, end)
        if journal.ended and not journal.running and exit_ is None:
            return False
        crash = self._crash(journal, exit_, start, exit_.offset if exit_ else end)
        if journal.running:
            self._add_unfinished(journal, journal.running, crash)
        elif not journal.errors:
            self._faults.append(crash)
            self._visit.culprits.update(ran)
        self._retried.update(self._visit.tests)
        return True

    def _read_steps(self, journal: Journal) -> list[Key]:
        """JUnit gives the results where it is whole. The journal fills in, and can only worsen."""
        from_junit = self._junit(journal)
        ran, in_streak = [], False
        for step in journal.steps:
            key = Key(step.start.test, journal.variant)
            log = self._launch.pointer(step.finish.offset) if step.finish.offset else ""
            seconds = round(step.finish.time - step.start.time, 3)
            if (attempt := attempt_from(step.finish.parts, seconds, log)) is None:
                continue
            # JUnit calls a test skipped if only one of its subtests is.
            stated = [a for a in from_junit.get(step.finish.raw, ()) if a.outcome not in NOT_RUN]
            attempt = worst(*stated, attempt)
            self._add(
                key, msgspec.structs.replace(attempt, seconds=seconds, log=log), step.finish.time
            )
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

    def _add(self, key: Key, attempt: Attempt, time: float) -> None:
        attempts = self._visit.tests.setdefault(key, [])
        if not self._is_trusted(attempt, time):
            return
        if attempts and key not in self._retried:
            attempts[-1] = worst(attempts[-1], attempt)  # one of several ranks under mpiexec
        else:
            attempts.append(attempt)
        self._retried.discard(key)

    def _add_unfinished(self, journal: Journal, start: Start, attempt: Attempt) -> None:
        key = Key(start.test, journal.variant)
        self._add(key, attempt, self._last_seen)
        self._visit.leaders.add(key)

    def _is_trusted(self, attempt: Attempt, time: float) -> bool:
        """A skip counts only after a health check. On a dead device, only a pass counts."""
        watch = self._launch.watch
        if watch.trusted_until is None or time <= watch.trusted_until:
            return True
        if watch.device_lost:
            return attempt.outcome is Outcome.PASSED
        return attempt.outcome not in NOT_RUN

    def _exit_between(self, start: int, end: int) -> Exit | None:
        """Tests may print the same words, so an exit counts only where there can have been one."""
        has_parent = any(journal.is_parent for journal in self._visit.journals)
        for exit_ in self._section.exits:
            possible = has_parent if exit_.of_single_test else self._section.failure is not None
            if possible and start <= exit_.offset < end:
                return exit_
        return None

    def _crash(self, journal: Journal, exit_: Exit | None, start: int, end: int) -> Attempt:
        how = self._how(exit_)
        if journal.ended and journal.running:
            how = "pytest was interrupted"
        elif journal.ended:
            how += " after the last test"
        words, offset = self._launch.output.last_words(start, end)
        return Attempt(Outcome.CRASH, 0, f"crash ({how})\n{words}", self._launch.pointer(offset))

    def _how(self, exit_: Exit | None) -> str:
        if exit_ is None and (named := re.search(r"SIG\w+", self._section.failure or "")):
            return named[0]
        if exit_ is None and self._has_failed():
            return "run_test.py ended" if self._section.failure is None else "a failing exit status"
        status = exit_.status if exit_ else 0
        return signal_name(-status) if status < 0 else f"exit status {status}"

    def _failure_outside_pytest(self, start: int) -> Attempt:
        exit_ = self._exit_between(start, self._end)
        words, offset = self._launch.output.last_words(start, exit_.offset if exit_ else self._end)
        how, log = self._how(exit_), self._launch.pointer(offset)
        self._blame_all()
        if how.startswith("SIG") or self._section.failure is None or (exit_ and exit_.status > 255):
            return Attempt(Outcome.CRASH, 0, f"crash ({how})\n{words}", log)
        if words.startswith("Traceback"):
            return Attempt(Outcome.ERROR, 0, without_source(words + "\n").strip(), log)
        cause = self._section.failure or f"failed outside any test ({how})"
        return Attempt(Outcome.ERROR, 0, f"{cause}\n{words}", log)

    def _explain_timeout(self) -> None:
        timeout, visit = self._timeout, self._visit
        assert timeout
        last = visit.journals[-1] if visit.journals else None
        after = duration(timeout.seconds)
        stacks = self._launch.output.text(*timeout.stacks).removeprefix(
            "Fatal Python error: Aborted"
        )
        log = self._launch.pointer(timeout.stacks[0])

        def attempt(where: str) -> Attempt:
            message = f"timeout (no result after {after}{where})\n{stacks.strip()}"
            return Attempt(Outcome.TIMEOUT, timeout.seconds, message, log)

        if timeout.test is not None:
            if last and last.running and last.running.test == timeout.test:
                self._add_unfinished(last, last.running, attempt(""))
        elif last and last.has_run_its_tests:
            visit.note = f"{self._file} hung after its last test and was ended; see {log}"
            if not visit.tests and not any(journal.variant for journal in visit.journals):
                visit.own = Attempt(Outcome.EMPTY)
        else:
            self._faults.append(attempt(", outside any test"))
            self._blame_all()

    def _blame_all(self) -> None:
        self._visit.culprits.update(key for key, tried in self._visit.tests.items() if tried)
