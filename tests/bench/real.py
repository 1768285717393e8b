"""torchgate against bare run_test.py, on the sample."""

import functools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from runner.pytorch import sample
from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.support import Folder, entries, write

GREEN = [
    *("nn/test_lazy_modules", "nn/test_load_state_dict", "nn/test_packed_sequence"),
    *("nn/test_pruning", "test_appending_byte_serializer", "test_comparison_utils", "test_complex"),
    *("test_function_schema", "test_itt", "test_module_tracker", "test_per_overload_api"),
    "test_type_info",
]
RANKS = [
    *("distributed/tensor/test_api", "distributed/tensor/test_embedding_ops"),
    *("distributed/tensor/experimental/test_local_map", "distributed/test_c10d_object_collectives"),
]
# Each of these fails on the sample: the first at import, and the others in one test or a few.
RED = ["test_weak", "export/test_lift_unlift", "test_license", "test_numpy_interop"]
SPAWN_TESTS = "test_all_reduce_full_group or test_all_reduce_group or test_get_rank_size"
FAILING = """
    from torch.testing._internal.common_utils import TestCase, run_tests

    class TestMany(TestCase):
        pass

    for number in range(100):
        fails = number * {failures} % 100 < {failures}
        setattr(TestMany, f"test_{{number:02}}", lambda self, fails=fails: self.assertFalse(fails))

    if __name__ == "__main__":
        run_tests()
"""


class Bench:
    def __init__(self, folder):
        installed = sample.install()
        self.python, self.folder = installed.python, folder
        self.tests = shutil.copytree(installed.tree, folder / "tree", dirs_exist_ok=True) / "test"
        self.target = ["--pytorch", self.tests.parent, "--python", self.python]
        self.directly(GREEN[:2])  # fills the caches of the disk and of bytecode

    def bare(self, files, expected=0, *options):
        command = [self.python, "run_test.py", "--keep-going", *options, "-i", *files]
        run(command, self.tests, expected, PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL="1")

    def gate(self, files, jobs, expected=0, *options, **variables):
        shutil.rmtree(self.folder / "test-results", ignore_errors=True)  # no known durations
        command = [*TORCHGATE, "run", "smoke", *self.target, "--jobs", str(jobs), *options]
        run([*command, "--include", *files], self.folder, expected, **variables)

    def directly(self, files):
        def start(file):
            run([self.python, f"{file}.py", "--use-pytest"], self.tests, OMP_NUM_THREADS="4")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(start, files))


def failures(number, target, folder, repeat):
    bench = Bench(folder)
    write(bench.tests / "test_many.py", FAILING.format(failures=number))
    files = ["test_many"]
    ours, bare = medians(repeat, lambda: bench.gate(files, 1, 1), lambda: bench.bare(files, 1))
    yield faster(f"100 tests with {number} failures, confirmed", ours, "bare", bare, target)


ten_failures = functools.partial(failures, 10, 4)
thirty_failures = functools.partial(failures, 30, 10)


def retries(folder, repeat):
    """Two retries take two more processes of each file, so they may triple the time."""
    bench = Bench(folder)
    confirmed, once = medians(
        repeat, lambda: bench.gate(RED, 2, 1), lambda: bench.gate(RED, 2, 1, "--retries", "0")
    )
    work, ratio = f"{len(RED)} red files, --jobs 2, with two retries", confirmed / once
    against = f"--retries 0: {once:.1f} s"
    yield Row(work, f"{confirmed:.1f} s", against, f"{ratio:.2f}", "3.00", ratio <= 3)


def green_files(folder, repeat):
    bench = Bench(folder)
    warm, cold, bare = medians(
        repeat,
        lambda: bench.gate(GREEN, 2, 0, "--warm"),
        lambda: bench.gate(GREEN, 2),
        lambda: bench.bare(GREEN),
    )
    yield green_row("--jobs 2 --warm", warm, "bare", bare, 0.30)
    yield green_row("--jobs 2", cold, "bare", bare, 0.60)


def overhead(folder, repeat):
    bench = Bench(folder)
    two, floor, one, bare = medians(
        repeat,
        lambda: bench.gate(GREEN, 2),
        lambda: bench.directly(GREEN),
        lambda: bench.gate(GREEN, 1),
        lambda: bench.bare(GREEN),
    )
    yield green_row("--jobs 2", two, "directly, two at a time", floor, 1.25)
    yield green_row("--jobs 1", one, "bare", bare, 1.10)


def green_row(options, ours, name, other, target):
    work, ratio = f"{len(GREEN)} green files, {options}", ours / other
    against = f"{name}: {other:.1f} s"
    return Row(work, f"{ours:.1f} s", against, f"{ratio:.2f}", f"{target:.2f}", ratio <= target)


def warm_ranks(folder, repeat):
    bench = Bench(folder)
    ours, bare = medians(
        repeat, lambda: bench.gate(RANKS, 1, 0, "--warm"), lambda: bench.bare(RANKS)
    )
    yield faster(f"{len(RANKS)} multi-process files, --warm", ours, "bare", bare, 4)


def warm_subprocesses(folder, repeat):
    bench, files = Bench(folder), ["distributed/test_distributed_spawn"]
    options = ["-k", SPAWN_TESTS]
    ours, bare = medians(
        repeat,
        lambda: bench.gate(files, 1, 0, "--warm", *options),
        lambda: bench.bare(files, 0, *options),
    )
    report = json.loads((folder / "test-results/smoke/report.json").read_text())
    number = report["counts"]["passed"] + report["counts"]["skipped"]
    yield faster(f"{number} tests of test_distributed_spawn, --warm", ours, "bare", bare, 3)


def warm_probe(folder, repeat):
    bench = Bench(folder)
    bench.gate(GREEN, 2, 0, "--warm")
    by_file = {}
    for result in Folder(folder / "test-results/smoke").results:
        if result["status"] == "passed":
            by_file.setdefault(result["id"].partition("::")[0], []).append(result["id"])
    tests = [test for found in by_file.values() if len(found) > 1 for test in found[:2]][:20]
    write(folder / "skiplists/t.yaml", entries(*(f"tests: '{test}'" for test in tests)))
    command = [*TORCHGATE, "probe", *bench.target, "--jobs", "2"]
    ours, cold = medians(
        repeat, lambda: run([*command, "--warm"], folder), lambda: run(command, folder)
    )
    yield faster(
        f"probe of {len(tests)} tests in {len(tests) // 2} files, --warm", ours, "cold", cold, 2
    )


def faster(work, ours, name, other, target):
    result, met = f"{other / ours:.1f}x faster", other / ours >= target
    return Row(work, f"{ours:.1f} s", f"{name}: {other:.1f} s", result, f"{target}x", met)
