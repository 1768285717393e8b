"""Shared files and shared devices, on records alone."""

import dataclasses

import pytest
from msgspec.structs import replace

from runner.attempts.account import MAX_STREAK
from runner.attempts.ledger import Ledger
from runner.attempts.neighbours import room_needed
from runner.drivers.file_run import FileRun, LaunchResult, Reach
from runner.drivers.launch import Room
from runner.model.records import Attempt, Outcome
from runner.model.runs import RunInfo, RunKind, Span
from runner.reports.workload import workload
from runner.scheduling import workers as workers_module
from runner.scheduling.queue import Queue
from runner.scheduling.rounds import Pace, seconds_for_each
from runner.scheduling.workers import make_workers
from runner.support.stop import Stop
from tests.engine.jobs import make_job, statuses
from tests.engine.test_scheduling import FILE, file_run, key, ledger_after, make_queue, names
from tests.support import GFX942, attempts, entries

SM90 = GFX942.updated({"platform": "cuda", "arch": "sm90"})
OUT_OF_MEMORY = "failed:torch.OutOfMemoryError: CUDA out of memory."


def marked(run, **marks):
    tests = {test: [replace(a, **marks) for a in tried] for test, tried in run.tests.items()}
    return dataclasses.replace(run, tests=tests)


def shared(first, second):
    """The two launches of a round, the joiner first."""
    nothing = dict.fromkeys([*first, *second], "")
    joiner = file_run(nothing | second, board="1", has_joined=True)
    return marked(joiner, split=True), file_run(nothing | first, board="1")


def outcomes(ledger, name):
    [record] = [record for record in ledger.records() if record.key == key(name)]
    return [attempt.outcome.value for attempt in record.attempts]


@pytest.mark.parametrize(("in_order", "status"), [("failed", "xfail"), ("passed", "xpass")])
def test_an_xpass_counts_only_if_the_test_passes_in_the_files_own_order(in_order, status):
    table = entries("expect: fail, tests: '*::b'")
    runs = shared({"a": "passed"}, {"b": "passed", "c": "passed"})
    config = ledger_after(*runs, table=table, retries=0).next_task(FILE).config
    assert (names(config), config.lead_in) == (["a", "b"], {"": [key("a").id]})
    check = marked(file_run({"b": in_order}), in_order=True)
    ledger = ledger_after(*runs, check, table=table, retries=0)
    assert (statuses(make_job([FILE], table), ledger)[key("b").id], ledger.next_task(FILE)) == (
        status,
        None,
    )


def test_a_test_that_needs_an_earlier_one_is_not_failed_by_a_split():
    runs = [*shared({"a": "passed"}, {"b": "failed"}), file_run({"b": "failed"})]
    assert names(ledger_after(*runs, retries=1).next_task(FILE).config) == ["a", "b"]
    check = marked(file_run({"b": "passed"}), in_order=True)
    assert outcomes(ledger_after(*runs, check, retries=1), "b") == ["passed"]


def test_many_victims_of_a_later_test_do_not_fail_the_run():
    victims = [f"v{number}" for number in range(21)]
    runs = shared({"a": "passed"}, {**dict.fromkeys(victims, "failed"), "spoils": "passed"})
    alone = file_run(dict.fromkeys(victims, "passed"))
    assert names(ledger_after(*runs, alone).next_task(FILE).config) == ["a", *victims]
    ledger = ledger_after(*runs, alone, marked(alone, in_order=True))
    assert set(statuses(make_job([FILE]), ledger).values()) == {"passed"}


def test_the_launches_of_a_round_make_one_attempt_of_the_file():
    joiner, first = shared({"a": "passed"}, {"b": "passed"})
    died = dataclasses.replace(first, own=Attempt(Outcome.CRASH), culprits={key("a")})
    for runs in ((joiner, died), (died, joiner)):
        own = list(ledger_after(*runs).records())[-1]
        assert [attempt.outcome for attempt in own.attempts] == [Outcome.CRASH]


def running(pace, workers=3):
    """A queue in which the first worker is on a file at this pace."""
    queue, everyone = make_queue({FILE: 0}, workers)
    batch = queue.take(everyone[0])
    batch.set_pace(FILE, pace)
    return queue, everyone, batch


LONG = Pace(start_seconds=30, total=1000, done=10, seconds_for_each=1, is_on_board=True)


@pytest.mark.parametrize(
    ("change", "joins"),
    [
        ({}, True),
        ({"done": 960}, False),
        ({"seconds_for_each": 0.01}, False),
        ({"is_on_board": False}, False),
    ],
)
def test_a_worker_joins_a_file_if_that_is_worth_another_start(change, joins):
    queue, workers, first = running(dataclasses.replace(LONG, **change))
    second = queue.offer(workers[1])
    assert bool(second) is joins
    assert not joins or second.tasks[0].config.board == first.tasks[0].config.board


def test_one_slow_test_does_not_make_a_file_long():
    assert seconds_for_each([0, 20, 20.5, 21]) == 0.5
    assert seconds_for_each([0, 330]) == 300


def test_a_file_gets_its_next_task_only_when_all_its_launches_are_back():
    queue, workers, _ = running(LONG)
    queue.offer(workers[1])
    joiner, first = shared({"a": "crash", "b": ""}, {"c": "passed"})
    queue.settle(workers[0], LaunchResult([first]))
    assert queue.files == []
    queue.settle(workers[1], LaunchResult([joiner]))
    assert queue.take(workers[0]).tasks[0].config.settled == {"": [key("a").id, key("c").id]}


def test_no_worker_follows_one_that_failed_to_join():
    queue, workers, _ = running(LONG)
    queue.offer(workers[1])
    failed = file_run({}, Attempt(Outcome.ERROR), board="1", has_joined=True)
    queue.settle(workers[1], LaunchResult([failed]))
    assert queue.offer(workers[2]) is None
    assert statuses(make_job([FILE]), ledger_after(failed, file_run({"a": "passed"}))) == {
        key("a").id: "passed"
    }


@pytest.mark.parametrize(
    ("attempt", "room"),
    [
        (OUT_OF_MEMORY, Room.DEVICE),
        ("failed:RuntimeError: UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY", Room.DEVICE),
        ("error:CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate", Room.DEVICE),
        ("timeout:", Room.DEVICE),
        ("skipped:Insufficient cuda:0 memory", Room.DEVICE),
        ("skipped:Insufficient cpu memory", Room.MACHINE),
        ("crash:crash (SIGKILL)", Room.MACHINE),
        ("failed:g++: fatal error: Killed signal terminated program cc1plus", Room.MACHINE),
        ("failed:port: 29500, name: EADDRINUSE, message: address already in use", Room.MACHINE),
        ("failed:Tensor-likes are not close!", Room.SHARED),
        ("crash:crash (SIGSEGV)", Room.SHARED),
        ("skipped:requires a contiguous memory format", Room.SHARED),
        ("skipped:Need at least 2 CUDA devices", Room.SHARED),
    ],
)
def test_what_a_neighbour_may_have_caused(attempt, room):
    outcome, _, message = attempt.partition(":")
    assert room_needed(Attempt(Outcome(outcome), 0, message), is_distributed=False) is room


@pytest.mark.parametrize(
    "reason", ["Need at least 8 CUDA devices", "Test requires 8+ GPUs", "Not enough CUDA devices"]
)
def test_a_distributed_test_that_lacks_devices_needs_the_machine(reason):
    assert room_needed(*attempts(f"skipped:{reason}"), is_distributed=True) is Room.MACHINE


@pytest.mark.parametrize(("alone", "status"), [("passed", "passed"), (OUT_OF_MEMORY, "regression")])
def test_the_attempt_with_the_device_to_itself_is_the_result(alone, status):
    first = file_run({"a": OUT_OF_MEMORY, "b": "failed", "c": "timeout"}, room=Room.SHARED)
    ledger, job = ledger_after(first, retries=0), make_job([FILE])
    task = ledger.next_task(FILE)
    assert (task.room, statuses(job, ledger)[key("a").id]) == (Room.DEVICE, "missing")
    ledger.absorb(LaunchResult([file_run({"a": alone, "c": "passed"}, room=Room.DEVICE)]))
    assert list(statuses(job, ledger).values()) == [status, "regression", "passed"]
    assert (len(outcomes(ledger, "a")), ledger.next_task(FILE)) == (1, None)


@pytest.mark.parametrize("alone", ["passed", "timeout"])
def test_a_streak_of_hangs_beside_others_ends_a_file_only_if_it_goes_on_alone(alone):
    waiting = dict.fromkeys(map(str, range(100)), "")
    hangs = ({**waiting, str(number): "timeout"} for number in range(MAX_STREAK))
    ledger = ledger_after(*(file_run(tests, None, room=Room.SHARED) for tests in hangs))
    assert (ledger.next_task(FILE).room, ledger.allows_joining(FILE)) == (Room.DEVICE, False)
    ledger.absorb(LaunchResult([file_run({**waiting, "0": alone}, None)]))
    assert outcomes(ledger, "0") == [alone]
    assert (ledger.next_task(FILE) is None) is (alone == "timeout")


@pytest.mark.parametrize(("size", "step"), [(MAX_STREAK - 1, 1), (4 * MAX_STREAK, 2)])
def test_a_test_that_hangs_beside_others_and_then_alone_counts_once_in_a_streak(size, step):
    waiting = dict.fromkeys(map(str, range(size)), "")
    hung = list(waiting)[::step]
    first = ({**waiting, name: "timeout" if name in hung else "passed"} for name in waiting)
    ledger = ledger_after(*(file_run(tests, None, room=Room.SHARED) for tests in first))
    for name in hung:
        assert ledger.next_task(FILE).room is Room.DEVICE
        ledger.absorb(LaunchResult([file_run({**waiting, name: "timeout"}, None)]))
    assert outcomes(ledger, hung[-1]) == ["timeout"]
    assert not list(ledger.problems())


def test_a_start_that_fails_beside_others_is_a_problem_only_if_it_fails_again():
    failed = LaunchResult([FileRun(FILE, Reach.NOT_REACHED, room=Room.SHARED)], startup_error="oom")
    for second, problems in ((LaunchResult([file_run({"a": "passed"})]), []), (failed, ["oom"])):
        ledger = ledger_after()
        ledger.absorb(failed)
        assert ledger.next_task(FILE) is not None
        ledger.absorb(second)
        assert (ledger.next_task(FILE), [p.what for p in ledger.problems()]) == (None, problems)


def test_an_xpass_of_a_serial_test_that_had_to_wait_is_checked_in_order():
    first = file_run({"a": "passed", "s": ""}, serial=["s"], room=Room.SHARED)
    alone = file_run({"a": "", "s": "passed"}, serial=["s"], sequence=[key("s")])
    table = entries("expect: fail, tests: '*::s'")
    task = ledger_after(first, alone, table=table, retries=0).next_task(FILE)
    assert (names(task.config), task.room) == (["a", "s"], Room.DEVICE)


def test_whatever_needs_no_room_is_done_before_the_device_is_drained():
    first = file_run({"a": OUT_OF_MEMORY, "b": "failed"}, room=Room.SHARED)
    task = ledger_after(first).next_task(FILE)
    assert (task.room, names(task.config)) == (Room.SHARED, ["b"])


def test_an_import_that_times_out_beside_others_is_settled_alone():
    hung = file_run({}, Attempt(Outcome.TIMEOUT), room=Room.SHARED)
    assert ledger_after(hung, retries=0).next_task(FILE).room is Room.DEVICE
    ledger = ledger_after(hung, file_run({"a": "passed"}), retries=0)
    assert statuses(make_job([FILE]), ledger) == {key("a").id: "passed"}
    assert (ledger.next_task(FILE), list(ledger.problems())) == (None, [])


@pytest.mark.parametrize(
    ("facts", "suite", "cores", "number", "cap"),
    [
        (SM90, {}, 96, 24, "3"),
        (SM90.updated({"arch": "sm75"}), {}, 96, 16, "2"),
        (SM90, {}, 16, 16, "2"),
        (SM90, {}, 4, 8, None),
        (SM90, {"env": {"PYTORCH_TEST_CUDA_MEM_LEAK_CHECK": "1"}}, 96, 8, None),
        (GFX942, {}, 96, 8, None),
        (GFX942, {"workers_per_device": 4}, 4, 32, "4"),
    ],
)
def test_the_workers_of_a_machine(monkeypatch, facts, suite, cores, number, cap):
    monkeypatch.setattr(workers_module.system, "usable_cores", lambda: cores)
    monkeypatch.setattr(workers_module, "_MEMORY_FOR_EACH", 1)
    job = make_job([FILE], facts=facts)
    workers = make_workers(
        dataclasses.replace(job, suite=dataclasses.replace(job.suite, **suite)), None
    )
    assert len(workers) == number
    assert workers[0].variables(Room.SHARED).get("NUM_PARALLEL_PROCS") == cap
    assert "NUM_PARALLEL_PROCS" not in workers[0].variables(Room.DEVICE)


def test_work_spreads_over_the_devices_before_it_shares_one():
    job = make_job(["test_a.py", "test_b.py"], facts=SM90.updated({"devices": "2"}))
    one, two, three, _ = workers = make_workers(job, 4)
    queue = Queue(job, Ledger(job), workers, Stop())
    assert [bool(queue.offer(worker)) for worker in (one, three, two)] == [True, False, True]


def test_the_closing_line():
    spans = [(1, "a.py", 0, 600), (2, "b.py", 0, 200), (2, "a.py", 300, 580)]
    info = RunInfo("", RunKind.GATE, "default", SM90, spans=tuple(Span(*span) for span in spans))
    assert workload(replace(info, worker_devices=(4, 4))) == (
        "2 workers, each with 4 devices, were 90% busy; the run waited for a.py "
        "(10 min on 2 workers)"
    )
