"""From what pytest reports about a test to one attempt. JUnit and the journal both come here."""

import re
from collections.abc import Sequence
from enum import Enum

import msgspec
from msgspec import Struct

from runner.model.records import CLEAN_FAILURES, FAILURES, Attempt, Outcome, combined
from runner.store.exit_statuses import exit_name
from runner.store.rank_errors import errors_of_ranks, reports_a_lost_peer

_UNEXPECTED_SUCCESS = re.compile(
    r"(Failed: )?Unexpected success|\[XPASS\(strict\)\]|RuntimeError: Unexpected success, please"
)
# PyTorch reports a rank that hung or was killed as an ordinary failure, in these words.
_RANK_HUNG = re.compile(
    r"(?:Process|Thread) \d+ terminated or timed out after"
    r"|^RuntimeError: Process timed out (?:out )?after"
)
_RANK_KILLED = re.compile(
    r"Expect(?:ed| process \d+)[\w ]{0,20} exit code[\w ,]{0,50} but got (-\d+|\d{10})"
    r"|Process \d+ ended with exit code (-?\d+)"
    r"|process \d+ terminated with signal (SIG\w+)"
    r"|^RuntimeError: Exited with (-?\d+)"
    r"|process \d+ terminated with exit code (\d{10})"  # Ten digits are a crash on Windows.
)
# pytest-xdist and pytest-forked report the death of the process that ran a test as an error.
_WORKER_DIED = re.compile(
    r"""(?:failed on setup with ")?[Ww]orker '\w+' crashed while running """
    r"|.*running the test CRASHED with signal (\d+)"
)
_PYTEST_TIMEOUT = re.compile(r'(?:failed on \w+ with ")?Failed: Timeout \(?> ?\d')
_SUBTEST_COUNT = re.compile(r"contains \d+ failed subtests?")
_NOT_ITS_TURN = "Previous test failed"
_FRAME_SOURCE = re.compile(
    r'^([ |]*)(File ".*", line \d+.*\n)(?:\1  (?!File ").*\n)+', re.MULTILINE
)
_FIXTURE_ERROR = re.compile(r'failed on (?:setup|teardown) with "(.*)"', re.DOTALL)


class IncidentKind(str, Enum):
    FAILURE = "failure"
    ERROR = "error"
    SKIPPED = "skipped"
    XFAIL = "xfail"


class Incident(Struct, frozen=True, gc=False):
    """A failure, error or skip that pytest reports for a test: one child of a JUnit test case."""

    kind: IncidentKind
    message: str
    trace: str = ""
    scope: str = ""
    """`class` or `module`, for the error of a fixture that several tests share."""
    when: str = ""
    """pytest's phase, if it is known: `setup`, `call` or `teardown`."""

    @property
    def is_failure(self) -> bool:
        return self.kind in (IncidentKind.FAILURE, IncidentKind.ERROR)


def attempt_from(incidents: Sequence[Incident], seconds: float, log: str = "") -> Attempt | None:
    """One execution of a test. None if PyTorch skipped it because an earlier test failed."""
    if not incidents:
        return Attempt(Outcome.PASSED, seconds)
    parts = []
    for incident in incidents:
        outcome = _outcome(incident)
        parts += [Attempt(outcome, seconds, message) for message in _messages(incident, outcome)]
    attempt = combined(*_without_echoes(parts))
    if attempt.outcome is Outcome.SKIPPED and attempt.message.startswith(_NOT_ITS_TURN):
        return None
    has_failed = attempt.outcome not in (Outcome.SKIPPED, Outcome.EXPECTED_FAILURE)
    return msgspec.structs.replace(attempt, log=log) if has_failed else attempt


def _without_echoes(parts: list[Attempt]) -> list[Attempt]:
    """The parts of an attempt, less the failures that only follow from another of them."""
    if len(parts) == 1:
        return parts
    kept = []
    for part in parts:
        is_a_count = _SUBTEST_COUNT.fullmatch(part.message.partition("\n")[0])
        if not (is_a_count or reports_a_lost_peer(part.message)):
            kept.append(part)
    return kept if any(part.outcome in FAILURES for part in kept) else parts


def split_off_fixtures(incidents: Sequence[Incident]) -> tuple[list[Incident], list[Incident]]:
    """A test's own incidents, and those of class and module fixtures, for which its file answers.

    A test that a fixture has kept from running shares the fixture's error, so that it never counts
    as a pass. An error in the fixture's teardown is the file's alone: pytest reports it with the
    test that ran last, and which test that is depends on `-k` and on the other workers.
    """
    if not incidents:
        return [], []
    shared = [incident for incident in incidents if incident.scope]
    own = [incident for incident in incidents if not incident.scope]
    has_failed = any(incident.is_failure for incident in own)
    has_run = {incident.when for incident in shared if incident.when} == {"teardown"}
    if has_failed or has_run:
        return own, shared
    return list(incidents), shared


def without_source(trace: str) -> str:
    """A traceback less the code that it quotes, in which an entry's `error` must not match."""
    if "Traceback (most recent call last)" in trace or "\nE  " not in trace:
        return _FRAME_SOURCE.sub(r"\1\2", trace)
    return "\n".join(line[1:].strip() for line in trace.splitlines() if line.startswith("E  "))


def _outcome(incident: Incident) -> Outcome:
    if incident.kind is IncidentKind.SKIPPED:
        return Outcome.SKIPPED
    if incident.kind is IncidentKind.XFAIL:
        return Outcome.EXPECTED_FAILURE
    message = incident.message or incident.trace
    if _RANK_KILLED.search(message) or _WORKER_DIED.match(message):
        return Outcome.CRASH
    if _RANK_HUNG.search(message) or _PYTEST_TIMEOUT.match(message):
        return Outcome.TIMEOUT
    if incident.kind is IncidentKind.ERROR:
        return Outcome.ERROR
    return Outcome.UNEXPECTED_SUCCESS if _UNEXPECTED_SUCCESS.match(message) else Outcome.FAILED


def _messages(incident: Incident, outcome: Outcome) -> list[str]:
    """A message for each way in which the test failed. An entry must allow every one of them."""
    if outcome in CLEAN_FAILURES and (errors := errors_of_ranks(incident.message.strip())):
        return [without_source(error) for error in errors]
    return [_message(incident)]


def _message(incident: Incident) -> str:
    """What pytest said and then its traceback, under a line that names any crash or hang."""
    if not incident.is_failure:
        return incident.message
    message = incident.message.strip()
    if died := _WORKER_DIED.match(message or incident.trace):
        # The worker's name differs from run to run, so it stays out of the message.
        how = exit_name(-int(died[1])) if died[1] else "its pytest-xdist worker died"
        return f"crash ({how})"
    if wrapped := _FIXTURE_ERROR.fullmatch(message):
        message = wrapped[1]
    if message == "collection failure":
        message = ""
    trace = without_source(incident.trace.strip().removesuffix(message)).strip()
    if death := _death_in(message or trace):
        message = f"{death}\n{message}"
    return f"{message}\n\n{trace}".strip()


def _death_in(text: str) -> str:
    """Such as `crash (SIGSEGV) in a rank`, if a failure's text reports a crash or a hang."""
    if killed := _RANK_KILLED.search(text):
        signal_or_status = next(filter(None, killed.groups()))
        is_signal = signal_or_status.startswith("SIG")
        how = signal_or_status if is_signal else exit_name(int(signal_or_status))
        return f"crash ({how}) in a rank"
    if _RANK_HUNG.search(text):
        return "timeout in a rank"
    if _PYTEST_TIMEOUT.match(text):
        return "timeout (ended by pytest-timeout)"
    return ""
