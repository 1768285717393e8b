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
    files = count(len(job.files) - len(job.spared) - len(job.excluded), "file")
    if job.spared:
        files += f" (and {len(job.spared):,} known to have no such test)"
    if job.excluded:
        files += f" (and {len(job.excluded):,} that run_test.py excludes)"
    return f"{info.title}: {files}   {machines_of([info])}"


def show_dry_run(job: Job, folder: Path) -> None:
    say(opening(job))
    say(f"facts: {job.facts}")
    for remark in (*job.notes, *job.expectations.remarks()):
        say(f"note: {remark}")
    for planned in job.files:
        part = f" (part {planned.part} of {planned.parts})" if planned.parts > 1 else ""
        reason = _why_not_started(job, planned.file)
        say(f"  {planned.file}{part}{f' ({reason})' if reason else ''}")
    secrets = job.secrets
    for call in dry_run(job, folder):
        say(secrets.masked(f"\n-k: {call.keyword or '(none)'}\n$ {call.shown}"))
    say(f"\nNothing was run. Results would go to {shown(folder)}.")


def _why_not_started(job: Job, file: str) -> str:
    if job.expectations.skips_file(file):
        return f"skipped by {job.expectations.winners(TestId(file))[0].place}"
    if file in job.spared:
        return "not started: it has no such test"
    return "excluded by run_test.py" if file in job.excluded else ""
