"""`run` against the folder that it replaces, and as a gate that stops early."""

import pytest

BEFORE = """
class TestOld:
    def test_listed(self): assert False, "a known failure"
def test_breaks(): pass
"""
AFTER = """
class TestNew:
    def test_listed(self): assert False, "a known failure"
def test_breaks(): assert False, "a new failure"
"""


@pytest.mark.slow
def test_an_upgrade_is_run_and_add_even_if_the_run_is_stopped_and_resumed(fake):
    run = ("run", "default", "--retries", 0, "--jobs", 1)
    fake.add_tests("test_a.py", BEFORE)
    assert "there is no earlier run" in fake.run(*run).out
    fake.torchgate("add", "test-results", "--write")
    fake.torchgate("report", "test-results", "--out", "old")

    fake.add_tests("test_a.py", AFTER)
    stopped = fake.run(*run, "--maxfail", 1, FAKE_TORCH="2.13.0")
    assert "stopped by --maxfail 1, after 2 confirmed findings" in stopped.out
    assert fake.results("test-results/default").status("test_green.py") == "missing"
    done = fake.run(*run, "--resume", FAKE_TORCH="2.13.0")
    assert "Since torch 2.12: 1 broke, 1 renamed" in done.out
    assert done.last_line == "FAIL: 2 regressions"
    assert not (fake.folder / "test-results/default/logs/replaced").exists()

    # The second run replaces one of its own release, and still knows what the older one did.
    fake.torchgate("report", "test-results", "--out", "last")
    gate = ("--baseline", "last", "--new-only", "--maxfail", 1)
    assert fake.run(*run, *gate, FAKE_TORCH="2.13.0").last_line.startswith("PASS: 2 passed (--new")
    fake.torchgate("add", "test-results", "--write")
    assert fake.torchgate("report", "old", "test-results", "--out", "both").status == 0
