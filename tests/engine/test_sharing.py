"""Shared files and shared devices, on records alone."""

import dataclasses

import pytest
from msgspec.structs import replace

from runner.attempts.ledger import Ledger
from runner.drivers.file_run import FileRun, LaunchResult, Reach
from runner.drivers.launch import Room
from runner.model.records import Attempt, Outcome
from runner.model.runs import RunInfo, RunKind, Span
from runner.plugin.startup import WORKERS_ON_THE_GPU
from runner.reports.workload import workload
from runner.scheduling import workers as workers_module
from runner.scheduling.pace import Pace, seconds_for_each
from runner.scheduling.queue import Queue
from runner.scheduling.workers import make_workers
from runner.support.stop import Stop
from tests.engine.jobs import make_job, statuses
from tests.engine.test_scheduling import FILE, file_run, key, ledger_after, make_queue, names
from tests.support import GFX942, entries

SM90 = GFX942.updated({"platform": "cuda", "arch": "sm90"})


def marked(run, **marks):
    tests = {test: [replace(a, **marks) for a in tried] for test, tried in run.tests.items()}
    return dataclasses.replace(run, tests=tests)


def shared(first, second):
    """The two launches of a round, the joiner first."""
    nothing = dict.fromkeys([*first, *second], "")
    joiner = file_run(nothing | second, board="1", has_joined=True)
    return marked(joiner, split=True), file_run(nothing | first, board="1")


@pytest.mark.parametrize(("in_order", "status"), [("failed", "xfail"), ("passed", "xpass")])
def test_an_xpass_counts_only_if_the_test_passes_in_the_files_own_order(in_order, status):
    table = entries("expect: fail, tests: '*::b'")
    runs = shared({"a": "passed"}, {"b": "passed", "c": "passed"})
    config = ledger_after(*runs, table=table, retries=0).next_task(FILE).config
    assert names(config) == ["a", "b"]
    assert config.lead_in == {"": [key("a").id]}
    check = marked(file_run({"b": in_order}), in_order=True)
    ledger = ledger_after(*runs, check, table=table, retries=0)
    assert statuses(make_job([FILE], table), ledger)[key("b").id] == status
    assert ledger.next_task(FILE) is None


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


def lone_file(seconds):
    """A queue in which the first of three workers is starting a file that an earlier run timed."""
    queue, workers = make_queue({FILE: seconds}, 3)
    return queue, workers, queue.take(workers[0])


def test_one_spare_worker_joins_at_once_unless_the_file_is_known_to_be_short():
    queue, workers, _ = lone_file(20)
    assert queue.offer(workers[1]).tasks[0].config.joins
    assert queue.offer(workers[2]) is None
    queue, workers, _ = lone_file(6)
    assert queue.offer(workers[1]) is None


@pytest.mark.parametrize(
    ("change", "has_opened"),
    [
        ({}, True),
        ({"seconds_for_each": 0.001}, False),
        ({"seconds_for_each": 0.001, "seconds": 2.5}, True),
        ({"done": 0}, False),
        ({"is_on_board": False}, False),
    ],
)
def test_an_early_joiner_takes_tests_only_of_a_long_file(change, has_opened):
    queue, workers, first = lone_file(20)
    joiner = queue.offer(workers[1])
    joiner.set_pace(FILE, Pace(total=1000, is_on_board=True))
    pace = dataclasses.replace(LONG, **change)
    first.set_pace(FILE, pace)
    assert joiner.rounds[FILE].has_opened is has_opened
    assert not joiner.came_too_late
    first.set_pace(FILE, dataclasses.replace(pace, is_over=True))
    assert joiner.came_too_late is not has_opened


def test_a_joiner_that_ran_no_test_adds_nothing_to_the_files_time():
    waited = file_run({"a": ""}, None, has_joined=True, span=Span(2, FILE, 0, 9))
    ledger = ledger_after(waited, file_run({"a": "passed"}, span=Span(1, FILE, 0, 8)))
    assert ledger.file_infos()[FILE].seconds == 8


@pytest.mark.parametrize(
    ("failure", "stored", "status"),
    [
        (Attempt(Outcome.ERROR, message="OSError: locked"), Outcome.SET_ASIDE, "passed"),
        (Attempt(Outcome.ERROR, message="CUDA out of memory"), Outcome.SET_ASIDE, "passed"),
        (Attempt(Outcome.CRASH, message="crash (SIGSEGV)"), Outcome.CRASH, "recovered"),
    ],
)
def test_the_failure_of_a_joiner_is_stored_and_never_red(failure, stored, status):
    joiner = file_run({}, failure, board="1", has_joined=True)
    ledger = ledger_after(joiner, file_run({"a": "passed"}, board="1"))
    own = list(ledger.records())[-1]
    assert [attempt.outcome for attempt in own.attempts] == [stored, Outcome.PASSED]
    assert statuses(make_job([FILE]), ledger).get(FILE, "passed") == status
    assert ledger.next_task(FILE) is None


def test_a_file_gets_another_start_if_a_joiners_crash_is_the_last_word():
    joiner = file_run({}, Attempt(Outcome.CRASH), board="1", has_joined=True)
    runs = file_run({"a": "passed"}, board="1"), joiner
    assert ledger_after(*runs).next_task(FILE) is not None
    assert ledger_after(*runs, file_run({})).next_task(FILE) is None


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


def test_a_start_that_fails_beside_others_is_a_problem_only_if_it_fails_again():
    failed = LaunchResult([FileRun(FILE, Reach.NOT_REACHED, room=Room.SHARED)], startup_error="oom")
    for second, problems in ((LaunchResult([file_run({"a": "passed"})]), []), (failed, ["oom"])):
        ledger = ledger_after()
        ledger.absorb(failed)
        assert ledger.next_task(FILE) is not None
        ledger.absorb(second)
        assert ledger.next_task(FILE) is None
        assert [p.what for p in ledger.problems()] == problems


def test_an_xpass_of_a_serial_test_that_had_to_wait_is_checked_in_order():
    first = file_run({"a": "passed", "s": ""}, serial=["s"], room=Room.SHARED)
    alone = file_run({"a": "", "s": "passed"}, serial=["s"], sequence=[key("s")])
    table = entries("expect: fail, tests: '*::s'")
    task = ledger_after(first, alone, table=table, retries=0).next_task(FILE)
    assert names(task.config) == ["a", "s"]
    assert task.room == Room.DEVICE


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
    assert workers[0].variables(Room.SHARED).get(WORKERS_ON_THE_GPU) == cap
    assert WORKERS_ON_THE_GPU not in workers[0].variables(Room.DEVICE)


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
