"""Asking run_test.py which files it will leave out, before any has run.

It drops files by its flags, the platform and the version of Python, even those that it is given by
name. The answer serves only to refuse or to inform early: a run's results come from its launches.
"""

from runner.attempts.job import Job
from runner.drivers.run_test import RunTestDriver, planned_files
from runner.support.processes import capture

_SECONDS = 300


def excluded_files(job: Job) -> frozenset[str]:
    driver = job.driver
    if not isinstance(driver, RunTestDriver):
        return frozenset()
    files_by_flags: dict[tuple[str, ...], set[str]] = {}
    for piece in job.files:
        if piece.file not in job.spared and not job.expectations.skips_file(piece.file):
            files_by_flags.setdefault(job.flags_for(piece.file), set()).add(piece.file)

    excluded: set[str] = set()
    for flags, files in files_by_flags.items():
        command = job.target.command(driver.dry_run_arguments(flags), job.variables)
        planned = planned_files(capture(command, _SECONDS).output.encode())
        if planned is not None:  # Otherwise run_test.py cannot start, as the first launch will say.
            excluded |= files - set(planned)
    return frozenset(excluded)
