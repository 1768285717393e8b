"""torchgate's own costs, at the size of a real nightly run and beyond."""

import random
import sys

from runner.model.codec import ENCODER
from runner.model.records import Attempt, Outcome
from runner.model.runs import Shard
from runner.plugin import OPTION
from runner.plugin.config import FileConfig, PluginConfig
from runner.pytorch import sample
from runner.scheduling.shards import balance
from runner.table.keywords import deselection
from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.support import CPU, ROOT, store_run, table_of, write

PARSE_ONLY = """
import sys
from junitparser import JUnitXml
print(sum(not case.result for suite in JUnitXml.fromfile(sys.argv[1]) for case in suite))
"""
MANY_TESTS = """
    import sys, unittest, pytest

    for group in range(300):
        tests = {f"test_op_{group}_{n}_cpu_float32": lambda self: None for n in range(100)}
        globals()[f"TestOps{group}CPU"] = type(f"TestOps{group}CPU", (unittest.TestCase,), tests)

    if __name__ == "__main__":
        sys.exit(pytest.main([*sys.argv, "-q", "--assert=plain", "-p", "no:cacheprovider"]))
"""


def large_table(size):
    """One test to an entry, which is the most YAML. Each could be in any file, and none exists."""
    entry = '  - reason: cause {0}\n    tests:\n      - "*::TestOps{1}*::test_op_{0}_npu_float32"\n'
    return "version: 1\nentries:\n" + "".join(entry.format(n, n % 300) for n in range(size))


def plugin(folder, repeat):
    write(folder / "test_many.py", MANY_TESTS)
    chosen = deselection(table_of(large_table(32_000)).under(CPU), ["test_many.py"], "")
    orders = PluginConfig(
        {"test_many.py": FileConfig()}, table=chosen.table, log=str(folder / "test_many.py")
    )
    (folder / "orders.json").write_bytes(ENCODER.encode(orders))
    plain = [sample.install().python, "test_many.py"]
    ours = [*plain, "-p", "runner.plugin.hooks", f"{OPTION}={folder / 'orders.json'}"]
    quiet = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with_it, without = medians(
        repeat,
        lambda: run([*ours, "-k", chosen.expression], folder, **quiet),
        lambda: run(plain, folder, **quiet),
    )
    each = (with_it - without) / 30
    work = "the plugin: 32,000 entries, 30,000 tests"
    yield Row(
        work,
        f"{with_it:.1f} s",
        f"none: {without:.1f} s",
        f"{each:.2f} ms a test",
        "0.2 ms",
        each < 0.2,
    )


def check(folder, repeat):
    def checking(size):
        write(folder / str(size) / "table.yaml", large_table(size))
        return lambda: run([*TORCHGATE, "check", "--skiplists", str(size)], folder)

    small, large = medians(repeat, checking(32_000), checking(320_000))
    yield Row("check: 32,000 entries", f"{small:.2f} s", "", "", "2 s", small < 2)
    yield linear("check: 320,000 entries", large, small)


def report(folder, repeat):
    def reporting(size):
        for index in range(1, 11):
            store_run(
                folder / f"{size}/{index}", shard_results(index, size // 10), shard=Shard(index, 10)
            )
        command = [*TORCHGATE, "report", str(size), "--out", f"merged-{size}"]
        return lambda: peaks.append(run(command, folder, expected=1))

    peaks = []
    lines = (
        f"      - test_{n % 10 + 1}_{n % 70}.py::test_op_{n}_cuda_float32\n" for n in range(300)
    )
    write(
        folder / "skiplists/table.yaml",
        "version: 1\nentries:\n  - reason: why\n    tests:\n" + "".join(lines),
    )
    small, large, parsing = medians(
        repeat,
        reporting(100_000),
        reporting(1_000_000),
        lambda: run([sys.executable, "-c", PARSE_ONLY, "merged-1000000/junit.xml"], folder),
    )
    work, ratio, peak = "report: 1,000,000 results", large / parsing, max(peaks) / 1e9
    yield Row(
        work,
        f"{large:.1f} s",
        f"junitparser alone: {parsing:.1f} s",
        f"{ratio:.2f}",
        "2.00",
        ratio <= 2,
    )
    yield Row(f"{work}, memory", f"{peak:.2f} GB", "", "", "1 GB", peak < 1)
    yield linear(work, large, small)


def shard_results(index, size):
    """One in ten is skipped, and one in a thousand fails."""
    skipped = (Attempt(Outcome.SKIPPED, 0.001, "Only runs on cpu"),)
    failed = (
        Attempt(Outcome.FAILED, 0.5, "AssertionError: Tensor-likes are not close!\n" * 20),
    ) * 3
    return {
        f"test_{index}_{n % 70}.py::TestOpsCUDA::test_op_{n}_cuda_float32": (
            failed
            if n % 1000 == 1
            else skipped
            if n % 10 == 0
            else (Attempt(Outcome.PASSED, n % 997 / 1000),)
        )
        for n in range(size)
    }


def linear(work, large, small):
    ratio = large / small
    return Row(
        work, f"{large:.1f} s", f"a tenth: {small:.2f} s", f"{ratio:.1f}x", "about 10x", ratio < 13
    )


def shards(folder, repeat):
    def imbalance(seed):
        numbers = random.Random(seed)
        durations = {f"test_{n}.py": 5 * numbers.paretovariate(0.7) for n in range(500)}
        loads = [sum(p.seconds for p in shard) for shard in balance(list(durations), durations, 6)]
        return max(loads) / (sum(durations.values()) / 6)

    worst = max(map(imbalance, range(100)))
    yield Row(
        "longest of 6 shards, worst of 100 long tails",
        "",
        "total / 6",
        f"{worst:.3f}",
        "1.05",
        worst <= 1.05,
    )


def start_up(folder, repeat):
    commands = {
        "torchgate --help": [*TORCHGATE, "--help"],
        "nox -l": [sys.executable, "-m", "nox", "-l"],
    }
    for name, command in commands.items():
        [seconds] = medians(max(repeat, 5), lambda command=command: run(command, ROOT))
        yield Row(name, f"{seconds:.2f} s", "", "", "0.5 s", seconds < 0.5)
