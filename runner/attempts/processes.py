"""Which tests of a file would share a process, and so could affect each other."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field

from runner.attempts.roster import Roster
from runner.drivers.file_run import FileRun
from runner.model.ids import ResultKey
from runner.model.records import that_ran


@dataclass
class Processes:
    enders: set[ResultKey] = field(default_factory=set)
    """The tests that ended their process, so that the next test began a new one."""
    leaders: set[ResultKey] = field(default_factory=set)
    """The tests that began a streak of failures, and so may have caused the rest of the streak."""
    is_one_for_each_test: bool = False
    """True for a `--subprocess` file, whose tests cannot affect each other."""
    was_shared: bool = False
    """Whether several workers have run the file's tests at once."""

    def enter(self, run: FileRun) -> None:
        self.enders |= run.enders
        self.leaders |= run.leaders
        self.is_one_for_each_test |= any(collected.is_parent for collected in run.collections)
        self.was_shared |= run.has_joined

    def of_one_worker(self, roster: Roster) -> Iterator[list[ResultKey]]:
        """The tests of each process, if one worker runs the whole file without interruption."""
        process: list[ResultKey] = []
        for key in roster.attempts:
            if process and not self._is_shared_by(process[-1], key):
                yield process
                process = []
            process.append(key)
        yield process

    def cut_off(self, roster: Roster, ran_now: Set[ResultKey]) -> set[ResultKey]:
        """The tests that follow a test which ran in an earlier launch, and not in this one.

        That happens to what is left of a shared or resumed file, and to tests that waited for room.
        """
        cut_off = set()
        for process in self.of_one_worker(roster):
            for position, key in enumerate(process):
                has_run = key in roster.shelved or that_ran(roster.attempts[key])
                if has_run and key not in ran_now:
                    cut_off.update(process[position + 1 :])
                    break
        return cut_off

    def _is_shared_by(self, test: ResultKey, next_test: ResultKey) -> bool:
        if self.is_one_for_each_test or test in self.enders:
            return False
        return test.variant == next_test.variant
