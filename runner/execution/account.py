"""One file's account in the ledger: what all of its launches so far have shown."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.drivers.file_run import Collected, FileRun, Reach
from runner.drivers.launch import Room
from runner.execution.neighbours import room_needed
from runner.execution.retries import RetryPolicy
from runner.model.ids import ResultKey, TestId, is_distributed
from runner.model.plan import PlannedFile
from runner.model.records import (
    ABNORMAL_ENDS,
    FAILURES,
    NOT_RUN,
    Attempt,
    Outcome,
    Record,
    combined,
)

_OTHER_CASE = Attempt(Outcome.SKIPPED, 0, "in the new process this id stood for other parameters")


@dataclass
class Account:
    planned: PlannedFile
    policy: RetryPolicy

    tests: dict[ResultKey, list[Attempt]] = field(default_factory=dict)
    """Every collected test, in the file's own order, with its attempts."""
    totals: dict[str, int] = field(default_factory=dict)
    """For each variant that has been collected: the number of tests in all shards together."""
    cases: dict[ResultKey, str] = field(default_factory=dict)
    """For each test that has failed: a digest of its parameters, which a retry must share."""
    renamed: set[ResultKey] = field(default_factory=set)
    """The earlier names of tests that have since got a result under a new name."""
    serial: set[ResultKey] = field(default_factory=set)
    """The tests that upstream marks as `serial`."""
    put_off: dict[ResultKey, Room] = field(default_factory=dict)
    """The tests that had a result which other workers may have caused. That attempt was dropped,
    and all later ones are made with this much room."""
    leaders: set[ResultKey] = field(default_factory=set)
    """The tests that began a streak of failures, and so may have caused the rest of the streak."""
    enders: set[ResultKey] = field(default_factory=set)
    """The tests that ended their process, so that the next test began a new one."""
    has_a_process_for_each_test: bool = False
    """True for a `--subprocess` file, whose tests cannot affect each other."""

    own: list[Attempt] = field(default_factory=list)
    """The file's own attempts: how its processes fared outside any test."""
    own_room: Room = Room.SHARED
    """As `put_off`, for the file's own result."""
    is_own_put_off: bool = False
    """Whether the attempt that is to replace a dropped one of the file's own is still owed."""
    own_board: str = ""
    """The board of the latest own attempt. The launches on one board make one such attempt."""
    culprits: set[ResultKey] = field(default_factory=set)
    """The tests that had run in a process that then failed outside any test."""
    has_ended_cleanly: bool = False
    """Whether any launch got to the end of the file with no failure outside its tests."""
    was_cut_short: bool = False
    """Whether the latest launch was stopped midway, so that the file may have more tests."""

    shared_on: str = ""
    """The first board on which several processes ran its tests. Empty if there was none."""
    launches: int = 0
    """How many launches have started the file."""
    seconds: float = 0.0
    """The time of those launches in this file."""
    streak: int = 0
    """How many tests in a row have crashed or hung."""
    is_stalled: bool = False
    """Whether the latest launch had its chance and gave nothing that was asked of it."""
    needs_cold: bool = False
    """Whether a warm process has found that it would not test the file as a cold one does."""
    notes: list[str] = field(default_factory=list)

    @property
    def may_have_more_variants(self) -> bool:
        """run_test.py stops at the first backend whose process fails."""
        return any(self.totals) and not self.has_ended_cleanly

    @property
    def wants_own_retry(self) -> bool:
        if self.is_own_put_off:
            return True
        return bool(self.own) and self.policy.wants_retry(self.own_record)

    @property
    def own_record(self) -> Record:
        return Record(TestId(self.planned.file), "", tuple(self.own))

    def room_for(self, key: ResultKey) -> Room:
        """What a launch of this test must have to itself."""
        return self.put_off.get(key, Room.DEVICE if key in self.serial else Room.SHARED)

    def tried(self) -> Iterator[Record]:
        """A record of each test that has an attempt."""
        return (Record(*key, tuple(attempts)) for key, attempts in self.tests.items() if attempts)

    def enter(self, run: FileRun) -> bool:
        """Enter what one launch has shown, and say whether that brings the file any further."""
        extent, wanted_own_retry = self._extent(), self.wants_own_retry
        has_advanced = any(self._is_asked_for(key, new) for key, new in run.tests.items() if new)
        tests = self._without_renamed(run)
        for collected in run.collections:
            self._enter_collection(collected)
        for key, attempts in tests.items():
            self._enter_attempts(run, key, attempts)
        self.launches += 1
        self.shared_on = self.shared_on or (run.board if run.has_joined else "")
        self.leaders |= run.leaders
        self.enders |= run.enders
        self.was_cut_short = run.reach is Reach.CUT_SHORT
        if run.own is not None and self._enter_own(run, run.own):
            has_advanced |= wanted_own_retry or self.wants_own_retry
        return has_advanced or any(map(operator.gt, self._extent(), extent))

    def _extent(self) -> tuple[int, ...]:
        """Measures of what is known. A launch that raises one of them has found something new."""
        known = len(self.totals), bool(self.tests), len(self.enders)
        rooms = sum(self.put_off.values()), self.own_room
        return *known, *rooms, self.has_ended_cleanly, not self.was_cut_short

    def _is_asked_for(self, key: ResultKey, new: list[Attempt]) -> bool:
        if (tried := self.tests.get(key)) is None:
            return False
        return not tried or new[-1].in_order or self.policy.wants_retry(Record(*key, tuple(tried)))

    def _enter_collection(self, collected: Collected) -> None:
        variant = collected.variant
        self.totals[variant] = max(self.totals.get(variant, 0), collected.total)
        self.serial.update(ResultKey(test, variant) for test in collected.serial)
        self.has_a_process_for_each_test |= collected.is_parent

    def _enter_attempts(self, run: FileRun, key: ResultKey, attempts: list[Attempt]) -> None:
        tried = self.tests.setdefault(key, [])
        if not attempts:
            return
        if not tried and attempts[-1].outcome not in NOT_RUN:
            self.streak = self.streak + 1 if attempts[-1].outcome in ABNORMAL_ENDS else 0
        if (room := self._room_for(attempts[-1])) > run.room:
            self.put_off[key] = max(room, self.put_off.get(key, room))
            return
        passed_alone = key in self.put_off and attempts[-1].outcome not in FAILURES | NOT_RUN
        if not tried and (passed_alone or self.shared_on not in ("", run.board)):
            # The test was left for later, so it has not run after the tests that precede it.
            attempts = [replace(attempt, split=True) for attempt in attempts]
        if (case := run.cases.get(key)) and self.cases.setdefault(key, case) != case:
            self.notes.append(f"{key} has other parameters in each process, so no retry counts")
            attempts = [replace(_OTHER_CASE, in_order=attempts[-1].in_order)]
        tried.extend(attempts)

    def _enter_own(self, run: FileRun, own: Attempt) -> bool:
        """Enter the file's own result, unless it proves nothing. Says whether it was entered."""
        if (room := self._room_for(own)) > run.room:
            self.own_room, self.is_own_put_off = max(room, self.own_room), True
            self.culprits |= run.culprits
            return False
        has_failed = own.outcome in FAILURES
        self.has_ended_cleanly |= not has_failed
        self.culprits |= run.culprits
        # A clean end clears an earlier failure only if the culprits have run, in their own order.
        in_file = [key for key in self.tests if key in self.culprits] if self.culprits else []
        if not has_failed and in_file != [key for key in run.sequence if key in self.culprits]:
            return False
        if run.board and run.board == self.own_board:
            own = combined(self.own.pop(), own)
        self.own.append(own)
        self.own_board = run.board
        self.is_own_put_off &= run.room < self.own_room
        return True

    def _room_for(self, attempt: Attempt) -> Room:
        return room_needed(attempt, is_distributed=is_distributed(self.planned.file))

    def _without_renamed(self, run: FileRun) -> dict[ResultKey, list[Attempt]]:
        """The run's tests. A test whose name changes, as with a pid in it, is owed one result."""
        variants = {found.variant for found in run.collections} & self.totals.keys()
        gone = [key for key in self.tests if key.variant in variants and key not in run.tests]
        gone = [key for key in gone if key not in self.renamed]
        new = [key for key in run.tests if key.variant in variants and key not in self.tests]
        if not gone or len(gone) != len(new):
            return run.tests
        self.notes.append(f"{gone[0].id} has another name in each process, so no entry can name it")
        # A new name takes the place of each old one that has no result yet. Other new names are
        # kept only if they ran.
        owed = [key for key in gone if not self.tests[key]]
        for key in owed:
            del self.tests[key]
        ran_first = sorted(new, key=lambda key: not run.tests[key])
        spare = {key for key in ran_first[len(owed) :] if not run.tests[key]}
        with_results = [key for key in gone if key in self.tests]
        self.renamed.update(with_results[: len(gone) - len(owed) - len(spare)])
        return {key: attempts for key, attempts in run.tests.items() if key not in spare}
