"""The page's rows for lost tests. They follow the rows of the results."""

from collections.abc import Iterator
from dataclasses import dataclass

from runner.assessment.report import Report
from runner.counts.losses import Loss
from runner.model.ids import TestId
from runner.operators.scorecard import Support
from runner.reports.html.states import RowState
from runner.store.plain_junit import run_key
from runner.support.text import count

LOST = "lost"
_NOW = {"absent": "It no longer exists here", "skipped": "PyTorch now skips it"}


@dataclass(frozen=True)
class LostRow:
    run: int
    id: TestId
    variant: str
    state: RowState


def lost_rows(report: Report) -> Iterator[LostRow]:
    """A row for each lost test, and one for those of a file whose names are not known."""
    numbers = {run_key(run.info): number for number, run in enumerate(report.runs)}
    for loss in report.losses:
        run = numbers[run_key(loss.info)]
        for test in loss.tests:
            yield LostRow(run, test.id, test.variant, _state(loss, _NOW[test.now]))
        if (unnamed := loss.lost - len(loss.tests)) > 0:
            headline = f"{count(unnamed, 'test')} by count; --baseline or --history gives the names"
            yield LostRow(run, TestId(loss.file), "", _state(loss, headline))


def _state(loss: Loss, headline: str) -> RowState:
    cause = f"{loss.file} has lost {loss.lost:,} of its {count(loss.out_of, 'test')}"
    if not loss.is_large:
        cause += ", too few to fail the run"
    return RowState(LOST, Support.SKIPPED, cause, headline, forgiven=loss.is_forgiven)
