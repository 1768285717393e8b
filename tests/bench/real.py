"""torchgate against bare run_test.py, on the sample."""

import functools
import shutil
from concurrent.futures import ThreadPoolExecutor

from runner.pytorch import sample
from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.support import write

GREEN = [
    *("nn/test_lazy_modules", "nn/test_load_state_dict", "nn/test_packed_sequence"),
    *("nn/test_pruning", "test_appending_byte_serializer", "test_comparison_utils", "test_complex"),
    *("test_function_schema", "test_itt", "test_module_tracker", "test_per_overload_api"),
    "test_type_info",
]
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
        self.directly(GREEN[:2])  # fills the caches of the disk and of bytecode

    def bare(self, files, expected=0):
        command = [self.python, "run_test.py", "--keep-going", "-i", *files]
        run(command, self.tests, expected, PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL="1")

    def gate(self, files, jobs, expected=0):
        shutil.rmtree(self.folder / "test-results", ignore_errors=True)  # no known durations
        target = ["--pytorch", self.tests.parent, "--python", self.python]
        command = [*TORCHGATE, "run", "default", *target, "--jobs", str(jobs), "--include", *files]
        run(command, self.folder, expected)

    def directly(self, files):
        def start(file):
            run([self.python, f"{file}.py", "--use-pytest"], self.tests, OMP_NUM_THREADS="1")

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(start, files))


def failures(number, target, folder, repeat):
    bench = Bench(folder)
    write(bench.tests / "test_many.py", FAILING.format(failures=number))
    files = ["test_many"]
    ours, bare = medians(repeat, lambda: bench.gate(files, 1, 1), lambda: bench.bare(files, 1))
    work = f"100 tests with {number} failures, confirmed"
    result = f"{bare / ours:.1f}x faster"
    yield Row(
        work, f"{ours:.1f} s", f"bare: {bare:.1f} s", result, f"{target}x", bare / ours >= target
    )


ten_failures = functools.partial(failures, 10, 4)
thirty_failures = functools.partial(failures, 30, 10)


def green_files(folder, repeat):
    bench = Bench(folder)
    two, one, bare, floor = medians(
        repeat,
        lambda: bench.gate(GREEN, 2),
        lambda: bench.gate(GREEN, 1),
        lambda: bench.bare(GREEN),
        lambda: bench.directly(GREEN),
    )
    for jobs, ours, name, other, target in (
        (2, two, "bare", bare, 0.70),
        (1, one, "bare", bare, 1.10),
        (2, two, "directly, two at a time", floor, 1.25),
    ):
        work, ratio = f"{len(GREEN)} green files, --jobs {jobs}", ours / other
        yield Row(
            work,
            f"{ours:.1f} s",
            f"{name}: {other:.1f} s",
            f"{ratio:.2f}",
            f"{target:.2f}",
            ratio <= target,
        )
