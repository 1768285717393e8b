"""`--rerun`: running only what an earlier run left red or missing."""

import dataclasses
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.attempts.job import Job, Settings
from runner.counts.losses import Reckoning
from runner.counts.memory import counts_handed_on
from runner.execution.execute import execute
from runner.execution.joined_run import JoinedRun
from runner.execution.run_identity import Identity
from runner.judge.results import judge_runs
from runner.judge.verdict import UNEXPECTED, Status
from runner.judge.voiding import mark_unfinished, void_verdict
from runner.model.coverage import Coverage
from runner.model.ids import ResultKey, TestId
from runner.model.nights import Night
from runner.model.records import FAILURES, Record, has_died, that_count
from runner.model.runs import RERUN, FileInfo, Run, RunInfo
from runner.store import folder as run_folder
from runner.store.folder import LOGS, Header
from runner.support.stop import Stop
from runner.table.model import Table


@dataclass(frozen=True)
class Rerun:
    earlier: Run
    owed: Sequence[ResultKey]
    """What the earlier run left open: single results, and files that are to run whole."""
    job: Job
    difference: str
    """How the build or the set-up differs from the earlier run's. If empty, the runs are joined."""

    @classmethod
    def of(cls, earlier: Run, whole: Job) -> "Rerun":
        """`whole` is a job with the options that the earlier run had, except for its shard."""
        owed = _left_open(earlier, whole.table)
        job = _narrowed(whole, earlier.info, owed)
        plan = Coverage.of([earlier]).plan_id
        as_it_was = dataclasses.replace(
            whole, shard=earlier.info.shard, selection=replace(whole.selection, plan=plan)
        )
        difference = Identity.of(as_it_was).difference_from(earlier.info, earlier.folder)
        unshared = _files_with_deaths(earlier)
        job = dataclasses.replace(job, is_retry=not difference, unshared=unshared)
        return cls(earlier, owed, job, difference)

    def execute(self, settings: Settings, folder: Path, stop: Stop) -> Run:
        if self.difference:
            return self._with_missing(execute(self.job, settings, folder, stop).run)
        earlier = self.earlier
        if folder.resolve() == earlier.folder.resolve():
            void_verdict(folder)  # The old results stay until the new ones are written.
        else:
            mark_unfinished(folder, Header(), "the rerun did not finish; start it again")
            run_folder.clear(folder)
            if (earlier.folder / LOGS).is_dir():
                shutil.copytree(earlier.folder / LOGS, folder / LOGS, dirs_exist_ok=True)
        own = run_folder.rerun_folder(folder, len(earlier.info.reruns) + 1)
        new = execute(self.job, settings, own, stop).run
        return JoinedRun(earlier, new, set(self.owed), self.job.expectations).stored_in(folder)

    def _with_missing(self, new: Run) -> Run:
        """Add a `missing` result for each owed test that the new run did not collect.

        Such a test, which may have been renamed, has not been shown to be fixed.
        """
        collected = {record.key for record in new.records}
        collected |= {ResultKey(TestId(file)) for file in new.info.files}
        missing = [Record(*key, ()) for key in self.owed if key not in collected]
        known = counts_handed_on(Night([self.earlier]), new.info, self.job.table)
        info = replace(new.info, known=known, handed_on=tuple(self.earlier.vanished))
        return replace(new, info=info, records=[*new.records, *missing])


def _files_with_deaths(run: Run) -> set[str]:
    """The files in which something crashed or hung. Sharing them could hide that death."""
    return {record.id.file for record in run.records if has_died(record.attempts)}


def _left_open(earlier: Run, table: Table) -> list[ResultKey]:
    """Every result that is red or missing, and every file that a problem names or leaves open."""
    info = earlier.info
    open_statuses = {*UNEXPECTED, Status.MISSING}
    results = [result for result in judge_runs([earlier], table) if result.status in open_statuses]
    owed = [ResultKey(result.id, result.variant) for result in results]
    files = {problem.file for problem in info.problems}
    files |= {loss.file for loss in Reckoning(Night([earlier]), table).losses if loss.is_large}
    files |= {result.id.file for result in results if result.may_need_its_neighbours}
    if None in files:  # A problem concerns the whole run, as when it was stopped.
        files |= _never_ended_cleanly(earlier)
    owed += [ResultKey(TestId(file)) for file in files if file is not None]
    return sorted(set(owed))


def _never_ended_cleanly(run: Run) -> set[str]:
    """The files that may have more tests than the run knows of."""
    ended = set()
    for record in run.records:
        attempts = that_count(record.attempts) if record.id.is_file else []
        if any(attempt.outcome not in FAILURES for attempt in attempts):
            ended.add(record.id)
    return run.info.files.keys() - ended


def _narrowed(whole: Job, earlier: RunInfo, owed: Sequence[ResultKey]) -> Job:
    """The job with only what is owed, and the same part of each file as the earlier run had."""
    files = {key.id.file for key in owed}
    pieces = []
    for planned in whole.files:
        if planned.file in files:
            share = earlier.files.get(planned.file, FileInfo())
            pieces.append(replace(planned, part=share.part, parts=share.parts))
    selectors = sorted({str(key.id) for key in owed})
    selection = replace(whole.selection, include=(), stated=(RERUN,), selectors=tuple(selectors))
    scope = dataclasses.replace(whole.scope, selectors=selectors)
    return dataclasses.replace(whole, files=pieces, scope=scope, selection=selection, named=())
