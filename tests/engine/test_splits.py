"""A file that one worker passes is not red because it was split. On records alone."""

import dataclasses

import pytest
from msgspec.structs import replace

from runner.attempts.ledger import Ledger
from runner.drivers.file_run import FileRun, LaunchResult, Reach
from runner.execution.run_identity import describe
from runner.judge.results import judge_runs
from runner.judge.unstable_files import over_the_limit
from runner.model.records import Attempt, Outcome
from runner.model.runs import Run
from tests.engine.jobs import make_job, statuses
from tests.engine.test_neighbours import UNHEARD_OF, alone, beside_others, status, story
from tests.engine.test_scheduling import FILE, file_run, key, ledger_after, names
from tests.engine.test_sharing import SM90, marked, shared

FIRST_HALF = [f"a{number}" for number in range(11)]
SECOND_HALF = [f"b{number}" for number in range(11)]
ALL = [*FIRST_HALF, *SECOND_HALF]


def all_of(tests, outcome):
    return dict.fromkeys(tests, outcome)


def collided(outcome="failed", tests=11):
    """The launches of a file whose tests fail while two workers share it, and pass on a retry."""
    first = all_of(FIRST_HALF, "passed") | all_of(FIRST_HALF[:tests], outcome)
    second = all_of(SECOND_HALF, "passed") | all_of(SECOND_HALF[:tests], outcome)
    retried = [*FIRST_HALF[:tests], *SECOND_HALF[:tests]]
    return [*shared(first, second), file_run(all_of(ALL, "") | all_of(retried, "passed"))]


def started_over(results, **fields):
    return file_run(results, starts_over=True, **fields)


def is_over_the_limit(ledger):
    job = make_job([FILE])
    run = Run(replace(describe(job), files=ledger.file_infos()), list(ledger.records()), None)
    return bool(over_the_limit([run], list(judge_runs([run], job.table)))[1])


def test_too_many_recovered_results_give_the_file_to_one_worker():
    ledger = ledger_after(*collided())
    assert is_over_the_limit(ledger)
    task = ledger.next_task(FILE)
    assert task.config.starts_over
    assert task.config.settled == {}
    assert not task.is_shareable
    ledger.absorb(LaunchResult([started_over(all_of(ALL, "passed"))]))
    assert set(statuses(make_job([FILE]), ledger).values()) == {"passed"}
    assert story(ledger, "a0") == "(failed: split) (passed: split) passed"
    assert "`split: false`" in ledger.notes[0]
    assert ledger.next_task(FILE) is None


def test_collisions_are_not_put_down_to_a_warm_start():
    joiner, first, retry = collided()
    ledger = ledger_after(marked(joiner, warm=True), marked(first, warm=True), retry, warm=True)
    assert ledger.next_task(FILE).config.starts_over
    assert not ledger.next_task(FILE).shortcuts


def test_a_file_that_has_started_over_takes_no_shortcut_after_a_crash():
    first, joiner, retry = collided()
    runs = marked(joiner, warm=True), marked(first, warm=True), retry
    ledger = ledger_after(*runs, started_over({**all_of(ALL, ""), ALL[0]: "crash"}), warm=True)
    assert not ledger.next_task(FILE).shortcuts


def recovered_cold(own):
    """The launches of a test that fails warm and passes cold, where its process ends as `own`."""
    first = marked(file_run({"a": "failed"}), warm=True)
    return first, dataclasses.replace(file_run({"a": "passed"}), own=own, culprits={key("a")})


def test_a_check_of_shortcuts_that_fails_at_import_is_made_only_once():
    error = Attempt(Outcome.ERROR, log="logs/003.log:1", before_tests=True, warm=True)
    check = FileRun(FILE, own=error, checks_shortcuts=True)
    ledger = ledger_after(*recovered_cold(Attempt(Outcome.PASSED)), check, warm=True)
    assert ledger.next_task(FILE) is None
    assert set(statuses(make_job([FILE]), ledger).values()) == {"recovered"}
    assert "took its shortcuts again; see logs/003.log:1" in ledger.notes[0]


def test_the_clean_end_of_such_a_check_does_not_clear_a_cold_crash_at_exit():
    check = file_run({"a": "passed"}, checks_shortcuts=True)
    ledger = ledger_after(*recovered_cold(Attempt(Outcome.CRASH)), check, warm=True)
    task = ledger.next_task(FILE)
    assert task.config.only == {"": [key("a").id]}
    assert not task.shortcuts


def test_a_shortcut_is_no_excuse_for_a_file_full_of_flakes():
    failures, passes = all_of(ALL, "failed"), all_of(ALL, "passed")
    ledger = ledger_after(marked(file_run(failures), compile_store=True), file_run(passes))
    assert ledger.next_task(FILE).config.starts_over
    for run in (started_over(failures), file_run(passes)):
        ledger.absorb(LaunchResult([run]))
    assert "without the compile store" in ledger.notes[0]
    assert is_over_the_limit(ledger)


def test_as_many_as_the_file_may_have_do_not():
    assert ledger_after(*collided(tests=10)).next_task(FILE) is None


def test_a_part_of_a_file_has_its_share_of_the_limit():
    job = make_job([FILE])
    ledger = Ledger(dataclasses.replace(job, files=[replace(job.files[0], parts=2)]))
    for run in collided(tests=6):
        ledger.absorb(LaunchResult([run]))
    assert ledger.next_task(FILE).config.starts_over


def test_what_one_worker_finds_is_judged_and_the_file_starts_over_only_once():
    again = [started_over(all_of(ALL, "failed")), file_run(all_of(ALL, "passed"))]
    ledger = ledger_after(*collided(), *again)
    assert is_over_the_limit(ledger)
    assert ledger.next_task(FILE) is None


def test_a_file_that_one_worker_had_all_along_does_not_start_over():
    ledger = ledger_after(file_run(all_of(ALL, "failed")), file_run(all_of(ALL, "passed")))
    assert is_over_the_limit(ledger)
    assert ledger.next_task(FILE) is None


def test_crashes_in_the_split_stay_recovered_and_do_not_fail_the_file():
    ledger = ledger_after(*collided("crash"), started_over(all_of(ALL, "passed")))
    assert set(statuses(make_job([FILE]), ledger).values()) == {"recovered"}
    assert not is_over_the_limit(ledger)
    assert ledger.next_task(FILE) is None


def test_a_crash_at_exit_in_the_split_is_kept_too():
    joiner, first, retry = collided()
    first = dataclasses.replace(first, own=Attempt(Outcome.CRASH), culprits={key("a0")})
    ledger = ledger_after(joiner, first, retry, started_over(all_of(ALL, "passed")))
    assert statuses(make_job([FILE]), ledger)[FILE] == "recovered"


def test_if_the_one_worker_is_stopped_the_rest_is_missing_and_stays_with_one_worker():
    half = started_over(all_of(ALL, "") | all_of(FIRST_HALF, "passed"), reach=Reach.CUT_SHORT)
    ledger = ledger_after(*collided(), half, was_interrupted=True)
    assert status(ledger, "b0") == "missing"
    task = ledger.next_task(FILE)
    assert task.config.settled == {"": [key(name).id for name in FIRST_HALF]}
    assert not task.is_shareable


def test_too_many_on_a_shared_accelerator_give_the_file_the_device():
    runs = [beside_others(all_of(ALL, UNHEARD_OF)), alone(all_of(ALL, "passed"))]
    task = ledger_after(*runs, facts=SM90).next_task(FILE)
    assert task.config.starts_over
    assert task.room.name == "DEVICE"


def test_a_test_that_needs_an_earlier_one_is_not_failed_by_a_split():
    runs = [*shared({"a": "passed"}, {"b": "failed"}), file_run({"b": "failed"})]
    assert names(ledger_after(*runs, retries=1).next_task(FILE).config) == ["a", "b"]
    check = marked(file_run({"b": "passed"}), in_order=True)
    ledger = ledger_after(*runs, check, retries=1)
    assert status(ledger, "b") == "passed"
    assert story(ledger, "b") == "(failed: split) (failed: split) passed"


@pytest.mark.parametrize(
    ("in_order", "result"), [("passed", "recovered"), ("failed", "regression")]
)
def test_without_retries_a_failure_of_the_first_worker_is_checked_too(in_order, result):
    ledger = ledger_after(*shared({"a": "failed"}, {"b": "passed"}), retries=0)
    assert ledger.next_task(FILE).config.in_order
    ledger.absorb(LaunchResult([marked(file_run({"a": in_order}), in_order=True)]))
    assert status(ledger, "a") == result
    assert ledger.next_task(FILE) is None
