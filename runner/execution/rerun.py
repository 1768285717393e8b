"""`--rerun`: just what an earlier run left red or missing, and the two runs as one."""

import dataclasses
import shutil
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from runner.execution.execute import execute
from runner.execution.job import Job, Settings
from runner.execution.resume import changes, describe
from runner.judge.results import judge_runs
from runner.judge.verdict import UNEXPECTED, Status
from runner.judge.voiding import mark_unfinished, void_verdict
from runner.model.ids import TestId
from runner.model.records import FAILURES, RERUN, Record, Run
from runner.pytorch.sources import checksums
from runner.store import folder as run_folder
from runner.store.folder import LOGS, Header
from runner.support.stop import Stop


@dataclass(frozen=True)
class Rerun:
    earlier: Run
    job: Job
    difference: str
    """What is otherwise than in the earlier run. If nothing is, the new attempts join that."""

    @classmethod
    def of(cls, earlier: Run, whole: Job) -> "Rerun":
        """`whole` is a job with the options that the earlier run had, less its shard."""
        then, job = earlier.info, _narrowed(whole, earlier)
        selection = replace(then.selection, files=whole.selection.files)
        now = replace(describe(whole), shard=then.shard, selection=selection)
        difference = next(changes(then, now, earlier.folder, checksums(whole.target)), "")
        return cls(
            earlier, job if difference else dataclasses.replace(job, is_retry=True), difference
        )

    def execute(self, settings: Settings, folder: Path, stop: Stop) -> Run:
        if self.difference:
            return execute(self.job, settings, folder, stop).run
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

    def _joined(self, new: Run, folder: Path) -> Run:
        old, prefix = self.earlier.info, new.folder.relative_to(folder).as_posix()
        whole = new.info.files.keys() & set(self.job.scope.selectors or ())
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
        unfinished = [p.replace("--resume", "--rerun") for p in new.info.problems]
        info = replace(
            old,
            reruns=(*old.reruns, new.info.id),
            strict=old.strict or new.info.strict,
            world_sizes=old.world_sizes | new.info.world_sizes,
            files=files,
            seconds=old.seconds + new.info.seconds,
            problems=tuple(unfinished),
            notes=tuple(dict.fromkeys(old.notes + new.info.notes)),
        )
        kept = [r for r in records.values() if r.attempts or not info.has_tests(r.id)]
        return replace(self.earlier, info=info, records=kept, folder=folder, is_void=False)


def _narrowed(whole: Job, earlier: Run) -> Job:
    info = earlier.info
    wanted = {
        result.id
        for result in judge_runs([earlier], whole.table)
        if result.status in UNEXPECTED or result.status is Status.MISSING
    }
    if info.problems:  # a file that was cut short may have more tests, or crash at exit
        ended = {record.id for record in earlier.records if record.id.is_file and record.attempts}
        wanted |= {TestId(file) for file in info.files if file not in ended}
    files = {test.file for test in wanted}
    pieces = [
        replace(planned, part=info.files[planned.file].part, parts=info.files[planned.file].parts)
        for planned in whole.files
        if planned.file in files
    ]
    selectors = sorted(map(str, wanted))
    selection = replace(whole.selection, include=(), stated=(RERUN,), selectors=tuple(selectors))
    scope = dataclasses.replace(whole.scope, selectors=selectors)
    return dataclasses.replace(whole, files=pieces, scope=scope, selection=selection, named=())
