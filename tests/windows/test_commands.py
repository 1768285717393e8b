"""A team's commands, on the stand-in for run_test.py, in a folder with an awkward name."""

import subprocess
import threading

import psutil

from runner.support.files import write_atomically
from tests.support import ROOT, environment, finish, processes_in, wait_until

FAILS = "def test_fails(): raise ValueError(f'no table in {__file__}')\n"
KEY = "sk-ZqK0ZqK1ZqK2ZqK3"
WAITS = """
    import os, subprocess, sys, time
    from light import first_time, tell

    def test_a(capfd):
        tell("a")
        with capfd.disabled():
            print("the key is", os.environ["API_KEY"])

    def test_b(capfd):
        if first_time("waiting"):
            sleep = [sys.executable, "-c", "import time; time.sleep(900)"]
            subprocess.Popen(sleep, creationflags=subprocess.DETACHED_PROCESS)
            with capfd.disabled():
                print("now waiting")
            time.sleep(900)
"""
HANGS = """
    import ctypes

    def test_holds_the_gil():
        ctypes.PyDLL("kernel32").Sleep(900_000)
"""
LONG = """
    import os, pathlib, time, pytest

    @pytest.mark.parametrize("number", range(200))
    def test_number(number):
        state = pathlib.Path(os.environ["STATE"])
        (state / f"{number}.ran").touch(exist_ok=False)
        (state / f"{os.getpid()}.pid").touch()
        if len(list(state.glob("*.pid"))) == 1:
            time.sleep(1)  # until the other worker has joined
"""


def test_shards_then_report_then_add_then_a_green_run_in_the_same_folder(fake):
    fake.add_tests("test_red.py", FAILS)
    for shard in ("1/2", "2/2"):
        fake.run("run", "default", "--shard", shard, "--retries", 0)
    for _ in range(2):
        assert fake.torchgate("report", "test-results").last_line == "FAIL: 1 regression"
    assert fake.torchgate("add", "test-results", "--write").status == 0
    for shard in ("1/2", "2/2"):
        assert fake.run("run", "default", "--shard", shard).status == 0
    assert fake.torchgate("report", "test-results").last_line == "PASS: 2 passed"


def test_a_failure_under_nox_is_reproduced_by_repro_and_by_the_line_that_it_prints(fake):
    fake.add_tests("test_red.py", FAILS)
    options = [*fake.target, "--include", "test_red", "--retries", 0, "--skiplists", "skiplists"]
    nox = fake.start("-f", ROOT / "noxfile.py", "-s", "default", "--", *options, module="nox")
    assert finish(nox).last_line.startswith("FAIL: 1 regression")
    assert str(fake.tree) in fake.results("test-results/default").message("test_fails")
    assert fake.run("repro", "test-results", "test_fails").status == 1

    fake.write("pytorch/test/test_red.py", "import os; open(os.environ['STATE'] + '/ran', 'w')")
    words = ["repro", "test-results", "test_fails", "--print", *fake.target]
    printing = fake.start(*words, PYTHONIOENCODING="utf-8")
    line = printing.stdout.buffer.read().decode().strip()
    assert finish(printing).status == 0
    subprocess.run(line, shell=True, env=environment(**fake.variables), check=True)
    assert (fake.folder / "state/ran").exists()


def test_two_workers_run_each_test_of_a_file_once(fake):
    fake.add_tests("test_long.py", LONG)
    done = fake.run("run", "default", "--include", "test_long", "--jobs", 2, "--retries", 0)
    assert done.last_line.startswith("PASS: 200 passed")
    assert "shared by 2 workers" in done.out


def test_a_hung_test_is_ended_with_its_stack(fake):
    fake.add_tests("test_hangs.py", HANGS)
    fake.write("skiplists/suites.yaml", "version: 1\ndefaults: {import_timeout: 5m}")
    options = ["--include", "test_hangs", "--timeout", 5, "--retries", 0, "--jobs", 1]
    assert fake.run("run", "default", *options).status == 1
    message = fake.results("test-results/default").message("test_holds_the_gil")
    assert message.startswith("timeout (no result after 5 s)\n")
    assert "line 4 in test_holds_the_gil\n" in message
    assert processes_in(fake.tree) == []


def test_a_killed_run_leaves_no_process_and_no_secret_and_is_resumed(fake, tmp_path_factory):
    fake.add_tests("test_waits.py", WAITS)
    temporary = tmp_path_factory.mktemp("\N{CYRILLIC CAPITAL LETTER ZHE}")
    variables = {"API_KEY": KEY, "TMP": str(temporary), "TEMP": str(temporary)}
    command = ["run", "default", "--include", "test_waits", *fake.target]
    log = fake.folder / "test-results/default/logs/001.log"
    launcher = fake.start(*command, **variables)
    wait_until(lambda: log.exists() and b"now waiting" in log.read_bytes())
    assert b"the key is ***" in log.read_bytes()
    assert len(processes_in(fake.tree)) >= 3
    [torchgate] = psutil.Process(launcher.pid).children() or [launcher]
    torchgate.kill()
    finish(launcher)
    wait_until(lambda: not processes_in(fake.tree))

    done = fake.torchgate(*command, "--resume", **variables)
    assert done.last_line.startswith("PASS: 2 passed")
    assert (fake.folder / "state/told").read_text().split() == ["a"]
    assert list(temporary.iterdir()) == []
    for path in (fake.folder / "test-results").rglob("*"):
        assert path.is_dir() or b"ZqK" not in path.read_bytes()


def test_a_file_is_replaced_once_its_reader_has_gone(tmp_path):
    path = tmp_path / "report.json"
    path.write_text("old")
    threading.Timer(0.2, path.open().close).start()
    write_atomically(path, "new")
    assert path.read_text() == "new"
