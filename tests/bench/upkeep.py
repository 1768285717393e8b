"""The commands that take several nights, at the size of a real nightly run and beyond."""

from tests.bench.measure import TORCHGATE, Row, medians, run
from tests.bench.scale import linear
from tests.support import store_run, write


def prune(folder, repeat):
    def pruning(lines, size):
        """Every other listed test is fixed, so half of the lines go."""
        tests = [f"test_{n % 700}.py::TestOpsCUDA::test_op_{n}_cuda_float32" for n in range(size)]
        listed = tests[:: size // lines][:lines]
        results = dict.fromkeys(tests, "passed") | dict.fromkeys(listed[::2], "failed:not close")
        for night in range(3):
            store_run(folder / f"{lines}/runs/{night}", results)
        table = "version: 1\nentries:\n" + "".join(
            f"  - reason: cause {n}\n    expect: fail\n    tests:\n" * (n % 3 == 0)
            + f"      - {test}\n"
            for n, test in enumerate(listed)
        )
        write(folder / f"{lines}/skiplists/table.yaml", table)
        return lambda: run([*TORCHGATE, "prune", "runs"], folder / str(lines))

    small, large = medians(repeat, pruning(3_000, 100_000), pruning(30_000, 1_000_000))
    work = "prune: 3,000 lines, 3 runs of 100,000 results"
    yield Row(work, f"{small:.1f} s", "", "", "10 s", small < 10)
    yield linear("prune: 30,000 lines, 3 runs of 1,000,000", large, small)
