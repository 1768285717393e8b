"""How many of a file's tests have crashed or hung in a row."""

from dataclasses import dataclass, field

from runner.model.ids import ResultKey
from runner.model.records import ABNORMAL_ENDS, NOT_RUN, Attempt

MAX_STREAK = 20
"""A file is given up after this many of its tests have crashed or hung in a row."""


@dataclass
class Streak:
    length: int = 0
    counted: set[ResultKey] = field(default_factory=set)
    """The tests that have died. One that is set aside and dies again counts once."""

    @property
    def is_too_long(self) -> bool:
        return self.length >= MAX_STREAK

    def follow(self, key: ResultKey, attempt: Attempt) -> None:
        """Take in the attempt of a test that had no result yet."""
        if attempt.outcome in NOT_RUN:
            return
        if attempt.outcome not in ABNORMAL_ENDS:
            self.length = 0
        elif key not in self.counted:
            self.counted.add(key)
            self.length += 1

    def allow_one_more(self) -> None:
        """Let the next test decide whether the file is given up."""
        self.length = MAX_STREAK - 1
        self.counted.clear()
