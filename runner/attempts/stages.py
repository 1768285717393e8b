"""The stages through which a file goes, and the task that takes it through each of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from runner.attempts.account import MAX_STREAK, Account
from runner.attempts.job import Job
from runner.attempts.order import stretches, victims_first
from runner.attempts.retries import LeadIn
from runner.drivers.launch import Room
from runner.model.ids import ResultKey
from runner.plugin.config import FileConfig

# After this many crashes or hangs in a row, a file goes on cold, in case --warm is their cause.
_MAX_WARM_STREAK = 3


class Stage(Enum):
    """What a file needs next. After each launch, the file is in the first stage that applies."""

    LISTING = auto()
    """The job only collects tests, and the file has not been launched."""
    TESTING = auto()
    """The file has not been collected to its end, or some of its tests have not run."""
    RETRYING_TESTS = auto()
    """The job's policy wants another attempt of some tests, in a new process."""
    CHECKING_ORDER = auto()
    """The policy wants an attempt of some tests after the tests that precede them."""
    RETRYING_FILE = auto()
    """The file failed outside its tests. The tests that had run by then run again, in order."""


@dataclass(frozen=True)
class Step:
    """A file's stage, with the tests that its next launch runs."""

    stage: Stage
    room: Room = Room.SHARED
    """What that launch must have to itself."""
    tests: Sequence[ResultKey] = ()
    """In the order in which they run. Tests that have not been collected yet are not listed."""
    lead_in: Sequence[ResultKey] = ()
    """The tests that run only for their effect on the process. They get no attempt."""


@dataclass(frozen=True)
class Task:
    """What one launch is to do with one file."""

    file: str
    config: FileConfig
    seconds: float
    """How long it is expected to take. Zero if no earlier run has timed the file."""
    room: Room
    """What the launch must have to itself."""
    is_shareable: bool
    """Whether other workers may join the launch, and share the file's tests."""
    is_retry: bool
    """Whether the file has been launched before."""
    is_warm: bool = False


def next_step(account: Account, job: Job) -> Step | None:
    """None if the file needs nothing more."""
    if job.expectations.skips_file(account.planned.file):
        return None
    if not job.retries.runs_tests:
        return None if account.launches else Step(Stage.LISTING)
    # Steps that need the least room come first. The tests that need more thus gather until the end,
    # and then run together.
    is_serial = job.target.tree.is_serial(account.planned.file)
    least = max(account.least_room, Room.DEVICE if is_serial else Room.SHARED)
    finders = (_test, _retry_tests, _check_order, _retry_file)
    steps = (find(account, job, room) for room in Room if room >= least for find in finders)
    return next(filter(None, steps), None)


def is_given_up(account: Account, job: Job) -> bool:
    return account.streak >= MAX_STREAK and bool(_waiting(account, job))


def is_unsettled(account: Account, job: Job) -> bool:
    """Whether the file is owed an attempt that could turn a harmless result into a finding."""
    return account.is_own_put_off or _check_order(account, job, Room.MACHINE) is not None


def _waiting(account: Account, job: Job) -> list[ResultKey]:
    """The collected tests that have no attempt yet, and that the table does not skip."""
    skips = job.expectations.skips
    return [key for key, tried in account.tests.items() if not tried and not skips(*key)]


# Each of the next four functions finds the step of one stage, with the tests that `room` is enough
# for. It returns None if the stage has nothing to do with that much room.


def _test(account: Account, job: Job, room: Room) -> Step | None:
    waiting = [key for key in _waiting(account, job) if account.room_for(key) <= room]
    if not (waiting or _may_have_unknown_tests(account)):
        return None
    # A test that hung beside other workers may really hang because of the tests before it. So the
    # nearest of those run again first.
    hung = {
        key: LeadIn.SHORT for key in waiting if key in account.put_off and key in account.enders
    }
    before = [key for tests in stretches(account, hung) for key in tests if account.tests[key]]
    return Step(Stage.TESTING, room, waiting, before)


def _retry_tests(account: Account, job: Job, room: Room) -> Step | None:
    suspects = [record.key for record in account.tried() if job.retries.wants_retry(record)]
    if not (suspects := [key for key in suspects if account.room_for(key) <= room]):
        return None
    ordered = suspects if job.retries.keeps_order else victims_first(account, suspects)
    return Step(Stage.RETRYING_TESTS, room, ordered)


def _check_order(account: Account, job: Job, room: Room) -> Step | None:
    wanted = job.retries.order_checks(list(account.tried()))
    for tests in stretches(account, wanted):
        # A test of the lead-in that lacks room may not get as far as the damage that it does.
        if any(account.room_for(key) > room for key in tests):
            continue
        # If a test is the first of its process, its retries have already run it as the file's own
        # order does.
        if len(tests) > 1 or account.tests[tests[0]][0].split:
            lead_in = [key for key in tests if key not in wanted]
            return Step(Stage.CHECKING_ORDER, room, tests, lead_in)
    return None


def _retry_file(account: Account, job: Job, room: Room) -> Step | None:
    culprits = [key for key in account.tests if key in account.culprits]
    if not account.wants_own_retry or any(account.room_for(key) > room for key in culprits):
        return None
    return Step(Stage.RETRYING_FILE, room, culprits, culprits)


def _may_have_unknown_tests(account: Account) -> bool:
    is_uncollected = not account.tests and (account.wants_own_retry or not account.own)
    return is_uncollected or account.was_cut_short or account.may_have_more_variants


def task_for(step: Step, account: Account, job: Job) -> Task:
    planned = account.planned
    share = len(step.tests) / len(account.tests) if account.tests else 1
    is_repeat = step.stage is not Stage.TESTING or account.wants_own_retry
    is_cold = (is_repeat and job.retries.retries_cold) or job.is_retry or account.needs_cold
    return Task(
        planned.file,
        _config(step, account),
        seconds=share * planned.seconds,
        room=step.room,
        is_shareable=not is_repeat and step.room is Room.SHARED and job.may_share(planned.file),
        is_retry=account.launches > 0 or job.is_retry,
        is_warm=job.warm and not is_cold and account.streak < _MAX_WARM_STREAK,
    )


def _config(step: Step, account: Account) -> FileConfig:
    planned, lead_in = account.planned, _by_variant(step.lead_in)
    if step.stage is Stage.TESTING:
        # The process is told what not to run, since it may collect tests that are not known yet.
        again = set(step.lead_in)
        settled = [key for key, tried in account.tests.items() if tried and key not in again]
        later = (key for key, room in account.put_off.items() if room > step.room)
        settled += [key for key in later if not account.tests.get(key)]
        return FileConfig(planned.part, planned.parts, _by_variant(settled), lead_in=lead_in)
    return FileConfig(
        planned.part,
        planned.parts,
        only=_by_variant(step.tests),
        lead_in=lead_in,
        in_order=step.stage is Stage.CHECKING_ORDER,
    )


def _by_variant(keys: Iterable[ResultKey]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for key in keys:
        grouped.setdefault(key.variant, []).append(key.id)
    return grouped
