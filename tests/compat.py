"""`nox -s compat [-- NAME [PYTEST ARGUMENTS...]]`: the end-to-end tests on other versions."""

import os
import subprocess
import sys

from runner.pytorch import sample
from runner.pytorch.sample import SAMPLE, Build

OLD = Build(
    "pytorch-2.5.1-1",
    ("pytorch ==2.5.1 cpu_generic_py311_h740418c_8", "numpy <2.3", "pip", "setuptools <81"),
    (
        *("pytest==7.3.2", "pytest-xdist==3.3.1", "pytest-rerunfailures<15", "pytest-flakefinder"),
        *("expecttest", "hypothesis==6.56.4", "psutil", "PyYAML"),
    ),
)


def old():
    """PyTorch 2.5.1 with its own run_test.py, and the pytest that upstream pins."""
    installed = sample.install(OLD)
    return installed.python, installed.tree


def current():
    """The sample."""
    installed = sample.install()
    return installed.python, installed.tree


def new():
    """torch 2.13.0 under the sample's run_test.py, which checks what lives in the wheel."""
    folder = sample.cache_folder() / "torch-2.13.0"
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        packages = ["torch==2.13.0", "numpy", "setuptools<81", *SAMPLE.pip]
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        (folder / "ready").touch()
    return python, sample.install().tree


VERSIONS = {"2.5.1": old, "2.8.0": current, "2.13.0": new}
# With PYTORCH_TEST_WITH_ROCM=1, 2.5.1 for the CPU fails every test as it parses its HIP version.
IMPOSSIBLE = {"2.5.1": ["-k", "not test_a_decorator_patch_applies"]}


def main(arguments):
    failed = False
    for name in arguments[:1] or VERSIONS:
        python, tree = VERSIONS[name]()
        print(f"PyTorch {name}", flush=True)
        variables = {"TORCHGATE_TEST_PYTHON": str(python), "TORCHGATE_TEST_TREE": str(tree)}
        chosen = arguments[1:] or [
            "tests/e2e",
            "tests/scenarios",
            "--ignore",
            "tests/e2e/test_sample.py",
        ]
        command = [sys.executable, "-m", "pytest", "-n", "2", "--dist", "loadfile", *chosen]
        command += IMPOSSIBLE.get(name, [])
        failed |= subprocess.call(command, env={**os.environ, **variables}) != 0
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
