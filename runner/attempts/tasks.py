"""The task that takes a file through its next step: what one launch is told to do with it."""

from collections.abc import Iterable
from dataclasses import dataclass

from runner.attempts.account import Account
from runner.attempts.job import Job
from runner.attempts.stages import Stage, Step
from runner.drivers.launch import Room
from runner.model.ids import ResultKey
from runner.model.shortcuts import Shortcut
from runner.plugin.config import FileConfig

# After this many crashes or hangs in a row, a file goes on without shortcuts, in case they are why.
_MAX_STREAK_WITH_SHORTCUTS = 3


@dataclass(frozen=True)
class Task:
    file: str
    config: FileConfig
    seconds: float | None
    """How long it is expected to take. None if nothing has timed its tests."""
    room: Room
    """What the launch must have to itself."""
    is_shareable: bool
    """Whether other workers may join the launch, and share the file's tests."""
    is_retry: bool
    """Whether the file has been launched before."""
    shortcuts: frozenset[Shortcut] = frozenset()
    """The shortcuts that the launch may take."""


def task_for(step: Step, account: Account, job: Job) -> Task:
    file, launches = account.planned.file, account.launches
    is_repeat = step.stage is not Stage.TESTING or account.wants_own_retry
    is_for_one_worker = is_repeat or launches.has_started_over or step.room is not Room.SHARED
    if is_repeat and launches.number:
        seconds: float | None = _seconds_again(step, account)
    else:
        seconds = _seconds_planned(step, account)
    return Task(
        file,
        _config(step, account),
        seconds=seconds,
        room=step.room,
        is_shareable=job.may_share(file) and not is_for_one_worker,
        is_retry=launches.number > 0 or job.is_retry,
        shortcuts=_shortcuts(step, account, job, is_repeat=is_repeat),
    )


def _seconds_planned(step: Step, account: Account) -> float | None:
    """The step's share of the time that the file took in an earlier run."""
    if not account.planned.seconds:
        return None
    collected = len(account.roster.attempts)
    share = len(step.tests) / collected if collected else 1
    return share * account.planned.seconds


def _seconds_again(step: Step, account: Account) -> float:
    """A repeat is expected to end as the latest attempts did.

    So the retry of a hang starts early. Quick retries, such as that of a failed import, gather
    until the end of the run, where many of them share one start of run_test.py.
    """
    latest = account.own.attempts[-1:] if account.wants_own_retry else []
    for key in step.tests:
        latest += account.roster.attempts[key][-1:]
    return sum(attempt.seconds for attempt in latest)


def _shortcuts(step: Step, account: Account, job: Job, *, is_repeat: bool) -> frozenset[Shortcut]:
    """The one rule for everything that only saves time: what confirms a result does without."""
    confirms = job.is_retry or (is_repeat and not job.retries.retries_take_shortcuts)
    keeps_dying = account.streak.length >= _MAX_STREAK_WITH_SHORTCUTS
    is_in_doubt = keeps_dying or account.launches.has_started_over
    if (confirms or is_in_doubt) and step.stage is not Stage.CHECKING_SHORTCUTS:
        return frozenset()
    return job.shortcuts - {Shortcut.WARM} if account.launches.needs_cold else job.shortcuts


def _config(step: Step, account: Account) -> FileConfig:
    part, parts = account.planned.part, account.planned.parts
    if step.stage is Stage.STARTING_OVER:
        return FileConfig(part, parts, starts_over=True)
    if step.stage is Stage.TESTING:
        # The process is told what not to run, since it may collect tests that are not known yet.
        settled = []
        for key, attempts in account.roster.attempts.items():
            waits_for_room = account.rooms.lacked.get(key, Room.SHARED) > step.room
            if attempts or waits_for_room:
                settled.append(key)
        return FileConfig(part, parts, _by_variant(settled))
    return FileConfig(
        part,
        parts,
        only=_by_variant(step.tests),
        lead_in=_by_variant(step.lead_in),
        in_order=step.stage is Stage.CHECKING_ORDER,
        checks_shortcuts=step.stage is Stage.CHECKING_SHORTCUTS,
    )


def _by_variant(keys: Iterable[ResultKey]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for key in keys:
        grouped.setdefault(key.variant, []).append(key.id)
    return grouped
