"""Installed into a new environment, torchgate works from an empty folder."""

import subprocess
import sys

import pytest

from runner import __version__
from runner.pytorch import sample
from tests.support import ROOT, environment


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_smoke_passes_on_the_sample_and_its_kernels_are_recorded(tmp_path, source):
    venv, empty = tmp_path / "new environment", tmp_path / "empty folder"
    empty.mkdir()
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [venv / "bin/python", "-m", "pip", "-q"]
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", package], check=True)

    cache = tmp_path / "cache"  # It has the sample, and no observer of kernels.
    cache.mkdir()
    installed = sample.install().tree.parent
    (cache / installed.name).symlink_to(installed)

    def run(*command):
        variables = environment(PYTHONPATH="", TORCHGATE_CACHE=str(cache))
        return subprocess.run(command, cwd=empty, env=variables, capture_output=True, text=True)

    assert (
        run(venv / "bin/python", "-m", "runner", "--version").stdout == f"torchgate {__version__}\n"
    )
    smoke = run(venv / "bin/torchgate", "run", "smoke", "--sample", "--record-kernels")
    assert smoke.returncode == 0
    assert "there is no skiplists folder here" in smoke.stderr
    assert "building the observer of kernels" in smoke.stderr
    narrowed = run(venv / "bin/torchgate", "run", "smoke", "--sample", "--kernel", "mean")
    assert narrowed.returncode == 0
    assert "PASS: 1 passed (narrowed: --kernel, the sample's short suite)" in narrowed.stdout
    assert run(venv / "bin/torchgate", "report", "test-results", "--html", "a.html").returncode == 0
