"""Asking run_test.py which files it will leave out, before any has run.

It drops files by its flags, the platform and the version of Python, even those that it is given by
name. The answer serves only to refuse or to inform early: a run's results come from its launches.
"""

from runner.attempts.job import Job
from runner.drivers.run_test import RunTestDriver, planned_files
from runner.model.plan import PlannedFile
from runner.support.processes import capture

_SECONDS = 300


def is_worth_asking(job: Job) -> bool:
    """Asking costs an import of torch. The launch of a single file tells just as soon, and a file
    that an earlier run has timed or recorded is not excluded."""
    pieces = _to_launch(job)
    unknown = [piece for piece in pieces if not piece.seconds]
    return len(pieces) > 1 and any(piece.file not in job.scope.kernel_callers for piece in unknown)


def excluded_files(job: Job) -> frozenset[str]:
    driver = job.driver
    if not isinstance(driver, RunTestDriver):
        return frozenset()
    files_by_flags: dict[tuple[str, ...], set[str]] = {}
    for piece in _to_launch(job):
        files_by_flags.setdefault(job.flags_for(piece.file), set()).add(piece.file)

    excluded: set[str] = set()
    for flags, files in files_by_flags.items():
        command = job.target.command(driver.dry_run_arguments(flags), job.variables)
        planned = planned_files(capture(command, _SECONDS).output.encode())
        if planned is not None:  # Otherwise run_test.py cannot start, as the first launch will say.
            excluded |= files - set(planned)
    return frozenset(excluded)


def _to_launch(job: Job) -> list[PlannedFile]:
    needed = [piece for piece in job.files if piece.file not in job.spared]
    return [piece for piece in needed if not job.expectations.skips_file(piece.file)]
