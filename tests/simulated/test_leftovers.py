"""What one test process leaves behind is no other's result."""

import resource
import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT, finish, interrupt, store_run

LOCKS = """
    import fcntl, os, subprocess, sys, tempfile
    from pathlib import Path

    def test_takes_what_it_needs():
        for folder in (tempfile.gettempdir(), os.environ["TORCH_EXTENSIONS_DIR"]):
            Path(folder, "lock").touch(exist_ok=False)
        lock = Path(os.environ["STATE"], "port").open("w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        subprocess.Popen(["sleep", "900"], stdin=lock, start_new_session=True, env={})
"""
LIMITS = """
    import multiprocessing.connection, os, resource, tempfile
    from pathlib import Path

    def test_a_socket_has_room():
        multiprocessing.connection.Listener(family="AF_UNIX").close()

    def test_the_users_disk_is_used():
        assert Path(tempfile.gettempdir()).resolve().parent == Path(os.environ["DISK"])

    def test_programs_of_windows_get_the_same_folder():
        assert os.environ["TMP"] == os.environ["TEMP"] == tempfile.gettempdir()

    def test_a_crash_would_leave_no_core():
        assert resource.getrlimit(resource.RLIMIT_CORE)[0] == 0
"""
SLOW_EXIT = """
    import atexit, os, time

    def work():
        end = time.monotonic() + 11
        while time.monotonic() < end:
            os.sched_yield()

    def test_a(): atexit.register(work)
"""


def test_locks_and_processes_end_with_their_file(fake):
    for name in ("test_one.py", "test_two.py"):
        fake.add_tests(name, LOCKS)
    assert fake.run("run", "default", "--jobs", 1, "--retries", 0).last_line == "PASS: 4 passed"


@pytest.mark.parametrize("length", [65, 75])  # 75 leaves multiprocessing just enough room
def test_private_folders_break_no_limit_and_are_deleted(fake, length):
    fake.add_tests("test_limits.py", LIMITS)
    before = resource.getrlimit(resource.RLIMIT_CORE)
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="x" * (length - 13)) as disk:
        resource.setrlimit(resource.RLIMIT_CORE, (before[1], before[1]))
        try:
            done = fake.run("run", "default", "--include", "test_limits", TMPDIR=disk, DISK=disk)
        finally:
            resource.setrlimit(resource.RLIMIT_CORE, before)
        assert len(disk) == length
        assert done.status == 0
        assert list(Path(disk).iterdir()) == []


@pytest.mark.slow
def test_a_process_that_works_on_after_its_last_test_has_not_hung(fake):
    fake.add_tests("test_slow_exit.py", SLOW_EXIT)
    assert fake.run("run", "default", "--timeout", 3).status == 0
    assert fake.results("test-results/default").report["notes"] == []


@pytest.mark.parametrize(
    ("path", "text", "change"),
    [
        ("pytorch/test/helper.py", "changed = 1", "test/helper.py changed"),
        ("skiplists/suites.yaml", "version: 1\ndefaults: {env: {OURS: 1}}", "OURS is (digest"),
    ],
)
@pytest.mark.slow
def test_resume_starts_anew_after_a_change_and_names_it(fake, path, text, change):
    fake.write("pytorch/test/helper.py", "")
    fake.run("run", "default")
    [old] = fake.results("test-results/default").report["runs"]
    interrupt(fake.folder / "test-results/default")
    fake.write(path, text)
    done = fake.run("run", "default", "--resume")
    assert done.status == 0
    assert change in done.err
    [new] = fake.results("test-results/default").report["runs"]
    assert new["id"] != old["id"]


@pytest.mark.slow
def test_resume_refuses_other_options_unless_the_build_has_changed_too(fake):
    fake.run("run", "default", "-k", "test_a")
    interrupt(fake.folder / "test-results/default")
    refused = fake.run("run", "default", "--resume")
    assert refused.status == 2
    assert "the -k expression changed from test_a to none" in refused.err
    assert fake.results("test-results/default").report["verdict"] == "incomplete"
    assert fake.run("run", "default", "--resume", FAKE_TORCH="2.12.1").last_line == "PASS: 2 passed"


def test_nox_voids_the_sessions_that_it_never_gets_to(fake):
    store_run(fake.folder / "test-results/slow", {"a.py::test_a": "passed"})
    words = ["-f", ROOT / "noxfile.py", "-x", "-s", "default", "slow", "--", "--pytorch", "typo"]
    assert finish(fake.start(*words, module="nox")).status == 1
    assert fake.results("test-results/slow").report["verdict"] == "incomplete"


def test_a_wildcard_may_cover_a_file_that_run_test_drops(fake):
    fake.add_tests("test_xpu.py", "")
    assert fake.run("run", "default", "--include", "test_*").status == 0
    assert fake.results("test-results/default").status("test_xpu.py") == "excluded"
