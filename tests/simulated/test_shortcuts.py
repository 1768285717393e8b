"""The one rule for shortcuts, with tests that say themselves when they take one."""

import pytest

TAKES_A_SHORTCUT = """
    import os
    from light import first_time
    from torchgate_plugin.model.shortcuts import Shortcut
    from torchgate_plugin.plugin import shortcuts

    def test_before(): pass

    def test_spoilt():
        if first_time("spoilt") or shortcuts.is_offered(Shortcut.COMPILE_STORE):
            shortcuts.take(Shortcut.RECORDER)
            os.abort() if os.environ.get("DIES") else 1 / 0
"""
OTHER_FILE = "def test_elsewhere(): assert False"


def run_both(fake, **variables):
    fake.add_tests("test_a.py", TAKES_A_SHORTCUT)
    fake.add_tests("test_b.py", OTHER_FILE)
    options = ["--include", "test_a", "test_b", "--jobs", 1, "--retries", 0]
    return fake.run("run", "default", *options, **variables)


def marks(fake, test):
    attempts = fake.results("test-results/default").find(test)["attempts"]
    return [attempt.get("recorder", False) for attempt in attempts]


@pytest.mark.slow
def test_a_shortcut_marks_only_later_attempts_of_its_file(fake):
    done = run_both(fake)
    assert "fails only with the recorder of kernels: ZeroDivisionError" in done.out
    assert marks(fake, "test_before") == [False]
    assert marks(fake, "test_spoilt") == [True, True, False, False]
    assert marks(fake, "test_elsewhere") == [False]


@pytest.mark.slow
def test_a_crash_after_a_shortcut_is_retried_under_retries_0(fake):
    run_both(fake, DIES="1")
    assert fake.results("test-results/default").find("test_spoilt")["status"] == "recovered"
