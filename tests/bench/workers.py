"""Several workers: on one real file, with many threads, and what many of them cost torchgate."""

import contextlib
import functools
import json
import statistics
import subprocess
import time

import psutil

from runner.model.ids import TestId
from runner.model.records import FAILURES, Outcome
from runner.store.junit import read_junit
from runner.support.text import count
from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.bench.real import Bench
from tests.support import Folder, entries, environment, make_fake, write

THREADED = ["test_sort_and_select", "test_view_ops"]
LONE = ["test_maskedtensor.py", "test_masked.py", "test_indexing.py", "test_scatter_gather_ops.py"]
"""None is among the files that upstream runs alone, which torchgate never shares."""
WORKERS = 24
FILE_SIZES = [30_000] * 6 + [1000] * 120
SLEEPY = """
    import time, unittest

    class TestMany(unittest.TestCase):
        pass

    for number in range({tests}):
        name = f"test_operator_with_a_long_name_{{number:05}}_cuda_float32"
        setattr(TestMany, name, lambda self: time.sleep(0.03))
"""


def against_xdist(file, threads, folder, repeat):
    bench, xml = Bench(folder), folder / "xdist.xml"
    xdist = [bench.python, "-m", "pytest", file, "-n", "2", "--dist", "worksteal"]
    variables = {"OMP_NUM_THREADS": str(threads), "PYTHONHASHSEED": "1"}
    variables["SLOW_TESTS_FILE"] = str(bench.tests / "slow_tests.json")  # as torchgate sets it
    theirs, ours = medians(
        repeat,
        lambda: run([*xdist, f"--junitxml={xml}"], bench.tests, None, **variables),
        lambda: _gate_with_known_failures(bench, file, xml, threads),
    )
    found = {
        TestId(result["id"]): [Outcome(attempt["outcome"]) for attempt in result["attempts"]]
        for result in Folder(folder / "test-results/smoke").results
    }
    expected = read_junit(xml, file).attempts
    differing = [test for test in {*found, *expected} if _differs(test, found, expected)]
    yield Row(
        f"{file} on 2 workers of {count(threads, 'thread')}: {len(found):,} results, "
        f"{len(differing)} of them different",
        f"{ours:.1f} s",
        f"xdist worksteal: {theirs:.1f} s",
        f"{ours / theirs:.2f}",
        "1.15",
        ours / theirs <= 1.15 and not differing,
    )


long_file = functools.partial(against_xdist, "test_schema_check.py", 4)


def lone_files(folder, repeat):
    """torchgate's start costs the same for each, so the ratio depends on the file's length."""
    write(folder / "0/tree/test/test_even.py", _even_file())
    for number, file in enumerate(["test_even.py", *LONE]):
        yield from against_xdist(file, 1, folder / str(number), repeat)


def _even_file():
    """A file that takes about 20 s on any machine, and that xdist divides perfectly."""
    lines = ["import time", "from torch.testing._internal.common_utils import TestCase, run_tests"]
    lines += ["class TestEven(TestCase):"]
    lines += [f"    def test_{number:03}(self): time.sleep(0.2)" for number in range(140)]
    return "\n".join([*lines, "if __name__ == '__main__': run_tests()"])


def _gate_with_known_failures(bench, file, xml, threads):
    """xdist confirms no failure, so those that it has found are listed."""
    tried = read_junit(xml, file).attempts
    failed = [test for test, attempts in tried.items() if attempts[-1].outcome in FAILURES]
    if failed:
        table = entries(f"expect: fail, tests: {json.dumps(failed)}")
        write(bench.folder / "skiplists/known.yaml", table)
    bench.gate([file], 2, None, OMP_NUM_THREADS=str(threads))


def _differs(test, found, expected):
    return found.get(test) != [attempt.outcome for attempt in expected.get(test, ())]


def threads(folder, repeat):
    bench, results = Bench(folder), []

    def gate(**variables):
        bench.gate(THREADED, 2, None, **variables)
        results.append(Folder(folder / "test-results/smoke").all())

    default, single = medians(repeat, gate, lambda: gate(OMP_NUM_THREADS="1"))
    are_the_same = all(result == results[0] for result in results)
    yield Row(
        f"{len(THREADED)} files on 2 workers of 4 threads: {len(results[0]):,} results, "
        + ("the same" if are_the_same else "NOT the same"),
        f"{default:.1f} s",
        f"1 thread each: {single:.1f} s",
        f"{default / single:.2f}",
        "1.15",
        default / single <= 1.15 and are_the_same,
    )


def many_workers(folder, repeat):
    """The tests end ten times as fast as on a real night."""
    fake = make_fake(folder)
    for number, size in enumerate(FILE_SIZES):
        fake.add_tests(f"test_{number}.py", SLEEPY.format(tests=size))
    nights = [_cost_of_a_night(fake, folder) for _ in range(repeat)]
    seconds, cpu_seconds, _ = map(statistics.median, zip(*nights, strict=True))
    peak = max(peak for _, _, peak in nights)
    cores = cpu_seconds / seconds
    yield Row(
        f"torchgate's own process, {WORKERS} workers, {sum(FILE_SIZES):,} tests",
        f"{cpu_seconds:.1f} CPU s",
        f"{seconds:.0f} s",
        f"{cores:.3f} cores",
        "0.1",
        cores < 0.1,
    )
    yield Row("the same, peak memory", f"{peak / 1e9:.2f} GB", "", "", "1 GB", peak < 1e9)


def _cost_of_a_night(fake, folder):
    """Each night replaces the folder of the one before, as on a real machine."""
    command = [*TORCHGATE, "run", "default", *map(str, fake.target), "--jobs", str(WORKERS)]
    cost = _watch(command, folder, environment(**fake.variables))
    passed = Folder(folder / "test-results/default").report["counts"]["passed"]
    assert passed == sum(FILE_SIZES) + 2
    return cost


def _watch(command, folder, variables):
    """The seconds, CPU seconds and peak memory of a command's own process, without its children."""
    start, cpu_seconds, peak = time.monotonic(), 0.0, 0
    with psutil.Popen(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                cpu_seconds = sum(process.cpu_times()[:2])
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    assert process.returncode == 0
    return time.monotonic() - start, cpu_seconds, peak
