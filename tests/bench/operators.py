"""Operators and dtypes: `ops` and `add` on a new backend's whole run, and the plugin's cost."""

import functools
import itertools
import subprocess
import zlib

from runner.model.records import Attempt, Outcome
from runner.model.runs import Shard
from runner.pytorch import sample
from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.bench.scale import linear
from tests.support import ROOT, environment, op_test, store_run, write

OPS = [f"op{number}" for number in range(1000)]
DTYPES = "bool uint8 int8 int32 int64 bfloat16 float16 float32 float64 complex64".split()  # noqa: SIM905
PASSED = (Attempt(Outcome.PASSED, 0.01),)
SKIPPED = (Attempt(Outcome.SKIPPED, 0.001, "Only runs on cpu"),)

TIMING = """
import time
from runner.plugin.parameters import operator_and_dtype

def pytest_collection_finish(session):
    start = time.process_time()
    found = [operator_and_dtype(item) for item in session.items]
    seconds = time.process_time() - start
    print("measured", seconds, len(found), sum(bool(op) for op, _ in found))
"""


def outcome(test):
    """No float64, ten operators with no kernel, and one other test in a thousand fails."""
    chance = zlib.crc32(test.encode()) % 1000
    if chance < 100:
        return SKIPPED
    if test.dtype == "float64":
        message = "TypeError: this device does not support float64"
    elif test.op.endswith("00"):
        message = f"NotImplementedError: Could not run 'aten::{test.op}' with the 'npu' backend"
    elif chance == 100:
        message = "AssertionError: Tensor-likes are not close!"
    else:
        return PASSED
    return (Attempt(Outcome.FAILED, 0.1, message),)


def store(folder, size):
    """Ten shards, each with one file, in which each test function has 10,000 cases."""
    for index in range(1, 11):
        cases = itertools.product(range(size // 100_000), OPS, DTYPES)
        tests = (op_test(op, dtype, f"test_f{n}", f"test_{index}.py") for n, op, dtype in cases)
        results = {test: outcome(test) for test in tests}
        store_run(folder / f"{size}/{index}", results, shard=Shard(index, 10))


def commands(folder, repeat):
    def once(name, size):
        peaks[name].append(run([*TORCHGATE, name, str(size)], folder))

    peaks, sizes = {"ops": [], "add": []}, (100_000, 1_000_000)
    for size in sizes:
        store(folder, size)
    for name, memory in peaks.items():
        small, large = medians(repeat, *(functools.partial(once, name, size) for size in sizes))
        work, peak = f"{name}: 1,000,000 results, a tenth of them failing", max(memory) / 1e9
        yield Row(work, f"{large:.1f} s", "", "", "20 s", large < 20)
        yield Row(f"{work}, memory", f"{peak:.2f} GB", "", "", "1 GB", peak < 1)
        yield linear(work, large, small)


def parameters(folder, repeat):
    """Reading the operator and dtype of each test of the real `test_ops.py`."""
    installed = sample.install()
    write(folder / "timing.py", TIMING)
    command = [installed.python, "-m", "pytest", "-p", "timing", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*command, "--collect-only", "-qq", "test_ops.py"],
        cwd=installed.tree / "test",
        env=environment(
            PYTHONPATH=f"{ROOT}:{folder}",
            PYTHONDONTWRITEBYTECODE="1",
            CONDA_PREFIX=str(installed.python.parents[1]),  # The sample's Inductor reads this.
        ),
        capture_output=True,
        text=True,
        check=True,
    )
    seconds, tests, found = map(float, done.stdout.partition("measured")[2].split()[:3])
    each = 1000 * seconds / tests
    work = f"reading operators: {tests:,.0f} tests of test_ops.py, {found:,.0f} with one"
    yield Row(work, f"{seconds:.2f} s", "", f"{each:.3f} ms a test", "0.05 ms", each < 0.05)
