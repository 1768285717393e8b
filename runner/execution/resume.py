"""The start of a run: its folder is either cleared, or read again for `--resume`."""

import contextlib
import dataclasses
from pathlib import Path

import msgspec
from msgspec.structs import replace

from runner.attempts.job import Job
from runner.drivers.file_run import LaunchResult, Reach
from runner.drivers.launch import Launch
from runner.execution.resumption import Start
from runner.execution.run_identity import Identity
from runner.judge.voiding import mark_unfinished
from runner.launch.private_folder import PrivateFolder
from runner.launch.publisher import Publisher
from runner.model.codec import ENCODER
from runner.model.coverage import Coverage
from runner.model.runs import RunInfo
from runner.store import folder as run_folder
from runner.store.folder import Header
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.files import shown, write_atomically


def begin(job: Job, folder: Path, start: Start) -> tuple[RunInfo, list[LaunchResult]]:
    """Mark the folder as unfinished. Returns the run's record, and the launches that it resumes."""
    identity = Identity.of(job)
    info, launches = replace(identity.info, command=start.command, known=job.known), []
    if start.resumes and (stored := _run_to_resume(folder, identity)):
        info, launches = _continuing(stored, info), _replay(job, folder, stored)
    else:
        _clear(folder, info)
        write_atomically(folder / run_folder.SOURCES, ENCODER.encode(identity.sources))
    _mark_unfinished(folder, info)
    return info, launches


def _continuing(stored: RunInfo, info: RunInfo) -> RunInfo:
    """This command's record of the run, with what the run had from its start."""
    return replace(
        info,
        id=stored.id,
        started=stored.started,
        known=stored.known,
        label=stored.label or info.label,
        warm=stored.warm or info.warm,
    )


def _clear(folder: Path, info: RunInfo) -> None:
    """Delete all that is left of the run that `info` replaces."""
    for replaced in run_folder.read_outlines(folder):
        PrivateFolder(folder, replaced.info).discard()
    # While the old logs are being deleted, an empty id says that there is nothing to resume. The
    # header keeps the known counts, in case torchgate is killed now.
    _mark_unfinished(folder, replace(info, id=""))
    run_folder.clear(folder)
    _remove_rerun(run_folder.separate_rerun(folder))


def _mark_unfinished(folder: Path, info: RunInfo) -> None:
    mark_unfinished(folder, Header(runs=[info]), f"the run in {shown(folder)} did not finish")


def _remove_rerun(folder: Path) -> None:
    """A rerun goes with the run that it tried again. One that is under way is left alone."""
    if Coverage.of(run_folder.read_outlines(folder)).is_rerun:
        with contextlib.suppress(UserError):
            run_folder.remove(folder)


def _run_to_resume(folder: Path, identity: Identity) -> RunInfo | None:
    """The folder's run, if this is the same one. Otherwise a note says why it starts anew.

    A job that always gives `--resume` must get past an unfinished night of an older build. But a
    person who only forgot a `-k` would lose a run that can still be finished.
    """
    infos = run_folder.read_header(folder).runs if run_folder.is_ours(folder) else ()
    stored = next((info for info in infos if info.id), None)
    if stored is None:
        note(f"{shown(folder)} has no run to resume, so this one starts from the beginning")
        return None
    change = identity.difference_from(stored, folder)
    if not change:
        return stored
    if identity.is_only_narrowed_otherwise(stored, folder):
        remedy = "give the same options as before, or run again without --resume"
        raise UserError(f"cannot resume {shown(folder)}: {change}; {remedy}")
    note(f"since the run in {shown(folder)}, {change}, so this one starts from the beginning")
    return None


def _replay(job: Job, folder: Path, stored: RunInfo) -> list[LaunchResult]:
    secrets, results = job.secrets, []
    try:
        PrivateFolder(folder, stored).recover(job.driver, secrets)
        for launch in Launch.all_in(folder):
            if result := Publisher(job.driver, launch, secrets).finish():
                # A launch that counts as interrupted stalls no file, so each gets another chance.
                results.append(dataclasses.replace(result, was_interrupted=True))
    except (OSError, ValueError, msgspec.DecodeError) as error:
        damage = f"the logs in {shown(folder)} are damaged ({error})"
        raise UserError(f"{damage}; run again without --resume") from None
    for result in results:
        job.require_launched([run.file for run in result.files if run.reach is Reach.EXCLUDED])
    return results
