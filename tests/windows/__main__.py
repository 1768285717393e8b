"""`nox -s windows [-- PYTEST ARGUMENTS...]`: the tests, natively on Windows or under Wine."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from runner.pytorch import environment, sample
from runner.pytorch.fetch import UPSTREAM, fetch_tests, parse_location
from tests.windows import environments

DEFAULT_TESTS = (
    "tests/windows",
    "tests/simulated/test_process_trees.py",
    "tests/simulated/test_board_race.py",
    "tests/engine",
    "tests/unit",
)
# These check the project's text, or pure logic at great length, which no system changes.
LEFT_OUT = (
    "tests/engine/test_invariant.py",
    "tests/unit/test_import_rule.py",
    "tests/unit/test_project.py",
)


class Native:
    """Real Windows, with the calls of `Wine`."""

    python = Path(sys.executable)
    python_version = platform.python_version()
    path = str

    def run(self, *words, **variables):
        return subprocess.call(words, env={**os.environ, **variables})


def run_natively(pytest):
    windows = Native()
    torch = environments.with_torch(windows)
    # The sample exists for Linux only, so the same tests come from PyTorch's repository.
    tree = fetch_tests(parse_location(UPSTREAM), torch, environment.inherited()).root
    return windows.run(windows.python, *pytest, **_target(windows, torch, tree))


def run_under_wine(pytest):
    from tests.windows.wine import Wine  # It needs py-rattler, which only Linux gets.

    wine = Wine.install()
    python, torch = environments.for_torchgate(wine), environments.with_torch(wine)
    return wine.run(python, *pytest, **_target(wine, torch, sample.install().tree))


def _target(windows, python, tree):
    return {"WINDOWS_TORCH_PYTHON": windows.path(python), "WINDOWS_TORCH_TREE": windows.path(tree)}


def main(arguments):
    # Whole files go to the workers in the order given, so the long ones come first.
    pytest = ["-m", "pytest", "-n", "2", "--dist", "loadfile", "--no-loadscope-reorder"]
    # pytest takes `testpaths` only if the arguments name no test.
    pytest += ["-o", f"testpaths={' '.join(DEFAULT_TESTS)}"]
    pytest += [f"--ignore={path}" for path in LEFT_OUT]
    pytest += arguments
    return run_natively(pytest) if sys.platform == "win32" else run_under_wine(pytest)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
