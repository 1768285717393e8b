"""`--maxfail`: ending a run once enough of its findings are confirmed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from runner.model.records import Record
from runner.support.stop import Stop
from runner.support.text import count


@dataclass
class Allowance:
    """How many findings one command may have, over all of its suites."""

    most: int
    found: int = 0


@dataclass(frozen=True)
class FailureLimit:
    allowance: Allowance
    fails_the_run: Callable[[Record], bool] = field(repr=False)

    def enter(self, records: Iterable[Record], stop: Stop) -> None:
        """Count the results of a file that has had all of its retries."""
        allowance = self.allowance
        allowance.found += sum(map(self.fails_the_run, records))
        if allowance.found >= allowance.most:
            findings = count(allowance.found, "confirmed finding")
            stop.request(f"stopped by --maxfail {allowance.most}, after {findings}")
