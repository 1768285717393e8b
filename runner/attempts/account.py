"""One file's account in the ledger: what all of its launches so far have shown."""

import operator
from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.attempts.neighbours import room_needed
from runner.attempts.retries import RetryPolicy
from runner.drivers.file_run import Collected, FileRun, Reach
from runner.drivers.launch import Room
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
    that_ran,
)

MAX_STREAK = 20
"""A file is given up after this many of its tests have crashed or hung in a row."""
_OTHER_CASE = Attempt(Outcome.SKIPPED, 0, "in the new process this id stood for other parameters")


@dataclass
class Account:
    planned: PlannedFile
    policy: RetryPolicy

    # What is known of the file's tests.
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

    # What is known of the file outside its tests.
    own: list[Attempt] = field(default_factory=list)
    """The file's own attempts: how its processes fared outside any test."""
    is_own_put_off: bool = False
    """Whether an own attempt was dropped, as in `put_off`, and has yet to be made again."""
    own_board: str = ""
    """The board of the latest own attempt. The launches on one board make one such attempt."""
    culprits: set[ResultKey] = field(default_factory=set)
    """The tests that had run in a process that then failed outside any test."""
    has_ended_cleanly: bool = False
    """Whether any launch got to the end of the file with no failure outside its tests."""
    was_cut_short: bool = False
    """Whether the latest launch was stopped midway, so that the file may have more tests."""

    # How the launches have gone, and what the next one needs.
    launches: int = 0
    """How many launches have started the file."""
    seconds: float = 0.0
    """The time that those launches spent on this file."""
    streak: int = 0
    """How many tests in a row have crashed or hung."""
    counted: set[ResultKey] = field(default_factory=set)
    """The tests that a streak has counted. One that is put off and dies again counts once."""
    least_room: Room = Room.SHARED
    """What every further launch must have to itself, because other workers may have made the
    file as a whole fail."""
    startup_error: str = ""
    """If the latest launch for the file ended before it started any file: why."""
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

    def processes(self) -> Iterator[list[ResultKey]]:
        """The tests of each process, if one worker runs the whole file without interruption."""
        process: list[ResultKey] = []
        for key in self.tests:
            if process and not self._shares_a_process(process[-1], key):
                yield process
                process = []
            process.append(key)
        yield process

    def enter(self, run: FileRun) -> bool:
        """Enter what one launch has shown, and say whether that brings the file any further."""
        extent, wanted_own_retry = self._extent(), self.wants_own_retry
        has_advanced = any(self._is_asked_for(key, new) for key, new in run.tests.items() if new)
        tests = self._without_renamed(run)
        for collected in run.collections:
            self._enter_collection(collected)
        self.leaders |= run.leaders
        self.enders |= run.enders
        cut_off = set(self._cut_off_from_predecessors({*run.sequence}))
        for key, attempts in tests.items():
            self._enter_attempts(run, key, attempts, is_cut_off=key in cut_off)
        self.launches += 1
        self.startup_error = ""
        self.was_cut_short = run.reach is Reach.CUT_SHORT
        if run.own is not None and self._enter_own(run, run.own):
            has_advanced |= wanted_own_retry or self.wants_own_retry
        return has_advanced or any(map(operator.gt, self._extent(), extent))

    def enter_startup_error(self, error: str, room: Room) -> None:
        """Enter a launch that ended before it started any file.

        Other workers may have taken the memory that it needed, so beside them it is tried twice.
        """
        self.is_stalled = room is Room.MACHINE or bool(self.startup_error)
        self.startup_error = error

    def _extent(self) -> tuple[int, ...]:
        """Measures of what is known. A launch that raises one of them has found something new."""
        known = len(self.totals), bool(self.tests), len(self.enders)
        rooms = sum(self.put_off.values()), self.least_room
        return *known, *rooms, self.has_ended_cleanly, not self.was_cut_short

    def _is_asked_for(self, key: ResultKey, new: list[Attempt]) -> bool:
        """Whether the new attempts are of a known test that was waiting for an attempt."""
        if (tried := self.tests.get(key)) is None:
            return False
        return not tried or new[-1].in_order or self.policy.wants_retry(Record(*key, tuple(tried)))

    def _shares_a_process(self, test: ResultKey, next_test: ResultKey) -> bool:
        if self.has_a_process_for_each_test or test in self.enders:
            return False
        return test.variant == next_test.variant

    def _cut_off_from_predecessors(self, ran_now: Set[ResultKey]) -> Iterator[ResultKey]:
        """The tests that follow a test which ran in an earlier launch, and not in this one.

        That happens to what is left of a shared or resumed file, and to serial and put-off tests.
        """
        for process in self.processes():
            for position, key in enumerate(process):
                if key not in ran_now and that_ran(self.tests[key]):
                    yield from process[position + 1 :]
                    break

    def _enter_collection(self, collected: Collected) -> None:
        variant = collected.variant
        self.totals[variant] = max(self.totals.get(variant, 0), collected.total)
        self.serial.update(ResultKey(test, variant) for test in collected.serial)
        self.has_a_process_for_each_test |= collected.is_parent

    def _enter_attempts(
        self, run: FileRun, key: ResultKey, attempts: list[Attempt], *, is_cut_off: bool
    ) -> None:
        tried = self.tests.setdefault(key, [])
        if not attempts:
            return
        if not tried and attempts[-1].outcome not in NOT_RUN:
            self._follow_streak(key, attempts[-1])
        if (room := self._room_needed(attempts[-1])) > run.room:
            self._put_off(key, room)
            return
        if is_cut_off and not tried:
            attempts = [replace(attempt, split=True) for attempt in attempts]
        if (case := run.cases.get(key)) and self.cases.setdefault(key, case) != case:
            self.notes.append(f"{key} has other parameters in each process, so no retry counts")
            attempts = [replace(_OTHER_CASE, in_order=attempts[-1].in_order)]
        tried.extend(attempts)

    def _follow_streak(self, key: ResultKey, attempt: Attempt) -> None:
        if attempt.outcome not in ABNORMAL_ENDS:
            self.streak = 0
        elif key not in self.counted:
            self.counted.add(key)
            self.streak += 1

    def _put_off(self, key: ResultKey, room: Room) -> None:
        """Drop an attempt that other workers may have spoilt, and ask for one with more room."""
        self.put_off[key] = max(room, self.put_off.get(key, room))
        if self.streak >= MAX_STREAK:
            # Other workers may have caused the whole streak. The file moves away from them, and is
            # given up only if its next test dies there too.
            self.streak, self.least_room = MAX_STREAK - 1, max(room, self.least_room)
            self.counted.clear()

    def _enter_own(self, run: FileRun, own: Attempt) -> bool:
        """Enter the file's own result, unless it proves nothing. Says whether it was entered."""
        self.culprits |= run.culprits
        if (room := self._room_needed(own)) > run.room:
            self.least_room, self.is_own_put_off = max(room, self.least_room), True
            return False
        if own.outcome not in FAILURES:
            self.has_ended_cleanly = True
            if not self._has_run_the_culprits(run):
                return False  # This clean end does not show that the earlier failure is gone.
        if run.board and run.board == self.own_board:
            own = combined(self.own.pop(), own)
        self.own.append(own)
        self.own_board = run.board
        self.is_own_put_off &= run.room < self.least_room
        return True

    def _has_run_the_culprits(self, run: FileRun) -> bool:
        """Whether the launch ran all culprits, in the file's own order. True if there are none."""
        in_file = [key for key in self.tests if key in self.culprits]
        return in_file == [key for key in run.sequence if key in self.culprits]

    def _room_needed(self, attempt: Attempt) -> Room:
        return room_needed(attempt, is_distributed=is_distributed(self.planned.file))

    def _without_renamed(self, run: FileRun) -> dict[ResultKey, list[Attempt]]:
        """The run's tests, less the new names that would give a known test a second result.

        A test's name can change in every process, as when it holds a pid. Such a test is owed one
        result, under any of its names.
        """
        old_names, new_names = self._changed_names(run)
        if not old_names or len(old_names) != len(new_names):
            return run.tests
        example = old_names[0].id
        self.notes.append(f"{example} has another name in each process, so no entry can name it")
        # An old name that has no result gives its place to a new name, preferably one that ran.
        with_results = [key for key in old_names if self.tests[key]]
        replaced = [key for key in old_names if not self.tests[key]]
        for key in replaced:
            del self.tests[key]
        # Any further new name is kept only if it ran.
        ran_first = sorted(new_names, key=lambda key: not run.tests[key])
        dropped = {key for key in ran_first[len(replaced) :] if not run.tests[key]}
        self.renamed.update(with_results[: len(with_results) - len(dropped)])
        return {key: attempts for key, attempts in run.tests.items() if key not in dropped}

    def _changed_names(self, run: FileRun) -> tuple[list[ResultKey], list[ResultKey]]:
        """The known tests that this launch did not collect, and those that only it collected."""
        variants = {found.variant for found in run.collections} & self.totals.keys()
        gone = [key for key in self.tests if key.variant in variants and key not in run.tests]
        new = [key for key in run.tests if key.variant in variants and key not in self.tests]
        return [key for key in gone if key not in self.renamed], new
