import pytest

from runner.attempts.retries import Confirm
from runner.judge.verdict import judge
from runner.model.ids import TestId
from runner.model.records import Record
from runner.table.model import Table
from tests.support import CPU, attempts, entries, table_of


def winners(*terms):
    table = table_of(entries(*(f"{text}, tests: f.py::t" for text in terms if text)))
    return table.under(CPU).winners(TestId("f.py::t"))


@pytest.mark.parametrize(
    ("tried", "statuses"),
    [
        # no entry, skip, fail, flaky, pass
        ("passed", "passed deselected xpass passed passed"),
        ("failed", "regression deselected xfail flaky regression"),
        ("error", "regression deselected xfail flaky regression"),
        ("crash", "regression deselected regression regression regression"),
        ("timeout", "regression deselected regression regression regression"),
        ("unexpected_success", "xpass deselected xpass passed passed"),
        ("expected_failure", "xfail deselected xfail xfail regression"),
        ("skipped", "skipped skipped skipped skipped skipped"),
        ("", "missing deselected missing missing missing"),
        ("failed,passed", "recovered deselected xpass flaky recovered"),
        ("passed,failed", "regression deselected recovered flaky regression"),
        ("failed,skipped", "regression deselected xfail flaky regression"),
        ("crash,failed", "regression deselected recovered recovered regression"),
        ("error,empty", "regression deselected xfail flaky regression"),
    ],
)
def test_the_verdict_table(tried, statuses):
    columns = ("", "expect: skip", "expect: fail", "expect: flaky", "expect: pass")
    assert [judge(attempts(tried), winners(c)).value for c in columns] == statuses.split()


def test_error_is_a_case_sensitive_substring_and_any_of_several_will_do():
    rules = winners("expect: fail, error: [not close, OOM]", "expect: fail, error: HIP")
    messages = ("Scalars are not close!", "a HIP error", "Not Close")
    statuses = [judge(attempts(f"failed:{message}"), rules).value for message in messages]
    assert statuses == ["xfail", "xfail", "regression"]


@pytest.mark.parametrize(
    ("tried", "retries", "again"),
    [
        ("failed,failed", None, True),
        ("failed,failed,failed", None, False),
        ("failed,passed", None, False),
        ("timeout", None, True),
        ("timeout,timeout", None, False),
        ("timeout,timeout", 2, True),
        ("failed", 0, False),
    ],
)
def test_confirming(tried, retries, again):
    policy = Confirm(Table().under(CPU), retries, max_recovered=None)
    assert policy.wants_retry(Record(TestId("test_a.py::test"), "", attempts(tried))) is again


DEAD_RANK = "crash:crash (SIGSEGV) in a rank\nAssertionError: Scalars are not equal!"


@pytest.mark.parametrize(
    ("error", "tried", "status"),
    [
        ("reset", "failed:Connection reset,passed", "flaky"),
        ("reset", "failed:wrong result", "regression"),
        ("reset", "failed:wrong result,passed", "recovered"),
        ("SIGSEGV", "crash:crash (SIGSEGV)", "flaky"),
        ("SIGSEGV", "crash:crash (SIGABRT)", "regression"),
        ("SIGSEGV", "failed:wrong result", "regression"),
        ("SIGSEGV", DEAD_RANK, "flaky"),
        ("Scalars are not equal", DEAD_RANK, "regression"),
        ("timeout", "timeout:timeout (no result after 15 min)", "flaky"),
        ("access fault", "crash:crash (SIGABRT)\nMemory access fault by GPU", "flaky"),
    ],
)
def test_flaky_allows_only_the_failures_that_it_names(error, tried, status):
    assert judge(attempts(tried), winners(f"expect: flaky, error: {error}")).value == status
