"""When the tests' idle threads are told not to spin."""

import dataclasses

import pytest

from runner.drivers.launch import Room
from runner.scheduling.workers import make_workers
from runner.support import system
from tests.engine.jobs import make_job

PASSIVE = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0"}


@pytest.mark.parametrize(
    ("workers", "env", "added"),
    [
        (2, {"OMP_NUM_THREADS": "4"}, {}),
        (3, {"OMP_NUM_THREADS": "4"}, PASSIVE),
        (1, {"OMP_NUM_THREADS": "9"}, PASSIVE),
        (16, {"OMP_NUM_THREADS": "1"}, {}),
        (2, {"OMP_NUM_THREADS": "4,2"}, {}),
        (2, {"OMP_NUM_THREADS": "all"}, PASSIVE),
        (3, {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "ACTIVE"}, {}),
        (3, {"OMP_NUM_THREADS": "4", "KMP_BLOCKTIME": "1"}, {}),
        (3, {"OMP_NUM_THREADS": "4", "GOMP_SPINCOUNT": "10000"}, {}),
    ],
)
def test_threads_that_outnumber_eight_cores_wait_passively(monkeypatch, workers, env, added):
    monkeypatch.setattr(system, "usable_cores", lambda: 8)
    job = make_job(["test_a.py"])
    job = dataclasses.replace(job, suite=dataclasses.replace(job.suite, env=env))
    worker = make_workers(job, workers)[0]
    assert worker.variables(Room.SHARED) == added
    assert worker.variables(Room.MACHINE) == added
