"""The ledger and the queue, on records alone."""

from collections import Counter

import pytest

from runner.attempts.ledger import Ledger
from runner.attempts.streak import MAX_STREAK
from runner.drivers.file_run import Collected, FileRun, LaunchResult, Reach
from runner.drivers.launch import Room
from runner.model.ids import ResultKey, TestId
from runner.model.records import Attempt, Outcome
from runner.model.runs import Inventory
from runner.scheduling.queue import Queue
from runner.scheduling.workers import make_workers
from runner.support.stop import Stop
from tests.engine.jobs import make_job, statuses
from tests.support import GFX942, attempts, entries

FILE = "test_a.py"
CLEAN = Attempt(Outcome.PASSED)


def key(name, variant=""):
    return ResultKey(TestId(f"{FILE}::{name}"), variant)


def file_run(results, own=CLEAN, variant="", serial=(), **fields):
    tests = {key(name, variant): list(attempts(tried)) for name, tried in results.items()}
    collected = Collected(variant, len(tests), serial=[key(name).id for name in serial])
    return FileRun(FILE, tests=tests, own=own, collections=[collected], **fields)


def ledger_after(*runs, table=None, was_interrupted=False, **choices):
    ledger = Ledger(make_job([FILE], table, **choices))
    for run in runs:
        ledger.absorb(LaunchResult([run], was_interrupted))
    return ledger


def names(config):
    return [test.name for test in config.only[""]]


def test_tests_that_have_not_run_come_before_suspects():
    config = (
        ledger_after(file_run({"a": "failed", "b": "crash", "c": ""}, None)).next_task(FILE).config
    )
    assert config.only is None
    assert config.settled == {"": [key("a").id, key("b").id]}


def test_only_unexpected_results_are_confirmed():
    table = entries("expect: fail, tests: ['*::listed', '*::fixed']", "tests: '*::skipped'")
    run = file_run(
        {"listed": "failed", "fixed": "passed", "new": "failed", "ok": "passed", "skipped": ""}
    )
    assert sorted(names(ledger_after(run, table=table).next_task(FILE).config)) == ["fixed", "new"]
    assert ledger_after(run, table=table, retries=0).next_task(FILE) is None


def test_likely_victims_are_retried_before_their_cause():
    results = {"cause": "failed:one", "victim_1": "failed:two", "victim_2": "failed:two"}
    ledger = ledger_after(file_run(results, leaders={key("cause")}))
    assert names(ledger.next_task(FILE).config)[-1] == "cause"


def test_a_crash_at_exit_is_retried_with_the_tests_that_ran_before_it():
    run = file_run({"a": "passed", "b": "passed"}, Attempt(Outcome.CRASH), culprits={key("a")})
    assert names(ledger_after(run).next_task(FILE).config) == ["a"]


def test_a_crash_at_exit_does_not_keep_a_victim_behind_the_test_that_damaged_the_process():
    died = {"own": Attempt(Outcome.CRASH), "culprits": {key("damages"), key("healthy")}}
    first = file_run({"damages": "failed", "healthy": "failed"}, leaders={key("damages")}, **died)
    assert names(ledger_after(first).next_task(FILE).config) == ["healthy", "damages"]


def test_a_clean_end_clears_a_crash_at_exit_only_after_the_culprits_in_their_order():
    first = file_run({"a": "passed", "b": "passed"}, Attempt(Outcome.CRASH))
    first.culprits.update(first.tests)
    for order, status in (("ba", "regression"), ("a", "regression"), ("ab", "recovered")):
        second = file_run({"a": "", "b": ""}, sequence=list(map(key, order)))
        assert statuses(make_job([FILE]), ledger_after(first, second))[FILE] == status


def test_a_retry_is_expected_to_take_as_long_as_the_attempt_that_it_repeats():
    hung = file_run({"a": "passed", "b": ""})
    hung.tests[key("b")].append(Attempt(Outcome.TIMEOUT, 1800))
    assert ledger_after(hung).next_task(FILE).seconds == 1800
    failed_import = file_run({}, Attempt(Outcome.ERROR))
    assert ledger_after(failed_import, durations={FILE: 900}).next_task(FILE).seconds == 0


def test_a_launch_that_brings_nothing_stalls_its_file_unless_it_was_interrupted():
    runs = [file_run({"a": "passed", "b": ""}), file_run({"a": "", "b": ""})]
    assert ledger_after(*runs).next_task(FILE) is None
    assert statuses(make_job([FILE]), ledger_after(*runs))[key("b").id] == "missing"
    assert ledger_after(*runs, was_interrupted=True).next_task(FILE) is not None


def test_a_file_goes_on_until_it_has_been_through_all_backends():
    first = file_run({"a": "crash"}, None, "dist-gloo")
    assert ledger_after(first).next_task(FILE).config.only is None
    [problem] = ledger_after(first, file_run({"a": ""}, None, "dist-gloo")).problems()
    assert "never got through all of its backends" in problem.what


def make_queue(durations, jobs):
    job = make_job(list(durations), durations=durations)
    workers = make_workers(job, jobs)
    return Queue(job, Ledger(job), workers, Stop()), workers


def test_workers_share_the_files_and_keep_half_of_a_long_share_queued():
    queue, (one, two) = make_queue({f"test_{n}.py": 1000 - n for n in range(8)}, 2)
    assert queue.take(one).files == ["test_0.py", "test_3.py"]
    assert queue.take(two).files[0] == "test_1.py"
    assert queue.files


def test_serial_files_go_first_and_serial_tests_last_with_the_device_to_themselves():
    queue, (one, two) = make_queue({"test_serial_file.py": 5, FILE: 900}, 2)
    first = queue.take(one)
    assert first.files == ["test_serial_file.py"]
    assert first.reserved == Room.DEVICE
    assert queue.offer(two) is None
    queue.settle(one, LaunchResult([]))
    assert queue.take(two).reserved is Room.SHARED
    queue.settle(two, LaunchResult([file_run({"a": "passed", "s": ""}, serial=["s"])]))
    assert queue.take(one).reserved is Room.DEVICE


def test_a_file_that_was_not_reached_goes_back_into_the_queue():
    queue, [worker] = make_queue({FILE: 5}, 1)
    queue.take(worker)
    queue.settle(worker, LaunchResult([FileRun(FILE, Reach.NOT_REACHED)]))
    assert queue.take(worker).files == [FILE]
    queue.settle(worker, LaunchResult([FileRun(FILE, Reach.NOT_REACHED)], startup_error="broken"))
    assert queue.take(worker) is None


@pytest.mark.parametrize(("reach", "is_kept"), [(Reach.FINISHED, True), (Reach.CUT_SHORT, False)])
def test_operators_that_were_collected_without_the_device_spare_no_later_run(reach, is_kept):
    found = Collected("", 1, inventory=Inventory(ops="add"))
    infos = ledger_after(FileRun(FILE, reach, collections=[found])).file_infos()
    assert (infos[FILE].inventory is not None) is is_kept


def first_batches(files, facts):
    """What each worker takes while the ones before it are busy."""
    job = make_job(files, facts=facts)
    workers = make_workers(job, 2)
    queue = Queue(job, Ledger(job), workers, Stop())
    return [queue.take(worker).files for worker in workers]


def test_files_that_share_state_do_not_overlap_on_different_devices():
    files = ["test_builds_a.py", "test_builds_b.py", "test_large_a.py", "test_large_b.py"]
    first, second = first_batches(files, GFX942)
    assert first == ["test_builds_a.py"]
    assert set(second) <= set(files[2:])
    assert first_batches(files[2:], GFX942) == [["test_large_a.py"], ["test_large_b.py"]]


def test_an_exclusive_device_is_free_for_a_check_after_each_file():
    files = [f"test_{letter}.py" for letter in "abcd"]
    assert len(first_batches(files, GFX942)[0]) == 2
    job = make_job(files, facts=GFX942.updated({"platform": "hpu"}))
    [worker] = make_workers(job, 1)
    assert Queue(job, Ledger(job), [worker], Stop()).take(worker).files == files[:1]


def test_a_file_is_given_up_after_a_streak_of_crashes_until_it_is_resumed():
    waiting = dict.fromkeys(map(str, range(5000)), "")
    runs = [file_run({**waiting, str(number): "crash"}, None) for number in range(MAX_STREAK)]
    assert ledger_after(*runs[:-1]).next_task(FILE) is not None
    ledger = ledger_after(*runs)
    assert ledger.next_task(FILE) is None
    assert "given up after 20 crashes or hangs in a row" in next(ledger.problems()).what
    assert Counter(statuses(make_job([FILE]), ledger).values()) == {
        "regression": 20,
        "missing": 4980,
    }
    assert ledger_after(*runs, was_interrupted=True).next_task(FILE) is not None


@pytest.mark.parametrize(
    ("first", "second", "results"),
    [
        ({"a": "failed", "pid_1": "passed"}, {"a": "passed", "pid_2": ""}, "recovered passed"),
        ({"a": "crash", "pid_1": ""}, {"a": "", "pid_2": "passed"}, "regression passed"),
        ({"a": "crash", "pid_1": ""}, {"a": "", "pid_2": ""}, "regression missing"),
        ({"a": "passed", "pid_1": "failed"}, {"a": "", "pid_2": ""}, "passed regression"),
    ],
)
def test_a_test_whose_name_changes_is_owed_one_result(first, second, results):
    ledger = ledger_after(file_run(first), file_run(second))
    assert list(statuses(make_job([FILE]), ledger).values()) == results.split()
    assert "has another name in each process" in ledger.notes[0]


def test_a_pass_with_other_parameters_confirms_nothing():
    first = file_run({"case0": "failed"}, cases={key("case0"): "op7"})
    for case, status in (("op7", "recovered"), ("op8", "regression")):
        ledger = ledger_after(first, file_run({"case0": "passed"}, cases={key("case0"): case}))
        assert statuses(make_job([FILE]), ledger) == {key("case0").id: status}
