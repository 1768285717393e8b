"""Results that depend on the tests before them in their process."""

import pytest

from runner.attempts.ledger import Ledger
from runner.model.behaviour import Behaviour, behaviour_of, differs_only_by_shortcut
from runner.model.ids import TestId
from tests.engine.jobs import make_job, statuses
from tests.engine.simulator import Simulator
from tests.support import entries

FILE = "test_a.py"


def simulate(folder, words, table=None, stops=(), **choices):
    """Run one file of tests with these behaviours. Returns their statuses and their outcomes."""
    tests = {TestId(f"{FILE}::test_{n}_{word}"): word for n, word in enumerate(words.split())}
    job = make_job([FILE], table, **choices)
    ledger = Simulator(job, folder, tests, stops).run_to_the_end(1)
    assert list(ledger.problems()) == []
    outcomes = [[a.outcome.value for a in record.attempts] for record in ledger.records()]
    return " ".join(statuses(job, ledger).values()), outcomes[: len(tests)]


@pytest.mark.parametrize("choices", [{}, {"retries": 1}, {"retries": 5}, {"warm": True}])
@pytest.mark.parametrize(("dies", "outcome"), [("aborts", "crash"), ("hangs", "timeout")])
def test_a_death_that_repeats_in_order_is_a_regression(tmp_path, choices, dies, outcome):
    found, outcomes = simulate(tmp_path, f"spoils fails_if_spoilt {dies}_if_spoilt", **choices)
    assert found == "passed recovered regression"
    assert outcomes[0] == ["passed"]
    assert outcomes[2] == [outcome, "passed", outcome]


@pytest.mark.parametrize("stop", range(8))
def test_it_still_is_wherever_the_run_is_stopped_and_resumed(tmp_path, stop):
    found, _ = simulate(tmp_path, "passes spoils aborts_if_spoilt passes", stops=[stop + 3])
    assert found == "passed passed regression passed"


def test_a_test_that_is_listed_because_of_an_earlier_one_is_no_xpass_after_a_resume(tmp_path):
    table = entries("expect: fail, tests: '*::test_2_*'")
    found, _ = simulate(tmp_path, "spoils passes fails_if_spoilt", table, stops=[1])
    assert found == "passed passed xfail"


def test_a_test_that_needs_an_earlier_one_does_not_fail_after_a_resume(tmp_path):
    assert simulate(tmp_path, "spoils passes_if_spoilt", stops=[1])[0] == "passed passed"


def test_the_order_is_checked_from_the_last_test_that_ended_its_process(tmp_path):
    found, _ = simulate(tmp_path, "spoils aborts aborts_once spoils aborts_if_spoilt")
    assert found == "passed regression recovered passed regression"


def test_a_listed_failure_does_not_excuse_a_crash_in_order(tmp_path):
    table = entries("expect: fail, tests: '*::test_1_*'")
    assert simulate(tmp_path, "spoils aborts_if_spoilt", table)[0] == "passed regression"


@pytest.mark.parametrize(
    ("words", "launches"),
    [("spoils aborts_if_spoilt", 2), ("spoils aborts_if_spoilt fails", 3)],
    ids=["nothing else is left", "another test is still being retried"],
)
def test_a_run_that_ends_before_the_check_is_unfinished(tmp_path, words, launches):
    tests = {TestId(f"{FILE}::test_{word}"): word for word in words.split()}
    simulator = Simulator(job := make_job([FILE]), tmp_path, tests)
    simulator.run_to_the_end(1)
    ledger = Ledger(job)
    for result in simulator.results[:launches]:
        ledger.absorb(result)
    assert [problem.file for problem in ledger.problems()] == [FILE]


@pytest.mark.parametrize(("retries", "status"), [(None, "recovered"), (0, "regression")])
def test_a_victim_of_its_neighbour_is_not_put_down_to_a_warm_start(tmp_path, retries, status):
    tests = {TestId(f"{FILE}::test_{word}"): word for word in ("spoils", "fails_if_spoilt")}
    job = make_job([FILE], warm=True, retries=retries)
    ledger = Simulator(job, tmp_path, tests).run_to_the_end(1)
    victim = list(ledger.records())[1]
    assert not differs_only_by_shortcut(victim.attempts)
    assert statuses(job, ledger)[victim.id] == status


def test_a_flake_after_a_warm_start_is_a_flake_and_costs_no_lead_in(tmp_path):
    tests = {TestId(f"{FILE}::test_{word}"): word for word in ("passes", "fails_once")}
    simulator = Simulator(make_job([FILE], warm=True), tmp_path, tests)
    flake = list(simulator.run_to_the_end(1).records())[1]
    assert [attempt.warm for attempt in flake.attempts] == [True, True, False]
    assert behaviour_of(flake.attempts) is Behaviour.FLAKY
    assert [len(result.files[0].sequence) for result in simulator.results] == [2, 1, 1]
