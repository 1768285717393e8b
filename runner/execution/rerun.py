"""`--rerun`: just what an earlier run left red or missing, and the two runs as one."""

import dataclasses
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.execution.execute import execute
from runner.execution.job import Job, Settings
from runner.execution.sameness import Identity
from runner.judge.known import known_from_folder
from runner.judge.losses import lost_files
from runner.judge.results import judge_runs
from runner.judge.verdict import UNEXPECTED, Status
from runner.judge.voiding import mark_unfinished, void_verdict
from runner.model.coverage import Coverage
from runner.model.ids import ResultKey, TestId
from runner.model.records import FAILURES, Record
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
    """How this machine differs from the earlier run's. If in nothing, the two runs are joined."""

    @classmethod
    def of(cls, earlier: Run, whole: Job) -> "Rerun":
        """`whole` is a job with the options that the earlier run had, but for its shard."""
        owed = _left_open(earlier, whole.table)
        job = _narrowed(whole, earlier.info, owed)
        plan = Coverage.of([earlier]).plan_id
        as_it_was = dataclasses.replace(
            whole, shard=earlier.info.shard, selection=replace(whole.selection, plan=plan)
        )
        difference = Identity.of(as_it_was).difference_from(earlier.info, earlier.folder)
        # A crash that depends on the order of the tests could hide in a shared file.
        shares_files = job.shares_files and not _may_hide_a_crash(earlier, whole.table)
        job = dataclasses.replace(job, is_retry=not difference, shares_files=shares_files)
        return cls(earlier, owed, job, difference)

    def execute(self, settings: Settings, folder: Path, stop: Stop) -> Run:
        if self.difference:
            return self._with_missing(execute(self.job, settings, folder, stop).run)
        earlier = self.earlier
        if folder.resolve() == earlier.folder.resolve():
            void_verdict(folder)  # its results stay until the new ones are written
        else:
            mark_unfinished(folder, Header(), "the rerun did not finish; start it again")
            run_folder.clear(folder)
            if (earlier.folder / LOGS).is_dir():
                shutil.copytree(earlier.folder / LOGS, folder / LOGS, dirs_exist_ok=True)
        own = run_folder.rerun_folder(folder, len(earlier.info.reruns) + 1)
        return self._joined(execute(self.job, settings, own, stop).run, folder.absolute())

    def _with_missing(self, new: Run) -> Run:
        """A test that is no longer collected, as after a rename, has not been shown to be fixed."""
        found = {record.key for record in new.records}
        found |= {ResultKey(TestId(file)) for file in new.info.files}
        missing = [Record(*key, ()) for key in self.owed if key not in found]
        info = replace(new.info, known=known_from_folder([self.earlier], new.info, self.job.table))
        return replace(new, info=info, records=[*new.records, *missing])

    def _joined(self, new: Run, folder: Path) -> Run:
        old, prefix = self.earlier.info, new.folder.relative_to(folder).as_posix()
        whole = new.info.files.keys() & {key.id for key in self.owed}
        records = {record.key: record for record in self.earlier.records}
        for record in new.records:
            attempts = [replace(a, log=a.log and f"{prefix}/{a.log}") for a in record.attempts]
            has_failed = any(attempt.outcome in FAILURES for attempt in attempts)
            # A few tests that end cleanly say nothing of their file's own result.
            if not record.id.is_file or record.id in whole or has_failed:
                before = records[record.key].attempts if record.key in records else ()
                cases = {attempt.case for attempt in before} - {""}
                same = [a for a in attempts if not (cases and a.case) or a.case in cases]
                records[record.key] = Record(*record.key, (*before, *same))
        files = old.files | {
            name: new.info.files[name] for name in whole if new.info.has_tests(name)
        }
        standing = [p for p in old.problems if p.file and not self._has_delivered(new, p.file)]
        info = replace(
            old,
            reruns=(*old.reruns, new.info.id),
            strict=old.strict or new.info.strict,
            world_sizes=old.world_sizes | new.info.world_sizes,
            files=files,
            seconds=old.seconds + new.info.seconds,
            problems=tuple(dict.fromkeys([*standing, *new.info.problems])),
            notes=tuple(dict.fromkeys(old.notes + new.info.notes)),
        )
        kept = [r for r in records.values() if r.attempts or not info.has_tests(r.id)]
        back = {record.key for record in new.records if record.ran}
        gone = [t for t in self.earlier.vanished if ResultKey(t.id, t.variant) not in back]
        return replace(
            self.earlier, info=info, records=kept, vanished=gone, folder=folder, is_void=False
        )

    def _has_delivered(self, new: Run, file: str) -> bool:
        has_ended = any(record.id == file and record.attempts for record in new.records)
        is_finished = has_ended and Coverage.of([new]).has_finished(file)
        return is_finished or self.job.expectations.skips_file(file)


def _may_hide_a_crash(earlier: Run, table: Table) -> bool:
    return any(result.may_need_its_neighbours for result in judge_runs([earlier], table))


def _left_open(earlier: Run, table: Table) -> list[ResultKey]:
    """Every result that is red or missing, and every file that a problem names or leaves open."""
    info = earlier.info
    results = [
        result
        for result in judge_runs([earlier], table)
        if result.status in UNEXPECTED or result.status is Status.MISSING
    ]
    owed = [ResultKey(result.id, result.variant) for result in results]
    files = {problem.file for problem in info.problems} | {*lost_files(earlier, table)}
    files |= {result.id.file for result in results if result.may_need_its_neighbours}
    if None in files:  # the run stopped, so a file that never ended cleanly may have more tests
        own = (record for record in earlier.records if record.id.is_file)
        ended = {r.id for r in own if any(a.outcome not in FAILURES for a in r.attempts)}
        files |= info.files.keys() - ended
    owed += [ResultKey(TestId(file)) for file in files if file is not None]
    return sorted(set(owed))


def _narrowed(whole: Job, earlier: RunInfo, owed: Sequence[ResultKey]) -> Job:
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
