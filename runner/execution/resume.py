"""The start of a run: its identity, and a folder that is either cleared or taken up again."""

import uuid
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import msgspec

from runner.drivers.launch import Launch
from runner.execution.job import Job
from runner.model.records import RunInfo
from runner.pytorch import environment
from runner.store import folder as run_folder
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.files import shown

_SAME_TO_RESUME = {
    "kind": "the command",
    "build": "torch",
    "commit": "the checkout",
    "sample": "--sample",
    "facts": "the facts",
    "environment": "the environment",
    "shard": "the shard",
    "selection.keyword": "-k",
    "selection.include": "--include",
    "selection.plan": "the plan",
    "selection.files": "the digest of the files and flags",
}


@dataclass(frozen=True)
class RunStart:
    info: RunInfo
    folder: Path
    earlier: list[Launch]
    """The launches of an interrupted run that is being resumed."""

    @property
    def next_number(self) -> int:
        names = (path.stem for path in (self.folder / run_folder.LOGS).glob("[0-9][0-9][0-9]*"))
        return max((int(name) for name in names if name.isdigit()), default=0) + 1

    @property
    def seconds(self) -> float:
        """How long the busiest worker of the interrupted run had worked."""
        spent: dict[int, float] = {}
        for watch in (launch.watch for launch in self.earlier):
            seconds = sum(end - start for start, end in watch.times.values())
            spent[watch.worker] = spent.get(watch.worker, 0) + seconds
        return max(spent.values(), default=0)


def describe(job: Job) -> RunInfo:
    target = job.target
    return RunInfo(
        id=uuid.uuid4().hex[:16],
        kind=job.kind,
        suite=job.suite.name,
        facts=job.facts,
        shard=job.shard,
        selection=job.selection,
        build=target.torch.build,
        commit=target.checkout.commit,
        sample=target.sample,
        strict=job.strict,
        environment=environment.recordable({**target.variables, **job.suite.env}),
    )


def begin(job: Job, folder: Path, *, resume: bool) -> RunStart:
    info, earlier = describe(job), []
    unfinished = f"the run in {shown(folder)} did not finish; go on with --resume"
    if resume and run_folder.is_ours(folder) and (stored := run_folder.read_header(folder).runs):
        _require_same(stored[0], info, folder)
        info, earlier = msgspec.structs.replace(info, id=stored[0].id), Launch.stored(folder)
    else:
        if resume:
            note(f"{shown(folder)} has no run to resume, so this one starts from the beginning")
        run_folder.mark_unfinished(folder, [], unfinished)  # half-cleared logs must not be resumed
        run_folder.clear(folder)
    run_folder.mark_unfinished(folder, [info], unfinished)
    return RunStart(info, folder, earlier)


def _require_same(stored: RunInfo, info: RunInfo, folder: Path) -> None:
    for name, meaning in _SAME_TO_RESUME.items():
        then, now = attrgetter(name)(stored), attrgetter(name)(info)
        if then != now:
            raise UserError(
                f"cannot resume {shown(folder)}: {meaning} changed from {then or 'none'} to "
                f"{now or 'none'}; restore that, or start anew without --resume"
            )
