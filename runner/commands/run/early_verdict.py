"""What a job must know of earlier runs before any of its tests has run."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from runner.attempts.limit import FailureLimit
from runner.commands.earlier import reading_past
from runner.commands.run.options import Options
from runner.commands.run.work import Work
from runner.compare.changes import Changes
from runner.compare.earlier import require_baseline, runs_like
from runner.counts.losses import Memory
from runner.execution.sameness import describe
from runner.history.past import Past
from runner.judge.results import judge_runs
from runner.judge.verdict import fails_the_gate
from runner.model.changes import Change
from runner.model.records import Record
from runner.model.runs import Run
from runner.support.errors import UserError
from runner.support.files import shown


def with_known_counts(work: Work, baseline: Sequence[Run], past: Past | None) -> Work:
    """A run stores these counts as it starts, so that they outlast a kill and a `--resume`."""
    if work.rerun or not (baseline or past):
        return work
    known = Memory(named_runs=baseline, past=past).added_to({}, describe(work.job), work.job.table)
    return dataclasses.replace(work, job=dataclasses.replace(work.job, known=known))


def prepared(work: Work, options: Options, baseline: Sequence[Run]) -> Work:
    """Refuse a baseline that cannot serve `--new-only`, and give the job its `--maxfail`."""
    if not (options.new_only or options.maxfail):
        return work
    job, info = work.job, describe(work.job)
    changes = None
    if options.new_only:
        _refuse_to_replace(baseline, work.folder)
        with reading_past(None if baseline else options.history) as past:
            baseline = past.baseline([info]) if past else baseline
        require_baseline([info], baseline)
        changes = Changes([Run(info, [], work.folder)], runs_like(info, baseline), job.table)

    def fails_the_run(record: Record) -> bool:
        return any(
            not (changes and changes.of(result) is Change.CONTINUING)
            for result in judge_runs([Run(info, [record], work.folder)], job.table)
            if fails_the_gate(result.status, strict=job.strict)
        )

    limit = FailureLimit(options.maxfail, fails_the_run) if options.maxfail else None
    job = dataclasses.replace(job, limit=limit)
    rerun = work.rerun and dataclasses.replace(work.rerun, job=job)
    return dataclasses.replace(work, job=job, rerun=rerun)


def _refuse_to_replace(baseline: Sequence[Run], folder: Path) -> None:
    """Otherwise the same command, typed a second time, would forgive its own findings."""
    if any(run.folder.resolve() == folder.resolve() for run in baseline):
        raise UserError(
            f"--new-only cannot take {shown(folder)} for its baseline, because this run would "
            "replace that folder; give the run another --out, or move the baseline elsewhere"
        )
