"""What a launch was asked to do with each file, and what that means for the file's attempts.

The orders are stored with the launch, so `--resume` reads its results just as the first run did.
"""

import dataclasses

import msgspec
from msgspec.structs import replace

from runner.drivers.file_run import FileRun
from runner.drivers.launch import Launch
from runner.model.ids import ResultKey, TestId
from runner.model.records import ABNORMAL_ENDS, Attempt, Outcome
from runner.plugin.config import FileConfig


class _Orders(msgspec.Struct):
    files: dict[str, FileConfig]


def read_orders(launch: Launch) -> dict[str, FileConfig]:
    return msgspec.json.decode(launch.plugin_config.read_bytes(), type=_Orders).files


def as_ordered(run: FileRun, orders: FileConfig) -> FileRun:
    """The run with only the attempts that count, each marked with how it came about."""
    lead_in: set[ResultKey] = set()
    for variant, names in orders.lead_in.items():
        lead_in.update(ResultKey(TestId(name), variant) for name in names)

    def counted(key: ResultKey, attempts: list[Attempt]) -> list[Attempt]:
        if key in lead_in:  # A lead-in test has a result already. Only its crash or hang is news.
            return [attempt for attempt in attempts if attempt.outcome in ABNORMAL_ENDS]
        if orders.joins:  # The first launch of the round reports the tests that pytest leaves out.
            return [attempt for attempt in attempts if attempt.outcome is not Outcome.EXCLUDED]
        if orders.in_order:
            return [replace(attempt, in_order=True) for attempt in attempts]
        return attempts

    # A retry runs tests in another order. So a test that ends its process there may not end it in
    # the file's own order.
    is_in_order = orders.only is None or orders.in_order or bool(lead_in)
    tests = {key: counted(key, attempts) for key, attempts in run.tests.items()}
    return dataclasses.replace(
        run,
        tests=tests,
        board=orders.board,
        has_joined=orders.joins,
        starts_over=orders.starts_over,
        checks_shortcuts=orders.checks_shortcuts,
        enders=run.enders if is_in_order else set(),
        cases={key: case for key, case in run.cases.items() if tests.get(key)},
    )
