"""The stages through which a file goes, and the task that takes it through each of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from runner.execution.account import Account
from runner.execution.job import Job
from runner.execution.order import stretches, victims_first
from runner.model.ids import ResultKey
from runner.plugin.config import FileConfig

MAX_STREAK = 20
_MAX_WARM_STREAK = 3


class Stage(Enum):
    """What a file needs next. After each launch, the file is in the first stage that applies."""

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
    tests: Sequence[ResultKey] = ()
    """In the order in which they run. Tests that have not been collected yet are not listed."""
    lead_in: Sequence[ResultKey] = ()
    """Those of `tests` that run only for their effect on the process. They get no attempt."""


@dataclass(frozen=True)
class Task:
    """One file's share of a launch."""

    file: str
    config: FileConfig
    seconds: float
    has_serial_tests: bool
    is_retry: bool
    """Whether the file has been launched before."""
    is_warm: bool = False


def next_step(account: Account, job: Job) -> Step | None:
    """None if the file needs nothing more."""
    if job.expectations.skips_file(account.planned.file):
        return None
    if not job.retries.runs_tests:
        return None if account.launches else Step(Stage.RETRYING_FILE)
    steps = (find(account, job) for find in (_test, _retry_tests, _check_order, _retry_file))
    return next(filter(None, steps), None)


def is_given_up(account: Account, job: Job) -> bool:
    return account.streak >= MAX_STREAK and bool(_waiting(account, job))


def lacks_order_check(account: Account, job: Job) -> bool:
    """Whether a result has had all its retries, and is still due an attempt in order."""
    return _check_order(account, job) is not None and _retry_tests(account, job) is None


def _waiting(account: Account, job: Job) -> list[ResultKey]:
    skips = job.expectations.skips
    return [key for key, tried in account.tests.items() if not tried and not skips(*key)]


def _test(account: Account, job: Job) -> Step | None:
    waiting = _waiting(account, job)
    is_unknown = not account.tests and (account.wants_own_retry or not account.own)
    if is_unknown or waiting or account.was_cut_short or account.may_have_more_variants:
        return Step(Stage.TESTING, waiting)
    return None


def _retry_tests(account: Account, job: Job) -> Step | None:
    suspects = [record.key for record in account.tried() if job.retries.wants_retry(record)]
    if not suspects:
        return None
    ordered = suspects if job.retries.keeps_order else victims_first(account, suspects)
    return Step(Stage.RETRYING_TESTS, ordered)


def _check_order(account: Account, job: Job) -> Step | None:
    wanted = job.retries.order_checks(list(account.tried()))
    for tests in stretches(account, wanted):
        # A test with nothing before it has already been retried just as it runs in order.
        if len(tests) > 1 or account.tests[tests[0]][0].split:
            return Step(Stage.CHECKING_ORDER, tests, [key for key in tests if key not in wanted])
    return None


def _retry_file(account: Account, job: Job) -> Step | None:
    if not account.wants_own_retry:
        return None
    culprits = [key for key in account.tests if key in account.culprits]
    return Step(Stage.RETRYING_FILE, culprits, culprits)


def task_for(step: Step, account: Account, job: Job) -> Task:
    planned = account.planned
    share = len(step.tests) / len(account.tests) if account.tests else 1
    is_repeat = step.stage is not Stage.TESTING or account.wants_own_retry
    is_cold = (is_repeat and job.retries.retries_cold) or job.is_retry or account.needs_cold
    return Task(
        planned.file,
        _config(step, account),
        seconds=share * planned.seconds,
        has_serial_tests=not account.serial.isdisjoint(step.tests),
        is_retry=account.launches > 0 or job.is_retry,
        is_warm=job.warm and not is_cold and account.streak < _MAX_WARM_STREAK,
    )


def _config(step: Step, account: Account) -> FileConfig:
    planned, lead_in = account.planned, _by_variant(step.lead_in)
    if step.stage is Stage.TESTING:
        # The process is told what not to run, since it may collect tests that are not known yet.
        settled = (key for key, tried in account.tests.items() if tried)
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
