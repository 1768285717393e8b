"""Six nights of two suites on two families, with one of everything that the pages show."""

from runner.model.records import Attempt, Outcome
from runner.model.runs import FileInfo, Span
from tests.support import GFX942, attempts, op_test, store_run, torchgate, write

FIRST_NIGHT, DAY, NIGHTS = 1_772_325_000, 86_400, 6  # 2026-03-01, at half past midnight
TABLE = """
    version: 1
    entries:
      - reason: No complex solver yet
        expect: fail
        issue: https://example.org/issues/412
        owner: math libraries
        tests: test_nn.py::TestNN::test_listed
      - reason: Hangs on eight devices
        issue: javascript:alert(1)
        tests: test_nn.py::TestNN::test_deselected
      - reason: Wrong for empty input
        expect: fail
        tests: test_nn.py::TestNN::test_fixed
"""
FRAMES = "".join(f'  File "/env/wrapper_{n}.py", line {n}, in wrapper\n' for n in range(170))
LONG_MESSAGE = (
    f"ValueError: deep down\n\nTraceback (most recent call last):\n{FRAMES}"
    '  File "/env/kernels.py", line 7, in the_frame_that_raised\nValueError: deep down'
)
LOG_LINE = 400


def kernels(night, arch):
    """`erf` breaks on the last night. `topk` fails on gfx942, until its tests vanish."""
    results = {}
    for dtype in ("float16", "bfloat16", "float32"):
        for number in range(8):
            name = f"test_form{number}"
            has_broken = night == NIGHTS - 1 and dtype != "float32"
            error = "failed:RuntimeError: erf is broken"
            results[op_test("erf", dtype, name)] = error if has_broken else "passed"
            results[op_test("nn.functional.conv3d", dtype, name)] = "passed"
        results[op_test("sort", dtype)] = "skipped:Only runs on cpu"
    results[op_test("to", "float16,int64")] = "passed"
    if arch != "gfx942" or night < 3:
        results[op_test("topk", "int64")] = "failed:no topk" if arch == "gfx942" else "passed"
    long = Attempt(Outcome.FAILED, 2.5, LONG_MESSAGE, f"logs/001.log:{LOG_LINE}")
    nn = {f"test_plain_{number:03}": "passed" for number in range(300)}
    nn["test_long"] = (long, long) if arch == "gfx950" and night > 2 else attempts("passed")
    nn["test_listed"] = "failed:NotImplementedError: complex"
    nn["test_deselected"] = ""
    nn["test_fixed"] = "passed" if night > 3 else "failed:was wrong"
    nn["test_slow"] = "skipped:test is slow"
    return {**results, **{f"test_nn.py::TestNN::{name}": tried for name, tried in nn.items()}}


def distributed(night, arch):
    test = "distributed/test_ranks.py::TestRanks::test_barrier"
    return {
        (test, "dist-gloo"): "passed",
        (test, "dist-nccl"): "crash:crash (SIGSEGV),passed" if night % 2 else "passed",
    }


def make(folder):
    write(folder / "skiplists/rocm.yaml", TABLE)
    owners = {"test_ops.py": "module: ops", "test_nn.py": "module: nn"}
    for night in range(NIGHTS):
        for arch, hour in (("gfx942", -1), ("gfx950", 0)):  # on either side of midnight
            for suite, results_of in (("default", kernels), ("distributed", distributed)):
                if (night, arch, suite) == (1, "gfx950", "distributed"):
                    continue
                results, start = results_of(night, arch), FIRST_NIGHT + night * DAY + hour * 3600
                names = owners if suite == "default" else {"distributed/test_ranks.py": "oncall"}
                files = {n: FileInfo(total=1, seconds=90, owners=(o,)) for n, o in names.items()}
                store_run(
                    folder / f"nights/{night}/{arch}/{suite}",
                    results,
                    GFX942.updated({"arch": arch, "suite": suite}),
                    files=files,
                    spans=tuple(Span(n, name, start, start + 90) for n, name in enumerate(names)),
                    started=start,
                    build=f"build-{night}",
                )
    log = [f"output line {number}\n" for number in range(1, 801)]
    log[LOG_LINE - 1] = "test_nn.py::TestNN::test_long FAILED [2.5s] - here, now\n"
    write(folder / f"nights/{NIGHTS - 1}/gfx950/default/logs/001.log", "".join(log))
    assert torchgate(folder, "history", "add", "nights").status == 0
    assert torchgate(folder, "history", "show", "--html", "history.html").status == 0
    report = ["report", f"nights/{NIGHTS - 1}", "--history", "history.db"]
    assert torchgate(folder, *report, "--html", "pages/report.html").status == 1
