"""Real Inductor files that compile C++, on one worker and with empty caches."""

import tempfile

from tests.bench.measure import Row, medians, run
from tests.bench.real import Bench

FILES = [
    "inductor/test_custom_post_grad_passes",
    "inductor/test_external_callables",
    "inductor/test_torchinductor_codegen_config_overrides",
]
TARGET = 0.95


def inductor_files(folder, repeat):
    bench = Bench(folder)

    def bare():
        # Inductor's caches are under TMPDIR. A bare run shares them between its files.
        with tempfile.TemporaryDirectory() as empty:
            run(
                [bench.python, "run_test.py", "--keep-going", "-i", *FILES],
                bench.tests,
                PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL="1",
                CONDA_PREFIX=str(bench.python.parents[1]),
                TMPDIR=empty,
            )

    def gate():
        bench.gate(FILES, 1)

    gate()  # The first run writes the bytecode of Inductor's modules.
    ours, theirs = medians(repeat, gate, bare)
    work, ratio = f"{len(FILES)} Inductor files that compile, --jobs 1", ours / theirs
    yield Row(
        work, f"{ours:.1f} s", f"bare: {theirs:.1f} s", f"{ratio:.2f}", f"{TARGET}", ratio <= TARGET
    )
