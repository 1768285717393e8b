"""No attempt is erased, and no failure hides behind another, under the real run_test.py."""

from collections import Counter

import pytest

from tests.support import entries, write

pytestmark = pytest.mark.slow

DIES_ONCE = """
    import os, threading
    from light import first_time

    def test_aborts():
        if first_time("aborted"): os.abort()
    def test_deadlocks():
        if first_time("hung"): threading.Event().wait()
"""
IS_KILLED_ONCE = """
    import os, signal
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
# A stand-in for a sticky CUDA error, which PyTorch's TestCase looks for after a RuntimeError.
BREAKS_THE_DEVICE = """
    from torch.testing._internal.common_device_type import instantiate_device_type_tests
    from torch.testing._internal.common_utils import TestCase, run_tests

    BROKEN = []

    def use_the_device():
        if BROKEN: raise RuntimeError("CUDA error: device-side assert triggered")

    class TestSticky(TestCase):
        def test_a_breaks(self, device): BROKEN.append(1), use_the_device()
        def test_b_is_listed(self, device): BROKEN.append(1), use_the_device()
        def test_c_is_healthy(self, device): use_the_device()

    instantiate_device_type_tests(TestSticky, globals(), only_for="cpu")
    TestStickyCPU._should_stop_test_suite = lambda self: bool(BROKEN)

    if __name__ == "__main__":
        run_tests()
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
    project.write("skiplists/suites.yaml", "version: 1\ndefaults: {import_timeout: 600}")
    done = project.run("run", "default", "--include", *files, "--jobs", 2, "--timeout", 3)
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


def test_a_sticky_error_is_reported_as_it_is_and_ends_the_process(project):
    write(project.tree / "test/test_tg_sticky.py", BREAKS_THE_DEVICE)
    listed = "expect: fail, error: device-side assert, tests: '*::test_b_is_listed_cpu'"
    project.write("skiplists/table.yaml", entries(listed))
    project.run("run", "default", "--include", "test_tg_sticky", "--retries", 0, "--jobs", 1)
    run = project.results("test-results/default")
    assert run.statuses() == {
        "test_a_breaks_cpu": "regression",
        "test_b_is_listed_cpu": "xfail",
        "test_c_is_healthy_cpu": "passed",
    }
    assert run.message("test_a_breaks_cpu").startswith("RuntimeError: CUDA error")
