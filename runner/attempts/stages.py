"""The stages through which a file goes, and the step that it takes next."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from runner.attempts.account import Account
from runner.attempts.job import Job
from runner.attempts.retry_order import stretches, victims_first
from runner.drivers.launch import Room
from runner.model.ids import ResultKey
from runner.model.records import Record, has_died


class Stage(Enum):
    """What a file needs next. After each launch, the file is in the first stage that applies."""

    LISTING = auto()
    """The job only collects tests, and the file has not been launched."""
    TESTING = auto()
    """The file has not been collected to its end, or some of its tests have not run."""
    STARTING_OVER = auto()
    """Other workers or a shortcut may be why too many tests are `recovered`. One worker runs the
    file again, with no shortcut."""
    RETRYING_TESTS = auto()
    """The job's policy wants another attempt of some tests, in a new process."""
    CHECKING_ORDER = auto()
    """The policy wants an attempt of some tests after the tests that precede them."""
    CHECKING_SHORTCUTS = auto()
    """Some tests have recovered without the shortcuts that they first took, and take them again."""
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


def next_step(account: Account, job: Job) -> Step | None:
    """None if the file needs nothing more."""
    file = account.planned.file
    if job.expectations.skips_file(file):
        return None
    if not job.retries.runs_tests:
        return None if account.launches.number else Step(Stage.LISTING)
    least = account.rooms.least
    if job.target.tree.is_serial(file):
        least = max(least, Room.DEVICE)
    # Steps that need the least room come first. The tests that need more thus gather until the end,
    # and then run together.
    finders = (_test, _start_over, _retry_tests, _check_order, _check_shortcuts, _retry_file)
    for room in Room:
        if room < least:
            continue
        for find in finders:
            if step := find(account, job, room):
                return step
    return None


def is_given_up(account: Account, job: Job) -> bool:
    return account.streak.is_too_long and bool(_waiting(account, job))


def is_unsettled(account: Account, job: Job) -> bool:
    """Whether the file is owed an attempt that could turn a harmless result into a finding."""
    return account.own.is_owed or _check_order(account, job, Room.MACHINE) is not None


def _waiting(account: Account, job: Job) -> list[ResultKey]:
    """The collected tests that have no attempt yet, and that the table does not skip."""
    skips = job.expectations.skips
    return [key for key, tried in account.roster.attempts.items() if not tried and not skips(*key)]


def _room_for_retry(account: Account, record: Record) -> Room:
    """The last retry is made where other workers cannot be the cause of the failure."""
    room = account.rooms.for_test(record.key)
    if record.attempts and account.policy.is_last_retry(record):
        return max(room, account.rooms.to_confirm(record.attempts))
    return room


# Each of the next six functions finds the step of one stage, with the tests that `room` is enough
# for. It returns None if the stage has nothing to do with that much room.


def _test(account: Account, job: Job, room: Room) -> Step | None:
    waiting = [key for key in _waiting(account, job) if account.rooms.for_test(key) <= room]
    if waiting or _may_have_unknown_tests(account, room):
        return Step(Stage.TESTING, room, waiting)
    return None


def _start_over(account: Account, job: Job, room: Room) -> Step | None:
    if account.launches.has_started_over:
        return None
    records, was_shared = list(account.roster.tried()), account.processes.was_shared
    if not job.retries.wants_one_worker(records, account.planned.parts, was_shared=was_shared):
        return None
    if any(account.rooms.to_confirm(record.attempts) > room for record in records):
        return None
    return Step(Stage.STARTING_OVER, room, list(account.roster.attempts))


def _retry_tests(account: Account, job: Job, room: Room) -> Step | None:
    suspects = []
    for record in account.roster.tried():
        if job.retries.wants_retry(record) and _room_for_retry(account, record) <= room:
            suspects.append(record.key)
    if not suspects:
        return None
    ordered = suspects if job.retries.keeps_order else victims_first(account, suspects)
    return Step(Stage.RETRYING_TESTS, room, ordered)


def _check_order(account: Account, job: Job, room: Room) -> Step | None:
    wanted = {}
    for record in account.roster.tried():
        if lead_in := job.retries.order_check(record, was_shared=account.processes.was_shared):
            wanted[record.key] = lead_in
    for tests in stretches(account, wanted):
        if _room_for_check(account, tests, wanted) <= room and not _ran_just_so(account, tests):
            lead_in_tests = [key for key in tests if key not in wanted]
            return Step(Stage.CHECKING_ORDER, room, tests, lead_in_tests)
    return None


def _check_shortcuts(account: Account, job: Job, room: Room) -> Step | None:
    if account.launches.cannot_check_shortcuts:
        return None
    tests = []
    for record in filter(job.retries.suspects_a_shortcut, account.roster.tried()):
        if _room_for_check(account, [record.key], wanted={record.key}) <= room:
            tests.append(record.key)
    return Step(Stage.CHECKING_SHORTCUTS, room, tests) if tests else None


def _retry_file(account: Account, job: Job, room: Room) -> Step | None:
    if not _may_retry_file(account, room):
        return None
    culprits = account.own.culprits_among(account.roster.attempts)
    # A test that has ended its process may do so again, and must then have had the room to count.
    have_died = {key for key in culprits if has_died(account.roster.attempts[key])}
    if _room_for_check(account, culprits, wanted=have_died) > room:
        return None
    return Step(Stage.RETRYING_FILE, room, culprits, culprits)


def _room_for_check(
    account: Account, tests: Sequence[ResultKey], wanted: Container[ResultKey]
) -> Room:
    """A test of the lead-in counts too. Without room it may not get as far as the damage that it
    does."""
    room = Room.SHARED
    for key in tests:
        room = max(room, account.rooms.for_test(key))
        if key in wanted:
            room = max(room, account.rooms.to_confirm(account.roster.attempts[key]))
    return room


def _ran_just_so(account: Account, tests: Sequence[ResultKey]) -> bool:
    """The first test of a process has no predecessors, so an undisturbed attempt was in order."""
    if len(tests) > 1 or account.processes.was_shared:
        return False
    attempts = account.roster.attempts[tests[0]]
    return not (attempts[0].split or attempts[-1].crowded)


def _may_retry_file(account: Account, room: Room) -> bool:
    return account.wants_own_retry and _room_for_retry(account, account.own_record) <= room


def _may_have_unknown_tests(account: Account, room: Room) -> bool:
    if account.launches.was_cut_short or account.may_have_more_variants:
        return True
    if account.roster.attempts:
        return False
    return not account.own.attempts or _may_retry_file(account, room)
