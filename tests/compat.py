"""`nox -s compat [-- NAME [PYTEST ARGUMENTS...]]`: the end-to-end tests on other versions."""

import functools
import os
import shutil
import subprocess
import sys

from runner.pytorch import sample
from runner.pytorch.sample import SampleBuild

OLD = SampleBuild(
    "pytorch-2.5.1-1",
    ("pytorch ==2.5.1 cpu_generic_py311_h740418c_8", "numpy <2.3", "pip", "setuptools <81"),
    (
        *("pytest==7.3.2", "pytest-xdist==3.3.1", "pytest-rerunfailures<15", "pytest-flakefinder"),
        *("expecttest", "hypothesis==6.56.4", "psutil", "PyYAML"),
    ),
)
COMMON = ("numpy", "expecttest", "hypothesis==6.56.4", "psutil", "PyYAML", "pytest-flakefinder")
UPSTREAMS_PINS = (
    *("pytest==7.3.2", "pytest-subtests==0.13.1", "pytest-xdist==3.3.1"),
    "pytest-rerunfailures<15",
)
NEWEST = ("pytest", "pytest-xdist", "pytest-rerunfailures")
# Where today's tree has left 2.8's behind, and could not otherwise run with today's packages.
UPDATES = (
    ("conftest.py", "(module_path, path, parent)", "(module_path, parent)"),
    ("run_test.py", "import pkg_resources\n", ""),
    ("run_test.py", "    check_pip_packages()\n", ""),
)


def conda_build(build):
    """PyTorch with its own run_test.py."""
    installed = sample.install(build)
    return installed.python, installed.tree


def wheel(name, version, pytest_packages):
    """A torch from pip under the updated tree, which checks what lives in the wheel."""
    folder = sample.cache_folder() / f"torch-{name}-1"
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        packages = [f"torch=={version}", *COMMON, *pytest_packages]
        subprocess.run([python, "-m", "pip", "install", "-q", *packages], check=True)
        (folder / "ready").touch()
    return python, updated_tree()


def updated_tree():
    """The sample's tree with UPDATES, since no package ships a newer one."""
    folder = sample.cache_folder() / f"updated-{sample.SAMPLE.name}"
    if not (folder / "ready").exists():
        shutil.copytree(sample.install().tree, folder, dirs_exist_ok=True)
        for name, old, new in UPDATES:
            text = (path := folder / "test" / name).read_text()
            assert old in text, name
            path.write_text(text.replace(old, new))
        (folder / "ready").touch()
    return folder


VERSIONS = {
    "2.5.1": functools.partial(conda_build, OLD),
    "2.8.0": functools.partial(conda_build, sample.SAMPLE),
    "2.13.0": functools.partial(wheel, "2.13.0", "2.13.0", UPSTREAMS_PINS),
    "2.13.0-newest": functools.partial(wheel, "2.13.0-newest", "2.13.0", NEWEST),
    "2.14.1": functools.partial(wheel, "2.14.1", "2.14.1", NEWEST),
}
ON_REQUEST = ("2.14.1",)
# With PYTORCH_TEST_WITH_ROCM=1, 2.5.1 for the CPU fails every test as it parses its HIP version.
IMPOSSIBLE = {"2.5.1": ["-k", "not test_a_decorator_patch_applies"]}


def main(arguments):
    if arguments and arguments[0] not in VERSIONS:
        return f"unknown version '{arguments[0]}'; use one of: {', '.join(VERSIONS)}"
    failed = False
    for name in arguments[:1] or [name for name in VERSIONS if name not in ON_REQUEST]:
        python, tree = VERSIONS[name]()
        print(f"PyTorch {name}", flush=True)
        variables = {"TORCHGATE_TEST_PYTHON": str(python), "TORCHGATE_TEST_TREE": str(tree)}
        command = [sys.executable, "-m", "pytest", "-n", "2", "--dist", "loadfile"]
        command += [*(arguments[1:] or ["tests/e2e", "tests/scenarios"]), *IMPOSSIBLE.get(name, [])]
        command += ["--ignore=tests/e2e/test_sample.py"]  # it would not use the other version
        failed |= subprocess.call(command, env={**os.environ, **variables}) != 0
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
