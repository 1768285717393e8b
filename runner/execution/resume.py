"""The start of a run: its identity, and a folder that is either cleared or taken up again."""

import dataclasses
import uuid
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

import msgspec

from runner.drivers.file_run import LaunchResult, Reach
from runner.drivers.launch import Launch
from runner.execution.job import Job
from runner.model.records import RunInfo
from runner.pytorch import environment
from runner.store import folder as run_folder
from runner.store.folder import Header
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


def begin(job: Job, folder: Path, *, resume: bool) -> tuple[RunInfo, list[LaunchResult]]:
    """Mark the folder as unfinished. Returns the run's identity, and any launches to go on from."""
    info, earlier = describe(job), []
    unfinished = f"the run in {shown(folder)} did not finish; go on with --resume"
    if resume and run_folder.is_ours(folder) and (stored := run_folder.read_header(folder).runs):
        _require_same(stored[0], info, folder)
        info, earlier = msgspec.structs.replace(info, id=stored[0].id), list(_replay(job, folder))
    else:
        if resume:
            note(f"{shown(folder)} has no run to resume, so this one starts from the beginning")
        run_folder.mark_unfinished(folder, Header(), unfinished)  # half-cleared logs are no run
        run_folder.clear(folder)
    run_folder.mark_unfinished(folder, Header(runs=[info]), unfinished)
    return info, earlier


def _replay(job: Job, folder: Path) -> Iterator[LaunchResult]:
    for launch in Launch.all_in(folder):
        try:
            result = (supervision := launch.load()) and job.driver.read(launch, supervision)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            message = f"the logs in {shown(launch.folder)} are damaged ({error}); run it anew"
            raise UserError(message) from None
        if result:
            job.require_launched([run.file for run in result.files if run.reach is Reach.EXCLUDED])
            # Whatever stood in a file's way then, it gets another chance now.
            yield dataclasses.replace(result, was_interrupted=True)


def _require_same(stored: RunInfo, info: RunInfo, folder: Path) -> None:
    for name, meaning in _SAME_TO_RESUME.items():
        then, now = attrgetter(name)(stored), attrgetter(name)(info)
        if then != now:
            raise UserError(
                f"cannot resume {shown(folder)}: {meaning} changed from {then or 'none'} to "
                f"{now or 'none'}; restore that, or start anew without --resume"
            )
