"""Each kind of fault once, through real processes. tests/engine tries their combinations."""

from tests.support import processes_in

FAULTS = """
    import os, pytest

    def test_a(): pass
    def test_quits(): pytest.exit("bye", returncode=0)
    def test_kills_the_runner(): os.killpg(0, 9)
    def test_z(): pass
"""


def test_a_test_that_ends_pytest_or_run_test_is_a_crash(fake):
    fake.add_tests("test_faults.py", FAULTS)
    done = fake.run("run", "default", "--retries", 0, "--jobs", 1)
    run = fake.results("test-results/default")
    assert done.last_line == "FAIL: 2 regressions"
    assert run.outcomes("test_quits") == run.outcomes("test_kills_the_runner") == ["crash"]
    assert run.report["counts"]["passed"] == 4
    assert processes_in(fake.tree) == []
