"""Prints what PyTorch's run_test.py prints, and starts each file once."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

import pkg_resources  # noqa: F401

CI_SERIAL_LIST = ["test_serial_file", "test_large_a", "test_large_b"]
CUSTOM_HANDLERS = {"test_builds_a": None, "test_builds_b": None}


def must_serial(file):
    return file in CI_SERIAL_LIST or file in CUSTOM_HANDLERS


def every_file():
    tests = Path(__file__).parent
    return [path.relative_to(tests).as_posix()[:-3] for path in tests.rglob("test_*.py")]


def tell(text):
    print(text, file=sys.stderr, flush=True)


def start_pool():
    program = "from multiprocessing.spawn import spawn_main; import time; time.sleep(60)"
    return subprocess.Popen([sys.executable, "-c", program, "--multiprocessing-fork"])


parser = argparse.ArgumentParser()
parser.add_argument("--keep-going", action="store_true")
parser.add_argument("--inductor", action="store_true")
parser.add_argument("--xpu", action="store_true")
parser.add_argument("--dry-run", action="store_true")
parser.add_argument("-i", nargs="+", default=every_file())
parser.add_argument("-k")
parser.add_argument("rest", nargs="*")
options = parser.parse_args()
files = sorted(name for name in options.i if name != "test_xpu")
tell("Name: tests to run (est. time: 0.0min)\n  Serial tests:")
tell("".join(f"    {name} 1/1\n" for name in files) + "Name: excluded (est. time: 0.0min)")
if options.dry_run:
    sys.exit()
if os.environ.get("FAKE_POOL_FIRST"):  # as in PyTorch 2.5
    start_pool()
failed = False
for name in files:
    tell(f"Running {name} 1/1 ... [now]")
    keyword = ["-k", options.k] if options.k else []
    command = [sys.executable, f"{name}.py", *options.rest, *keyword, "-x"]
    tell(f"Executing {command} ... [now]")
    if status := subprocess.call(command):
        failed = True
        tell(f"Got exit code {status}")
        how = f" Received signal: {signal.Signals(-status).name}" if status < 0 else ""
        tell(f"{name} 1/1 failed!{how}")
if os.environ.get("FAKE_POOL_LAST"):  # as in PyTorch 2.8
    start_pool().wait()
tell("Running test batch 'tests to run' cost 1 seconds")
sys.exit(failed)
