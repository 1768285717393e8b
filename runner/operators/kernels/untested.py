"""The kernels that a backend has registered, and that no passing test calls."""

from collections.abc import Sequence

from runner.model.runs import Run
from runner.operators.kernels.lookup import kernel_records_of
from runner.operators.kernels.packing import unpacked_files
from runner.operators.scorecard import Support, support_of
from runner.store.kernel_records import record_name
from runner.support.errors import UserError


def untested_kernels(runs: Sequence[Run]) -> tuple[list[str], int]:
    """Those kernels, and the number of all that are registered."""
    records = kernel_records_of(runs)
    if not records:
        raise UserError("--untested needs a record of kernels; run the suite with --record-kernels")
    passed = set()
    for run in runs:
        name = record_name(run.info)
        for result in run.records:
            if support_of(result.attempts) is Support.PASSED:
                passed.add((name, result.key))
    registered, called = set[str](), set[str]()
    for name, record in records.items():
        registered.update(record.registered.split())
        for _, file in unpacked_files(record):
            for key, calls in file.tests.items():
                if (name, key) in passed:
                    called |= calls.kernels
    return sorted(registered - called), len(registered)
