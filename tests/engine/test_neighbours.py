"""What other workers can and cannot do to a result, on records alone."""

import pytest

from runner.attempts.lacks import lack_of
from runner.attempts.ledger import Ledger
from runner.attempts.streak import MAX_STREAK
from runner.drivers.file_run import LaunchResult
from runner.drivers.launch import Room
from runner.model.records import Attempt, Outcome, abridged
from runner.scheduling.queue import Queue
from runner.scheduling.workers import make_workers
from runner.support.stop import Stop
from tests.engine.jobs import make_job, statuses
from tests.engine.test_scheduling import FILE, file_run, key, ledger_after, names
from tests.engine.test_sharing import SM90, marked
from tests.support import entries

OUT_OF_MEMORY = "failed:torch.OutOfMemoryError: CUDA out of memory."
UNHEARD_OF = "failed:RuntimeError: no engine could be found for this convolution"


def beside_others(results, **fields):
    return file_run(results, room=Room.SHARED, **fields)


def alone(results, **fields):
    return file_run(results, room=Room.DEVICE, **fields)


def status(ledger, name, table=None):
    return statuses(make_job([FILE], table), ledger)[key(name).id]


def attempts_of(ledger, name):
    [record] = [record for record in ledger.records() if record.key == key(name)]
    return record.attempts


def story(ledger, name):
    """Such as `(crash: memory) passed`, where the first attempt is set aside."""
    words = []
    for attempt in attempts_of(ledger, name):
        if attempt.observed:
            words.append(f"({attempt.observed.value}: {attempt.interference.value})")
        else:
            words.append(attempt.outcome.value)
    return " ".join(words)


def lack(attempt, is_distributed=False):
    outcome, _, message = attempt.partition(":")
    return lack_of(Attempt(Outcome(outcome), 0, message), is_distributed=is_distributed)


@pytest.mark.parametrize(
    ("attempt", "what", "room"),
    [
        (OUT_OF_MEMORY, "memory", Room.DEVICE),
        ("failed:RuntimeError: UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY", "memory", Room.DEVICE),
        ("error:CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate", "memory", Room.DEVICE),
        ("failed:CUDA-capable device(s) is/are busy or unavailable", "busy_device", Room.DEVICE),
        ("skipped:Insufficient cuda:0 memory", "memory", Room.DEVICE),
        ("skipped:Insufficient cpu memory", "memory", Room.MACHINE),
        ("crash:crash (SIGKILL)", "memory", Room.MACHINE),
        ("failed:g++: Killed signal terminated program cc1plus", "memory", Room.MACHINE),
        ("failed:name: EADDRINUSE, message: address already in use", "port", Room.MACHINE),
    ],
)
def test_what_an_attempt_lacked(attempt, what, room):
    assert lack(attempt).interference.value == what
    assert lack(attempt).room is room


@pytest.mark.parametrize(
    "attempt",
    [
        "failed:Tensor-likes are not close!",
        "timeout:",
        "crash:crash (SIGSEGV)",
        'crash:crash (SIGABRT)\n  File "test_cuda.py", line 9 in check_out_of_memory',
        "failed:0 != 1\n\nTo execute this test, run: python test_cuda.py A.test_out_of_memory",
        "skipped:requires a contiguous memory format",
        "skipped:Need at least 2 CUDA devices",
    ],
)
def test_nothing_else_is_a_lack(attempt):
    assert lack(attempt) is None


@pytest.mark.parametrize(
    "reason", ["Need at least 8 CUDA devices", "Test requires 8+ GPUs", "Not enough CUDA devices"]
)
def test_a_distributed_test_that_lacks_devices_needs_the_machine(reason):
    assert lack(f"skipped:{reason}", is_distributed=True).room is Room.MACHINE


@pytest.mark.parametrize(
    ("second", "result"), [("passed", "passed"), (OUT_OF_MEMORY, "regression")]
)
def test_an_attempt_that_lacked_memory_is_kept_and_does_not_count(second, result):
    ledger = ledger_after(beside_others({"a": OUT_OF_MEMORY}), retries=0)
    assert status(ledger, "a") == "missing"
    assert ledger.next_task(FILE).room is Room.DEVICE
    ledger.absorb(LaunchResult([alone({"a": second})]))
    assert status(ledger, "a") == result
    assert story(ledger, "a") == f"(failed: memory) {second.partition(':')[0]}"
    assert ledger.next_task(FILE) is None


def test_an_attempt_that_is_set_aside_uses_up_no_retry():
    ledger = ledger_after(beside_others({"a": OUT_OF_MEMORY}), alone({"a": "failed"}), retries=1)
    assert names(ledger.next_task(FILE).config) == ["a"]


def test_the_history_keeps_why_an_attempt_was_set_aside():
    [attempt] = attempts_of(ledger_after(beside_others({"a": f"{OUT_OF_MEMORY}\nmore"})), "a")
    assert abridged(attempt).message == "torch.OutOfMemoryError: CUDA out of memory."
    assert abridged(attempt).observed is Outcome.FAILED
    assert abridged(attempt).outcome is Outcome.SET_ASIDE


def test_a_file_that_was_killed_at_import_has_a_result_that_shows_it():
    killed = beside_others({}, own=Attempt(Outcome.CRASH, 0, "crash (SIGKILL)", before_tests=True))
    assert ledger_after(killed, retries=0).next_task(FILE).room is Room.MACHINE
    ledger = ledger_after(killed, file_run({"a": "passed"}), retries=0)
    assert statuses(make_job([FILE]), ledger) == {key("a").id: "passed", FILE: "passed"}
    assert ledger.next_task(FILE) is None


@pytest.mark.parametrize("death", ["crash", "timeout"])
def test_a_death_beside_others_that_does_not_repeat_is_recovered(death):
    ledger = ledger_after(beside_others({"a": death}), alone({"a": "passed"}))
    assert status(ledger, "a") == "recovered"
    assert story(ledger, "a") == f"{death} passed"


def test_an_import_that_hangs_beside_others_is_tried_alone_whatever_the_retries():
    hung = beside_others({}, own=Attempt(Outcome.TIMEOUT))
    assert ledger_after(hung, retries=0).next_task(FILE).room is Room.DEVICE
    ledger = ledger_after(hung, file_run({"a": "passed"}), retries=0)
    assert statuses(make_job([FILE]), ledger) == {key("a").id: "passed", FILE: "recovered"}
    assert ledger.next_task(FILE) is None


def rooms_until_it_counts(failure, **choices):
    """The room of each further attempt of a test that always fails."""
    ledger, rooms = ledger_after(beside_others({"a": failure}), **choices), []
    while task := ledger.next_task(FILE):
        assert status(ledger, "a") == ("missing" if "facts" in choices else "regression")
        rooms.append(task.room.name)
        run = marked(file_run({"a": failure}, room=task.room), in_order=task.config.in_order)
        ledger.absorb(LaunchResult([run]))
    assert status(ledger, "a") == "regression"
    return " ".join(rooms)


@pytest.mark.parametrize("failure", [UNHEARD_OF, "crash:crash (SIGSEGV)"])
@pytest.mark.parametrize(
    ("retries", "rooms"), [(None, "SHARED DEVICE"), (1, "DEVICE"), (0, "DEVICE")]
)
def test_on_a_shared_accelerator_the_last_attempt_has_the_device(failure, retries, rooms):
    assert rooms_until_it_counts(failure, facts=SM90, retries=retries) == rooms


@pytest.mark.parametrize(("retries", "rooms"), [(None, "SHARED SHARED"), (0, "")])
def test_on_a_cpu_a_clean_failure_never_stops_the_other_workers(retries, rooms):
    assert rooms_until_it_counts(UNHEARD_OF, retries=retries) == rooms


def test_a_listed_failure_never_stops_the_other_workers():
    table = entries("expect: fail, tests: '*::a'")
    ledger = ledger_after(beside_others({"a": UNHEARD_OF}), table=table, facts=SM90)
    assert ledger.next_task(FILE) is None
    assert status(ledger, "a", table) == "xfail"


def test_the_extra_attempt_follows_the_earlier_tests_since_it_is_no_retry():
    ledger = ledger_after(beside_others({"a": "passed", "b": UNHEARD_OF}), facts=SM90, retries=0)
    assert names(ledger.next_task(FILE).config) == ["a", "b"]
    ledger.absorb(LaunchResult([marked(alone({"b": "passed"}), in_order=True)]))
    assert status(ledger, "b") == "recovered"


def test_whatever_needs_no_room_is_done_before_the_device_is_drained():
    task = ledger_after(beside_others({"a": OUT_OF_MEMORY, "b": "failed"})).next_task(FILE)
    assert task.room is Room.SHARED
    assert names(task.config) == ["b"]


@pytest.mark.parametrize("then", ["passed", "dies"])
@pytest.mark.parametrize("death", ["timeout", "crash", "crash:crash (SIGKILL)"])
def test_a_streak_beside_others_ends_a_file_only_if_it_goes_on_alone(death, then):
    waiting = dict.fromkeys(map(str, range(100)), "")
    deaths = [{**waiting, str(number): death} for number in range(MAX_STREAK + 1)]
    ledger = ledger_after(*(beside_others(tests, own=None) for tests in deaths[:-1]), facts=SM90)
    assert ledger.next_task(FILE).room >= Room.DEVICE
    assert not ledger.allows_joining(FILE)
    last = deaths[-1] if then == "dies" else {**waiting, str(MAX_STREAK): "passed"}
    ledger.absorb(LaunchResult([file_run(last, None)]))
    assert (ledger.next_task(FILE) is None) is (then == "dies")


@pytest.mark.parametrize(("size", "step"), [(MAX_STREAK - 1, 1), (4 * MAX_STREAK, 2)])
def test_a_test_that_is_killed_beside_others_and_then_alone_counts_once_in_a_streak(size, step):
    waiting, kill = dict.fromkeys(map(str, range(size)), ""), "crash:crash (SIGKILL)"
    killed = list(waiting)[::step]
    first = ({**waiting, name: kill if name in killed else "passed"} for name in waiting)
    ledger = ledger_after(*(beside_others(tests, own=None) for tests in first), retries=0)
    for name in killed:
        assert ledger.next_task(FILE).room is Room.MACHINE
        ledger.absorb(LaunchResult([file_run({**waiting, name: kill}, None)]))
    assert story(ledger, killed[-1]) == "(crash: memory) crash"
    assert "given_up" not in [problem.kind.value for problem in ledger.problems()]


def test_no_health_check_runs_beside_an_attempt_that_must_have_the_device():
    job = make_job([FILE], facts=SM90, retries=1)
    [worker] = workers = make_workers(job, 1)
    queue = Queue(job, Ledger(job), workers, Stop())
    assert not queue.take(worker).must_be_alone
    queue.settle(worker, LaunchResult([file_run({"a": UNHEARD_OF})]))
    assert queue.take(worker).must_be_alone
