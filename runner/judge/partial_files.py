"""The files that ended cleanly, but would perhaps not have if all of their tests had run.

A file can fail because of some of its tests, as in the teardown of one class. A run without those
tests then ends cleanly, which is no XPASS, and no evidence against the file's line in the table.
"""

from collections.abc import Sequence

from runner.model.coverage import Coverage
from runner.model.nights import nights_of
from runner.model.records import FAILURES, Attempt
from runner.model.runs import Run, records_of


def speaks_for_whole_file(file: str, run: Run, runs: Sequence[Run]) -> bool:
    """Whether a file's clean end in `run`, which is one of `runs`, holds for all of its tests."""
    if file not in run.info.files:
        return True
    parts = _runs_with_parts(file, run, runs)
    return Coverage.of(parts).owes_file(file) and not _fails_in_another_shard(file, run, parts)


def is_outweighed(file: str, attempts: Sequence[Attempt], run: Run, runs: Sequence[Run]) -> bool:
    """Whether a file's own `attempts` in `run` are clean, while another shard's part has failed."""
    if _has_failure(attempts):
        return False
    return _fails_in_another_shard(file, run, _runs_with_parts(file, run, runs))


def _runs_with_parts(file: str, run: Run, runs: Sequence[Run]) -> list[Run]:
    """The run itself, and the other shards of its night if the file is divided between them."""
    if file not in run.info.files or run.info.files[file].parts == 1:
        return [run]
    return next(list(night.runs) for night in nights_of(runs) if night.has(run.info))


def _fails_in_another_shard(file: str, run: Run, shards: Sequence[Run]) -> bool:
    others = [shard for shard in shards if shard is not run]
    return any(_has_failure(record.attempts) for record in records_of(others) if record.id == file)


def _has_failure(attempts: Sequence[Attempt]) -> bool:
    return any(attempt.outcome in FAILURES for attempt in attempts)
