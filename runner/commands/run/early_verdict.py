"""What a job must know of the past before any of its tests has run."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from runner.attempts.failure_limit import FailureLimit
from runner.commands.run.options import RunOptions
from runner.commands.run.work import Work
from runner.compare.changes import is_continuing, records_by_key
from runner.compare.past import Past
from runner.counts.memory import Memory
from runner.counts.tally import Tally
from runner.execution.run_identity import describe
from runner.judge.verdict import fails_the_gate, judge
from runner.model.nights import Night
from runner.model.records import Record
from runner.model.runs import Run
from runner.support.errors import UserError
from runner.support.files import shown


def with_known_counts(work: Work, past: Past, interrupted: Sequence[Run]) -> Work:
    """A run stores these counts as it starts, so that they outlast a kill and a `--resume`.

    `interrupted` is the run in its folder, if that never got as far as a verdict.
    """
    info, table = describe(work.job), work.job.table
    memory = Memory(info, table)
    if earlier := past.earlier_night(info):
        memory.add_night(Tally(earlier, table))
    memory.add_history(past)
    if interrupted:
        memory.add_night(Tally(Night(interrupted), table))
    job = dataclasses.replace(work.job, known=memory.counts_at_start())
    return dataclasses.replace(work, job=job)


def prepared(work: Work, options: RunOptions, past: Past) -> Work:
    """Refuse a baseline that cannot serve `--new-only`, and give the job its `--maxfail`."""
    job, baseline = work.job, None
    if options.new_only:
        _refuse_to_replace(past.baseline, work.folder)
        baseline = past.baseline_for_new_only(describe(job))
    if not options.maxfail:
        return work
    before = records_by_key(baseline) if baseline else {}

    def fails_the_run(record: Record) -> bool:
        status = judge(record.attempts, job.expectations.winners(record.id, record.variant))
        is_red = fails_the_gate(status, strict=job.strict)
        return is_red and not is_continuing(before.get(record.key), status, record.attempts)

    job = dataclasses.replace(job, limit=FailureLimit(options.maxfail, fails_the_run))
    rerun = work.rerun and dataclasses.replace(work.rerun, job=job)
    return dataclasses.replace(work, job=job, rerun=rerun)


def _refuse_to_replace(baseline: Sequence[Run], folder: Path) -> None:
    """Otherwise the same command, typed a second time, would forgive its own findings."""
    if any(run.folder.resolve() == folder.resolve() for run in baseline):
        raise UserError(
            f"--new-only cannot take {shown(folder)} for its baseline, because this run would "
            "replace that folder; give the run another --out, or move the baseline elsewhere"
        )
