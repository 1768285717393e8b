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


def stale_lines(folder, repeat):
    def checking(lines):
        """One file with ten tests for each line. Half of the lines' tests move to a new class."""
        names = [f"test_op_{n}_cuda_float32" for n in range(10 * lines)]
        listed = set(names[::10])
        moved = set(names[::20])
        nights = {
            "old": {f"test_ops.py::TestOld::{name}": name for name in names},
            "new": {
                f"test_ops.py::TestNew::{n}": n for n in names if n in moved or n not in listed
            },
        }
        for night, tests in nights.items():
            results = {id_: "failed" if name in listed else "passed" for id_, name in tests.items()}
            store_run(folder / f"{lines}/{night}", results)
        table = "version: 1\nentries:\n  - reason: why\n    expect: fail\n    tests:\n" + "".join(
            f"      - test_ops.py::{cls}::{name}\n"
            for name in names[::10]
            for cls in ("TestOld", "T")
        )
        write(folder / f"{lines}/skiplists/table.yaml", table)
        command = [*TORCHGATE, "check", "--run", "old", "--run", "new"]
        return lambda: run(command, folder / str(lines))

    small, large = medians(repeat, checking(1_000), checking(10_000))
    work = "check --run: 1,000 stale lines, 500 renamed"
    yield Row(work, f"{small:.1f} s", "", "", "5 s", small < 5)
    yield linear("check --run: 10,000 stale lines, 5,000 renamed", large, small)
