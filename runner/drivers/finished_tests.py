"""The attempt of each test that one process ran to its end, from its journal and its JUnit file."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.drivers.transcript import Transcript
from runner.model.ids import ResultKey, TestId
from runner.model.records import Attempt, Outcome, that_ran, worst
from runner.store.journal import Journal, TestStarted
from runner.store.junit import BrokenReport, read_junit
from runner.store.outcomes import attempt_from, split_off_fixtures


@dataclass(slots=True)
class Execution:
    """One test that ran to its end."""

    key: ResultKey
    attempt: Attempt
    ended: float
    fixture_fault: Attempt | None
    """The failure of a class or module fixture, if pytest reported one with this test."""
    is_fault_of_class: bool
    """Whether that fixture serves only the test's class."""


def executions_in(journal: Journal, transcript: Transcript, file: str) -> Iterator[Execution]:
    """In the order in which they ran.

    Where the process lived to write its JUnit file, a test's outcome is the worse of what that
    file and the journal say.
    """
    from_junit = _junit_attempts(journal, transcript, file)
    for test in journal.finished:
        start, finish = test.start, test.finish
        log = transcript.pointer(finish.offset) if finish.offset else ""
        seconds = round(finish.time - start.time, 3)
        own, of_fixtures = split_off_fixtures(finish.incidents)
        attempt = attempt_from(own, seconds, log)
        if attempt is None:
            continue
        if not of_fixtures:
            # JUnit's skips are ignored, because it calls a test skipped if just one subtest is.
            attempt = worst(attempt, *that_ran(from_junit.get(finish.raw, ())))
        attempt = replace(attempt, seconds=seconds, log=log, case=finish.case)
        yield Execution(
            ResultKey(start.test, journal.variant),
            with_journal(attempt, journal, start),
            ended=finish.time,
            fixture_fault=attempt_from(of_fixtures, 0, log) if of_fixtures else None,
            is_fault_of_class=all(incident.scope == "class" for incident in of_fixtures),
        )


def with_journal(attempt: Attempt, journal: Journal, start: TestStarted) -> Attempt:
    """The attempt with the name of its journal, from which `repro` learns what ran before it.

    A pass or a skip in the file's own order needs no such name, which keeps the results small.
    """
    if not start.split and attempt.outcome in (Outcome.PASSED, Outcome.SKIPPED):
        return attempt
    return replace(attempt, split=start.split, journal=journal.path.name)


def _junit_attempts(
    journal: Journal, transcript: Transcript, file: str
) -> dict[TestId, list[Attempt]]:
    """The results in the JUnit file of one process. Empty if that file cannot be used."""
    if not (journal.ended and journal.finished and journal.collected and journal.collected.xml):
        return {}
    if len({test.finish.raw for test in journal.finished}) < len(journal.finished):
        return {}  # Two tests have one name, so JUnit cannot tell whose result is whose.
    written_to = Path(journal.collected.xml)  # The launch's folder may have moved since.
    path = transcript.launch.xml / written_to.parent.name / written_to.name
    with contextlib.suppress(BrokenReport):
        return read_junit(path, file).attempts
    return {}
