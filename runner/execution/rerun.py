"""`--rerun`: running only what an earlier run left red or missing, and joining the two runs."""

import dataclasses
import shutil
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.attempts.job import Job, Settings
from runner.counts.losses import Reckoning
from runner.counts.memory import counts_handed_on
from runner.execution.execute import execute
from runner.execution.sameness import Identity
from runner.judge.results import judge_runs
from runner.judge.verdict import UNEXPECTED, Status
from runner.judge.voiding import mark_unfinished, void_verdict
from runner.model.coverage import Coverage
from runner.model.ids import ResultKey, TestId
from runner.model.nights import Night
from runner.model.records import ABNORMAL_ENDS, FAILURES, Attempt, Record, that_count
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
        return self._joined(execute(self.job, settings, own, stop).run, folder.absolute())

    def _with_missing(self, new: Run) -> Run:
        """Add a `missing` result for each owed test that the new run did not collect.

        Such a test, which may have been renamed, has not been shown to be fixed.
        """
        found = {record.key for record in new.records}
        found |= {ResultKey(TestId(file)) for file in new.info.files}
        missing = [Record(*key, ()) for key in self.owed if key not in found]
        known = counts_handed_on(Night([self.earlier]), new.info, self.job.table)
        info = replace(new.info, known=known, handed_on=tuple(self.earlier.vanished))
        return replace(new, info=info, records=[*new.records, *missing])

    def _joined(self, new: Run, folder: Path) -> Run:
        """The earlier run with the new run's attempts added, as it is to be stored in `folder`."""
        ran_whole = new.info.files.keys() & {key.id for key in self.owed}
        info = self._joined_info(new, ran_whole)
        records = self._joined_records(new, ran_whole, new.folder.relative_to(folder).as_posix())
        # A file that was never started has an empty record, until its tests are known.
        kept = [record for record in records if record.attempts or not info.has_tests(record.id)]
        return replace(self.earlier, info=info, records=kept, folder=folder, is_void=False)

    def _joined_records(self, new: Run, ran_whole: Set[str], subfolder: str) -> list[Record]:
        """`subfolder` is where the new run's logs are, within the joined run's folder."""
        records, owed = {record.key: record for record in self.earlier.records}, set(self.owed)
        for record in new.records:
            attempts = [replace(a, log=a.log and f"{subfolder}/{a.log}") for a in record.attempts]
            has_failed = any(attempt.outcome in FAILURES for attempt in attempts)
            if record.id.is_file:  # A clean end after a few tests says nothing of the whole file.
                is_wanted = record.id in ran_whole
            else:  # A test may run again only because another variant, or its file, is owed.
                has_run = record.key in records and records[record.key].ran
                is_wanted = record.key in owed or not has_run
            if is_wanted or has_failed:
                before = records[record.key].attempts if record.key in records else ()
                records[record.key] = Record(*record.key, _continued(before, attempts))
        return list(records.values())

    def _joined_info(self, new: Run, ran_whole: Set[str]) -> RunInfo:
        old = self.earlier.info
        files = old.files | {
            name: new.info.files[name] for name in ran_whole if new.info.has_tests(name)
        }
        standing = [p for p in old.problems if p.file and not self._has_delivered(new, p.file)]
        return replace(
            old,
            reruns=(*old.reruns, new.info.id),
            label=old.label or new.info.label,
            strict=old.strict or new.info.strict,
            world_sizes=old.world_sizes | new.info.world_sizes,
            files=files,
            seconds=old.seconds + new.info.seconds,
            problems=tuple(dict.fromkeys([*standing, *new.info.problems])),
            notes=tuple(dict.fromkeys(old.notes + new.info.notes)),
        )

    def _has_delivered(self, new: Run, file: str) -> bool:
        """Whether the new run settles the earlier run's problems with this file."""
        has_ended = any(record.id == file and record.has_result for record in new.records)
        is_finished = has_ended and Coverage.of([new]).has_finished(file)
        return is_finished or self.job.expectations.skips_file(file)


def _continued(earlier: Sequence[Attempt], new: Sequence[Attempt]) -> tuple[Attempt, ...]:
    """The attempts of both runs. A new one with other parameters is of another test."""
    cases = {attempt.case for attempt in earlier} - {""}
    return (*earlier, *(a for a in new if not (cases and a.case) or a.case in cases))


def _files_with_deaths(run: Run) -> set[str]:
    """The files in which something crashed or hung. Sharing them could hide that death."""
    return {
        record.id.file
        for record in run.records
        if any(attempt.outcome in ABNORMAL_ENDS for attempt in record.attempts)
    }


def _left_open(earlier: Run, table: Table) -> list[ResultKey]:
    """Every result that is red or missing, and every file that a problem names or leaves open."""
    info = earlier.info
    results = [
        result
        for result in judge_runs([earlier], table)
        if result.status in UNEXPECTED or result.status is Status.MISSING
    ]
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
    shares = {key.id.file: earlier.files.get(key.id.file, FileInfo()) for key in owed}
    pieces = [
        replace(planned, part=share.part, parts=share.parts)
        for planned in whole.files
        if (share := shares.get(planned.file))
    ]
    selectors = sorted({str(key.id) for key in owed})
    selection = replace(whole.selection, include=(), stated=(RERUN,), selectors=tuple(selectors))
    scope = dataclasses.replace(whole.scope, selectors=selectors)
    return dataclasses.replace(whole, files=pieces, scope=scope, selection=selection, named=())
