"""The line that is printed before a job runs, and the output of `--dry-run`."""

from pathlib import Path

from runner.attempts.job import Job
from runner.execution.execute import dry_run
from runner.execution.run_identity import describe
from runner.model.ids import TestId
from runner.reports.view import machines_of
from runner.support.console import say
from runner.support.files import shown
from runner.support.text import count


def opening(job: Job) -> str:
    info = describe(job)
    files = count(len(job.files) - len(job.spared), "file")
    spared = f" (and {len(job.spared):,} known to have no such test)" if job.spared else ""
    return f"{info.title}: {files}{spared}   {machines_of([info])}"


def show_dry_run(job: Job, folder: Path) -> None:
    say(opening(job))
    say(f"facts: {job.facts}")
    for remark in job.expectations.remarks():
        say(f"note: {remark}")
    for planned in job.files:
        winners = job.expectations.winners(TestId(planned.file))
        part = f" (part {planned.part} of {planned.parts})" if planned.parts > 1 else ""
        skipped = (
            f" (skipped by {winners[0].place})" if job.expectations.skips_file(planned.file) else ""
        )
        spared = " (not started: it has no such test)" if planned.file in job.spared else ""
        say(f"  {planned.file}{part}{skipped or spared}")
    secrets = job.secrets
    for call in dry_run(job, folder):
        say(secrets.masked(f"\n-k: {call.keyword or '(none)'}\n$ {call.shown}"))
    say(f"\nNothing was run. Results would go to {shown(folder)}.")
