"""No attempt is erased, and no failure hides behind another, under the real run_test.py."""

from collections import Counter

import pytest

pytestmark = pytest.mark.slow

DIES_ONCE = """
    import os, threading, torch._dynamo  # The conftest would import it in the first test.
    from light import first_time

    def test_aborts():
        if first_time("aborted"): os.abort()
    def test_deadlocks():
        if first_time("hung"): threading.Event().wait()
"""
IS_KILLED_ONCE = """
    import os, signal, torch._dynamo
    from light import first_time

    def test_is_killed():
        if first_time("killed"): os.kill(os.getpid(), signal.SIGKILL)
"""
# The first worker goes slowly until a second one has joined. Then the two collide for a while.
COLLIDES = """
    import os, time, pytest
    from pathlib import Path
    from light import tell

    def told():
        return Path(os.environ["STATE"], "told").read_text().split()

    @pytest.mark.parametrize("n", range(200))
    def test_n(n):
        tell(os.getpid())
        pids = list(dict.fromkeys(told()))
        if str(os.getpid()) in pids[:2]:
            time.sleep(0.5 if len(pids) == 1 else 0.02)
            assert len(pids) == 1, "another process holds the lock"
"""
FORKS = """
    import os
    from light import tell

    def fork(child):
        if (pid := os.fork()) == 0:
            return child()
        assert os.waitpid(pid, 0)[1] == 0

    def test_child_raises(): fork(lambda: 1 / 0)
    def test_child_returns(): fork(lambda: None)
    def test_later(): tell("later")
"""


def test_a_death_beside_another_worker_is_recovered_unless_it_was_for_memory(project):
    files = ["test_tg_once_a.py", "test_tg_once_b.py"]
    project.add_tests(files[0], DIES_ONCE)
    project.add_tests(files[1], IS_KILLED_ONCE)
    done = project.run("run", "default", "--include", *files, "--jobs", 2, "--timeout", 10)
    run = project.results("test-results/default")
    assert done.status == 0
    assert run.status("test_aborts") == "recovered"
    assert run.outcomes("test_aborts")[0] == "crash"
    assert run.status("test_deadlocks") == "recovered"
    assert run.outcomes("test_deadlocks")[0] == "timeout"
    assert run.status("test_is_killed") == "passed"
    assert run.outcomes("test_is_killed") == ["set_aside", "passed"]


def test_tests_that_collide_in_a_split_get_the_verdict_of_one_worker(project):
    project.add_tests("test_tg_collides.py", COLLIDES)
    done = project.run("run", "default", "--include", "test_tg_collides", "--jobs", 2)
    run = project.results("test-results/default")
    assert done.last_line.startswith("PASS: 200 passed")
    assert "give its suite `split: false`" in " ".join(done.out.split())
    observed = Counter(result["attempts"][0]["observed"] for result in run.results)
    assert observed["failed"] > 20


def test_a_forked_child_that_returns_into_pytest_exits_as_pytest_would(project):
    project.add_tests("test_tg_forks.py", FORKS)
    project.run("run", "default", "--include", "test_tg_forks", "--retries", 0, "--jobs", 1)
    run = project.results("test-results/default")
    assert run.statuses() == {
        "test_child_raises": "regression",
        "test_child_returns": "passed",
        "test_later": "passed",
    }
    assert (project.folder / "state/told").read_text() == "later\n"
