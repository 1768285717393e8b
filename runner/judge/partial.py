"""The files that ended cleanly, but would perhaps not have if all of their tests had run.

A file can fail because of some of its tests, as in the teardown of one class. A run without those
tests then ends cleanly, which is no XPASS, and no evidence against the file's line in the table.
"""

from collections.abc import Sequence

from runner.judge.tally import nights_in
from runner.model.coverage import Coverage
from runner.model.records import FAILURES, Record
from runner.model.runs import Run


def speaks_for_whole_file(file: Record, run: Run, runs: Sequence[Run]) -> bool:
    """Whether a file's clean end in `run`, which is one of `runs`, speaks for the whole file."""
    share = run.info.files.get(file.id)
    if share is None:
        return True
    parts = _shards_beside(run, runs) if share.parts > 1 else [run]
    others = (record for part in parts if part is not run for record in part.records)
    attempts = (attempt for other in others if other.key == file.key for attempt in other.attempts)
    has_failed_elsewhere = any(attempt.outcome in FAILURES for attempt in attempts)
    return Coverage.of(parts).owes_file(file.id) and not has_failed_elsewhere


def _shards_beside(run: Run, runs: Sequence[Run]) -> list[Run]:
    subject = run.info.suite, run.info.family
    nights = nights_in([each for each in runs if (each.info.suite, each.info.family) == subject])
    return next(night for night in nights if any(each is run for each in night))
