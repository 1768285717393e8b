"""`--maxfail`: ending a run once enough of its findings are confirmed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from runner.model.records import Record
from runner.support.stop import Stop
from runner.support.text import count


@dataclass(frozen=True)
class FailureLimit:
    most: int
    fails_the_run: Callable[[Record], bool]

    def enter(self, records: Iterable[Record], stop: Stop) -> None:
        """Count the results of a file that has had all of its retries."""
        stop.findings += sum(map(self.fails_the_run, records))
        if stop.findings >= self.most:
            findings = count(stop.findings, "confirmed finding")
            stop.request(f"stopped by --maxfail {self.most}, after {findings}")
