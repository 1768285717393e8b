"""An earlier run with the attempts of a rerun on the same build added to it."""

import functools
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.model.coverage import Coverage
from runner.model.ids import ResultKey
from runner.model.records import FAILURES, NOT_RUN, Attempt, Interference, Record
from runner.model.runs import Run, RunInfo
from runner.table.model import Expectations


@dataclass(frozen=True)
class JoinedRun:
    earlier: Run
    new: Run
    owed: Set[ResultKey]
    """What the rerun was to run: single results, and whole files."""
    expectations: Expectations

    def stored_in(self, folder: Path) -> Run:
        """The new run's logs lie in a subfolder of `folder`."""
        folder, info = folder.absolute(), self._info()
        records = self._records(self.new.folder.relative_to(folder).as_posix())
        # A file that was never started has an empty record, until its tests are known.
        kept = [record for record in records if record.attempts or not info.has_tests(record.id)]
        return replace(self.earlier, info=info, records=kept, folder=folder, is_void=False)

    @functools.cached_property
    def _whole_files(self) -> set[str]:
        return self.new.info.files.keys() & {key.id for key in self.owed}

    def _records(self, subfolder: str) -> list[Record]:
        records = {record.key: record for record in self.earlier.records}
        for record in self.new.records:
            before = records.get(record.key, Record(*record.key, ()))
            if self._adds_to(before, record):
                attempts = [_with_log_in(subfolder, attempt) for attempt in record.attempts]
                records[record.key] = Record(*record.key, _continued(before.attempts, attempts))
        return list(records.values())

    def _adds_to(self, before: Record, record: Record) -> bool:
        for attempt in record.attempts:
            if attempt.outcome in FAILURES or attempt.observed in FAILURES:
                return True
        if record.id.is_file:  # A clean end after a few tests says nothing of the whole file.
            return record.id in self._whole_files
        # A test may have run again only because another variant, or its file, was owed.
        return record.key in self.owed or not before.ran

    def _info(self) -> RunInfo:
        old, new = self.earlier.info, self.new.info
        files = {name: new.files[name] for name in self._whole_files if new.has_tests(name)}
        standing = []
        for problem in old.problems:
            if problem.file and not self._has_delivered(problem.file):
                standing.append(problem)
        return replace(
            old,
            reruns=(*old.reruns, new.id),
            label=old.label or new.label,
            strict=old.strict or new.strict,
            world_sizes=old.world_sizes | new.world_sizes,
            files=old.files | files,
            seconds=old.seconds + new.seconds,
            problems=tuple(dict.fromkeys([*standing, *new.problems])),
            notes=tuple(dict.fromkeys(old.notes + new.notes)),
        )

    def _has_delivered(self, file: str) -> bool:
        """Whether the new run settles the earlier run's problems with this file."""
        has_ended = any(record.id == file and record.has_result for record in self.new.records)
        is_finished = has_ended and Coverage.of([self.new]).has_finished(file)
        return is_finished or self.expectations.skips_file(file)


def _with_log_in(subfolder: str, attempt: Attempt) -> Attempt:
    return replace(attempt, log=f"{subfolder}/{attempt.log}") if attempt.log else attempt


def _continued(earlier: Sequence[Attempt], new: Sequence[Attempt]) -> tuple[Attempt, ...]:
    """The attempts of both runs. A new one with other parameters is of another test."""
    cases = {attempt.case for attempt in earlier} - {""}
    added = [attempt for attempt in new if not cases or attempt.case in {"", *cases}]
    # Where the rerun puts a failure down to a split, the earlier run would have done the same.
    blames_a_split = any(attempt.interference is Interference.SPLIT for attempt in added)
    if any(attempt.outcome not in NOT_RUN for attempt in added) and not blames_a_split:
        earlier = [_counted_at_last(attempt) for attempt in earlier]
    return (*earlier, *added)


def _counted_at_last(attempt: Attempt) -> Attempt:
    """A run that is stopped sets aside each failure that has yet to be tried away from other
    workers. Once that has happened, the failure counts as it would have in that run."""
    if attempt.crowded and attempt.observed and attempt.interference is Interference.BUSY_DEVICE:
        return replace(attempt, outcome=attempt.observed, observed=None, interference=None)
    return attempt
