"""An entry's `error` must name the failure of every rank, unless the rank only lost its peer."""

import pytest

from runner.judge.verdict import judge
from runner.model.ids import TestId
from runner.store.outcomes import Incident, IncidentKind, attempt_from
from tests.support import CPU, entries, table_of

LISTED, NEW = "ValueError: the listed error", "ValueError: a new error"
LOST_PEER = "RuntimeError: [gloo/transport/tcp/pair.cc:544] Connection closed by peer [::1]:4291"


def status(errors, listed="the listed error"):
    message = "RuntimeError: "
    for rank, error in enumerate(errors):
        message += (
            f"Process {rank} exited with error code 10 and exception:\n"
            'Traceback (most recent call last):\n  File "test_a.py", line 9, in test\n'
            f'    raise ValueError("the listed error" if rank == 0 else other)\n{error}\n\n'
        )
    attempt = attempt_from([Incident(IncidentKind.FAILURE, message, trace=message)], 0)
    table = table_of(entries(f"expect: fail, error: '{listed}', tests: test_a.py::test"))
    return judge([attempt], table.under(CPU).winners(TestId("test_a.py::test"))).value


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ([LISTED, LISTED], "xfail"),
        ([LISTED, NEW], "regression"),
        ([NEW, LISTED], "regression"),
        ([LISTED, LOST_PEER], "xfail"),
        ([LOST_PEER, LISTED], "xfail"),
        ([LOST_PEER, LOST_PEER], "regression"),
        ([LISTED, "ConnectionResetError: [Errno 104] Connection reset by peer"], "regression"),
    ],
)
def test_each_rank_needs_its_excuse(errors, expected):
    assert status(errors) == expected


def test_a_listed_lost_peer_does_not_excuse_the_rank_that_left():
    assert status([LOST_PEER, LOST_PEER], "closed by peer") == "xfail"
    assert status([LOST_PEER, NEW], "closed by peer") == "regression"


def test_the_source_that_a_rank_quotes_excuses_nothing():
    message = (
        "RuntimeError: Exception in worker process:\nTraceback (most recent call last):\n"
        f'  File "test_a.py", line 9, in test\n    check("the listed error")\n{NEW}'
    )
    attempt = attempt_from([Incident(IncidentKind.FAILURE, message)], 0)
    assert NEW in attempt.message
    assert "the listed error" not in attempt.message
