"""What holds for a command's processes on every system."""

import os
import re
import subprocess
import sys

import psutil
import pytest

from runner.support.processes import Child, Command, capture
from runner.support.system.native import is_idle, print_stack
from runner.support.system.tree import is_running
from tests.support import environment, wait_until, write

# `family.py a b` is process a, which starts b as detached as it can. `quits` does not wait for it.
FAMILY = """
    import os, pathlib, subprocess, sys, time

    name, *descendants = sys.argv[1:]
    if descendants:
        flags = getattr(subprocess, "DETACHED_PROCESS", 0)
        words = [sys.executable, __file__, *descendants]
        subprocess.Popen(words, start_new_session=True, creationflags=flags)
    pathlib.Path(f"{name}.{os.getpid()}.pid").touch()
    while name != "quits" and not pathlib.Path(f"{name}.done").exists():
        time.sleep(0.2)
"""
HEAVY = """
    import os, pathlib, threading, time

    memory = b"x" * 2**29
    for _ in range(50):
        threading.Thread(target=time.sleep, args=[900]).start()
    pathlib.Path(f"heavy.{os.getpid()}.pid").touch()
    time.sleep(900)
"""
OWNER = """
    import os, pathlib, sys, time
    from runner.support.processes import Child, Command

    words = [sys.executable, "family.py", "first", "quits", "orphan"]
    child = Child(Command(words, pathlib.Path.cwd(), dict(os.environ)), open(os.devnull, "wb"))
    pathlib.Path(f"owner.{os.getpid()}.pid").touch()
    time.sleep(900)
"""


def process_named(folder, name):
    wait_until(lambda: list(folder.glob(f"{name}.*.pid")))
    [path] = folder.glob(f"{name}.*.pid")
    return psutil.Process(int(path.name.split(".")[1]))


@pytest.fixture
def family(tmp_path):
    """A command, and a grandchild of it whose parent has ended."""
    words = [sys.executable, str(write(tmp_path / "family.py", FAMILY)), "first", "quits", "orphan"]
    output, variables = (tmp_path / "log").open("wb"), {**os.environ, "PYTHONFAULTHANDLER": "1"}
    with output, Child(Command(words, tmp_path, variables), output) as child:
        yield child, process_named(tmp_path, "first"), process_named(tmp_path, "orphan")


def test_the_tree_starts_with_the_python_that_runs_the_command(family):
    child, first, _ = family
    assert child.tree()[0] == first


def test_an_orphan_ends_with_its_command(family, tmp_path):
    child, _, orphan = family
    (tmp_path / "first.done").touch()
    assert child.wait(120) == 0
    assert not is_running(orphan)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows such a process as dead")
def test_a_process_with_threads_is_gone_once_its_tree_has_ended(tmp_path):
    words = [sys.executable, str(write(tmp_path / "heavy.py", HEAVY))]
    with (tmp_path / "log").open("wb") as output, Child(Command(words, tmp_path, {}), output):
        heavy = process_named(tmp_path, "heavy")
    assert not heavy.is_running()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS lets no process adopt an orphan")
def test_an_orphan_can_be_ended_while_its_command_goes_on(family):
    child, first, orphan = family

    def is_ended():
        child.end_orphans(older_than=None, spared_name="")
        return not is_running(orphan)

    wait_until(is_ended)
    assert is_running(first)


def test_a_suspended_process_shows_its_stack(family, tmp_path):
    child, first, _ = family
    for process in child.tree():
        process.suspend()
    print_stack(first, tmp_path / "log")
    assert re.search(r'family.py", line \d+ in <module>', (tmp_path / "log").read_text())


def test_nothing_outlives_a_killed_torchgate(tmp_path):
    write(tmp_path / "family.py", FAMILY)
    words = [sys.executable, write(tmp_path / "owner.py", OWNER)]
    with subprocess.Popen(words, cwd=tmp_path, env=environment()):
        left = [process_named(tmp_path, name) for name in ("first", "orphan")]
        process_named(tmp_path, "owner").kill()
    wait_until(lambda: not any(map(is_running, left)))


def test_a_missing_program_is_named(tmp_path):
    answer = capture(Command(["no-such-program"], tmp_path, dict(os.environ)), 120)
    assert answer.status == 1
    assert answer.last_line.startswith("cannot start no-such-program: ")


def test_a_process_that_waits_is_idle(family):
    _, first, _ = family
    wait_until(lambda: is_idle(first.pid))


def test_a_process_that_works_or_has_ended_is_not_idle(tmp_path):
    code = "import os; print(os.getpid(), flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as worker:
        process = psutil.Process(int(worker.stdout.readline()))
        try:
            assert not is_idle(process.pid)
        finally:
            process.kill()
    assert not is_idle(process.pid)
