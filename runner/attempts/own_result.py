"""A file's own result: how its processes fared outside any test."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from runner.drivers.file_run import FileRun
from runner.model.ids import ResultKey
from runner.model.records import FAILURES, Attempt, combined


@dataclass
class OwnResult:
    attempts: list[Attempt] = field(default_factory=list)
    shelved: list[Attempt] = field(default_factory=list)
    """The attempts that are only stored, as in a `Roster`."""
    is_owed: bool = False
    """Whether an attempt was shelved, and has yet to be made again."""
    board: str = ""
    """The board of the latest attempt. The launches on one board make one attempt together."""
    culprits: set[ResultKey] = field(default_factory=set)
    """The tests that had run in a process that then failed outside any test."""
    has_ended_cleanly: bool = False
    """Whether any launch got to the end of the file with no failure outside its tests."""

    def shelve(self, attempt: Attempt) -> None:
        self.shelved.append(attempt)
        self.is_owed = True

    def enter(self, attempt: Attempt, run: FileRun, tests: Iterable[ResultKey]) -> bool:
        """Enter an attempt unless it proves nothing, and say whether it was entered.

        `tests` are the file's tests in their own order.
        """
        if attempt.outcome not in FAILURES:
            self.has_ended_cleanly = True
            if self.culprits_among(tests) != self.culprits_among(run.sequence):
                return False  # Only a clean end after the culprits shows that the failure is gone.
        if run.board and run.board == self.board:
            attempt = combined(self.attempts.pop(), attempt)
        self.attempts.append(attempt)
        self.board = run.board
        return True

    def culprits_among(self, tests: Iterable[ResultKey]) -> list[ResultKey]:
        return [key for key in tests if key in self.culprits]
