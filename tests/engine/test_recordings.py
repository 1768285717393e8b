"""The driver and the ledger on what real versions of run_test.py made of the fault files."""

import json

import pytest

from runner.attempts.ledger import Ledger
from runner.drivers.launch import Launch
from runner.drivers.run_test import RunTestLog
from tests import record
from tests.engine.jobs import make_job, statuses

EXPECTED = {
    "distributed/test_store.py::TestOnePerProcess": {
        "test_a_fails": "regression",
        "test_b_aborts_once": "recovered",
        "test_listed": "deselected",
        "test_z": "passed",
    },
    "distributed/test_tg_continuous.py::TestContinuous": {
        "test_b_listed": "xfail",
        "test_c_broken_too": "regression",
    },
    "distributed/test_tg_ranks.py::TestRanks": {"test_rank_one_segfaults": "regression"},
    "test_tg_crashes.py::TestCrashes": {
        "test_a": "passed",
        "test_b_listed_fails": "xfail",
        "test_c_segfaults_once": "recovered",
        "test_d_exits_zero": "regression",
        "test_e_listed_segfaults": "regression",
        "test_z": "passed",
    },
    "test_tg_exit_crash.py": {"": "regression", "test_a": "passed"},
    "test_tg_hangs.py": {
        "test_a": "passed",
        "test_holds_the_gil": "regression",
        "test_z": "passed",
    },
    "test_tg_empty.py": {"": "empty"},
    "test_tg_import_error.py": {"": "regression"},
    "test_tg_import_hang.py": {"": "regression"},
    "test_tg_lingers.py": {"test_a": "passed"},
}
SPAWN = "distributed/test_distributed_spawn.py::TestBackend::test_b"
JOB = make_job(record.FILES, record.TABLE, retries=1)


@pytest.fixture(scope="module", params=["2.5.1", "2.8.0", "2.13.0"])
def launches(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    record.unpack(request.param, folder / "logs")
    return Launch.all_in(folder)


def replay(launches):
    ledger = Ledger(JOB)
    for launch in launches:
        ledger.absorb(JOB.driver.read(launch, launch.load()))
    return ledger


def test_every_fault_gets_its_status(launches):
    found = statuses(JOB, replay(launches))
    variants = {name: found.pop(name) for name in list(found) if name.startswith(SPAWN)}
    assert found == {
        f"{owner}::{name}" if name else owner: status
        for owner, tests in EXPECTED.items()
        for name, status in tests.items()
    }
    if launches[0].run_folder.name.startswith("2.5.1"):  # one tag for both init methods
        assert variants == {f"{SPAWN} [dist-gloo]": "regression"}
    else:
        tags = {"dist-gloo-init-env": "regression", "dist-gloo-init-file": "passed"}
        assert variants == {f"{SPAWN} [{tag}]": status for tag, status in tags.items()}


@pytest.mark.parametrize(
    ("name", "start", "inside"),
    [
        ("test_b_aborts_once", "crash (SIGABRT)", "in test_b_aborts_once"),
        ("test_rank_one_segfaults", "crash (SIGSEGV) in a rank", "exit code"),
        ("test_d_exits_zero", "crash (exit status 0)", ""),
        ("test_e_listed_segfaults", "crash (SIGSEGV)", "in test_e_listed_segfaults"),
        ("test_tg_exit_crash.py", "crash (SIGSEGV after the last test)", "Segmentation fault"),
        ("test_holds_the_gil", "timeout (no result after 60 s)", "in test_holds_the_gil"),
        ("test_tg_import_hang.py", "timeout (no result after 90 s, outside", "in load_data"),
        ("test_tg_import_error.py", "Traceback", "No module named"),
    ],
)
def test_each_abnormal_end_is_explained(launches, name, start, inside):
    [found] = [r for r in replay(launches).records() if r.id.endswith(name)]
    assert found.attempts[0].message.startswith(start)
    assert inside in found.attempts[0].message


def test_resuming_at_any_point_asks_for_what_was_launched_next(launches):
    for number, launch in enumerate(launches):
        ledger = replay(launches[:number])
        for file, config in json.loads(launch.plugin_config.read_text())["files"].items():
            task = ledger.next_task(file)
            assert task.config.settled == config["settled"]
            assert task.config.only == config["only"]
    # torchgate 0.2 made these recordings. It did not check in order a crash that passed alone.
    [left] = filter(None, map(replay(launches).next_task, record.FILES))
    assert left.config.in_order


def test_a_log_reads_the_same_in_pieces(launches, tmp_path):
    data, path = launches[0].log.read_bytes(), tmp_path / "growing.log"
    whole, pieces = RunTestLog(launches[0].log), RunTestLog(path)
    whole.advance()
    for start in range(0, len(data), 97):
        with path.open("ab") as stream:
            stream.write(data[start : start + 97])
        pieces.advance()
    assert list(whole.sections) == whole.planned
    assert pieces.sections == whole.sections
    assert pieces.line_at(len(data)) == data.count(b"\n") + 1
