"""One file's account in the ledger: what all of its launches so far have shown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from runner.attempts.launches import Launches
from runner.attempts.own_result import OwnResult
from runner.attempts.processes import Processes
from runner.attempts.retries import RetryPolicy
from runner.attempts.rooms import Rooms
from runner.attempts.roster import Roster
from runner.attempts.streak import Streak
from runner.drivers.file_run import FileRun, Reach
from runner.drivers.launch import Room
from runner.model.ids import ResultKey, TestId
from runner.model.plan import PlannedFile
from runner.model.records import (
    ABNORMAL_ENDS,
    FAILURES,
    Attempt,
    Interference,
    Outcome,
    Record,
    set_aside,
    with_shortcuts,
)
from runner.model.shortcuts import Shortcut, named

_OTHER_CASE = Attempt(Outcome.SKIPPED, 0, "in the new process this id stood for other parameters")


class _Knowledge(NamedTuple):
    """Measures of what is known of a file, besides its results."""

    variants: int
    has_tests: bool
    process_ends: int
    room_for_tests: int
    room_for_file: int
    has_ended_cleanly: bool
    was_seen_to_its_end: bool

    def exceeds(self, earlier: "_Knowledge") -> bool:
        """Whether any measure has risen."""
        return any(now > before for now, before in zip(self, earlier, strict=True))


@dataclass
class Account:
    planned: PlannedFile
    policy: RetryPolicy
    rooms: Rooms
    roster: Roster = field(default_factory=Roster)
    processes: Processes = field(default_factory=Processes)
    own: OwnResult = field(default_factory=OwnResult)
    streak: Streak = field(default_factory=Streak)
    launches: Launches = field(default_factory=Launches)
    notes: list[str] = field(default_factory=list)

    @property
    def may_have_more_variants(self) -> bool:
        """run_test.py stops at the first backend whose process fails."""
        return any(self.roster.totals) and not self.own.has_ended_cleanly

    @property
    def wants_own_retry(self) -> bool:
        if self.own.is_owed:
            return True
        return bool(self.own.attempts) and self.policy.wants_retry(self.own_record)

    @property
    def own_record(self) -> Record:
        """The file's own result, without its shelved attempts."""
        return Record(TestId(self.planned.file), "", tuple(self.own.attempts))

    def records(self) -> Iterator[Record]:
        """The records as they are stored. In each, the shelved attempts come first."""
        for key, attempts in self.roster.attempts.items():
            yield self._stored(Record(*key, tuple(attempts)), self.roster.shelved.get(key, ()))
        if self.own.shelved or self.own.attempts or not self.roster.attempts:
            yield self._stored(self.own_record, self.own.shelved)

    def enter(self, run: FileRun) -> bool:
        """Enter what one launch has shown, and say whether that brings the file any further."""
        if run.starts_over:
            self._start_over()
        knew = self._knowledge()
        wanted_own_retry = self.wants_own_retry
        has_delivered = any(self._is_asked_for(key, new) for key, new in run.tests.items() if new)

        self._enter_tests(run)
        self.launches.number += 1
        self.launches.startup_error = ""
        self.launches.was_cut_short = run.reach is Reach.CUT_SHORT
        if run.checks_shortcuts:
            self._end_check_of_shortcuts(run, has_delivered=has_delivered)
            return True
        if run.own is not None and self._enter_own(run, run.own):
            has_delivered |= wanted_own_retry or self.wants_own_retry
        return has_delivered or self._knowledge().exceeds(knew)

    def enter_failed_join(self, attempt: Attempt, room: Room) -> None:
        """Enter the failure of a worker that joined the file, and ran no test of it."""
        weighed, _ = self.rooms.weigh(attempt, room)
        self.own.shelve(_due_to_the_split(weighed))

    def _stored(self, record: Record, shelved: Sequence[Attempt]) -> Record:
        record = self.policy.counted(record, was_shared=self.processes.was_shared)
        return replace(record, attempts=(*shelved, *record.attempts)) if shelved else record

    def _knowledge(self) -> _Knowledge:
        return _Knowledge(
            variants=len(self.roster.totals),
            has_tests=bool(self.roster.attempts),
            process_ends=len(self.processes.enders),
            room_for_tests=sum(self.rooms.lacked.values()),
            room_for_file=self.rooms.least,
            has_ended_cleanly=self.own.has_ended_cleanly,
            was_seen_to_its_end=not self.launches.was_cut_short,
        )

    def _is_asked_for(self, key: ResultKey, new: list[Attempt]) -> bool:
        """Whether the new attempts are of a known test that was waiting for an attempt."""
        if (tried := self.roster.attempts.get(key)) is None:
            return False
        if not tried or new[-1].in_order:
            return True
        record = Record(*key, tuple(tried))
        return self.policy.wants_retry(record) or self.policy.suspects_a_shortcut(record)

    def _enter_tests(self, run: FileRun) -> None:
        ignored = self._follow_new_names(run)
        for collected in run.collections:
            variant, totals = collected.variant, self.roster.totals
            totals[variant] = max(totals.get(variant, 0), collected.total)
            self.rooms.serial.update(ResultKey(test, variant) for test in collected.serial)
        self.processes.enter(run)

        cut_off = self.processes.cut_off(self.roster, set(run.sequence))
        for key, attempts in run.tests.items():
            if key in ignored:
                continue
            tried = self.roster.attempts.setdefault(key, [])
            is_split = not tried and key in cut_off
            for attempt in attempts:
                self._enter_attempt(run, key, replace(attempt, split=True) if is_split else attempt)

    def _follow_new_names(self, run: FileRun) -> set[ResultKey]:
        """Deal with the tests that have another name in this launch. Returns those to ignore."""
        old_names, new_names = self.roster.changed_names(run)
        if old_names:
            example = old_names[0].id
            self.notes.append(
                f"{example} has another name in each process, so no entry can name it"
            )
        return self.roster.rename(run, old_names, new_names)

    def _enter_attempt(self, run: FileRun, key: ResultKey, attempt: Attempt) -> None:
        tried = self.roster.attempts[key]
        if not tried:
            self.streak.follow(key, attempt)
        attempt, room = self.rooms.weigh(attempt, run.room)
        if not tried and self.streak.is_too_long and room > run.room:
            # Other workers may have caused the whole streak, so the file moves away from them.
            self.rooms.widen(room)
            self.streak.allow_one_more()
        if attempt.outcome is Outcome.SET_ASIDE:
            self.roster.shelve(key, attempt)
            self.rooms.lacked[key] = max(room, self.rooms.for_test(key))
            return
        if not self.roster.is_same_case(key, run.cases.get(key, "")):
            self.notes.append(f"{key} has other parameters in each process, so no retry counts")
            attempt = replace(_OTHER_CASE, in_order=attempt.in_order)
        if run.checks_shortcuts and tried:
            # The last attempt decides the status, so this one goes beside the first. It is marked
            # like the first even if it found no use for a shortcut.
            tried.insert(1, with_shortcuts(attempt, tried[0].shortcuts))
        else:
            tried.append(attempt)

    def _enter_own(self, run: FileRun, attempt: Attempt) -> bool:
        """Enter the file's own result, and say whether it counts."""
        self.own.culprits |= run.culprits
        attempt, room = self.rooms.weigh(attempt, run.room)
        if attempt.outcome is Outcome.SET_ASIDE:
            self.own.shelve(attempt)
            self.rooms.widen(room)
            return False
        is_entered = self.own.enter(attempt, run, self.roster.attempts)
        if is_entered and run.room >= self.rooms.least:
            self.own.is_owed = False
        return is_entered

    def _end_check_of_shortcuts(self, run: FileRun, *, has_delivered: bool) -> None:
        """How such a launch ends says nothing of the file, since no shortcut may decide that."""
        self.launches.cannot_check_shortcuts = not has_delivered
        if run.own and run.own.outcome in FAILURES:
            what = "failed outside its tests when it took its shortcuts again"
            self.notes.append(f"{self.planned.file} {what}; see {run.own.log}")

    def _why_it_starts_over(self) -> str:
        file = self.planned.file
        note = f"{file} had too many recovered results, so one worker ran it again whole"
        taken: set[Shortcut] = set()
        for record in self.roster.tried():
            taken.update(record.attempts[0].shortcuts)
        if taken:
            note += f", without {named(sorted(taken))}"
        if self.processes.was_shared:
            note += (
                "; to stop workers from sharing it, give its suite `split: false` in suites.yaml"
            )
        return note

    def _start_over(self) -> None:
        """Shelve every attempt, so that the file goes on as if one worker had had it all along."""
        self.notes.append(self._why_it_starts_over())
        for key, attempts in self.roster.attempts.items():
            for attempt in attempts:
                self.roster.shelve(key, _due_to_the_split(attempt))
            attempts.clear()
        old = self.own
        self.own = OwnResult(shelved=old.shelved, is_owed=old.is_owed)
        for attempt in old.attempts:
            if attempt.outcome in FAILURES:
                self.own.shelve(_due_to_the_split(attempt))
        self.processes, self.streak = Processes(), Streak()
        self.launches.has_started_over = True


def _due_to_the_split(attempt: Attempt) -> Attempt:
    """An attempt that one worker alone might not have made. A crash or a hang still counts."""
    if attempt.outcome in ABNORMAL_ENDS:
        return replace(attempt, interference=Interference.SPLIT)
    return set_aside(attempt, Interference.SPLIT)
