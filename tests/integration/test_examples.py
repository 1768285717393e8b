"""The examples in the docs really work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from runner.pytorch import sample
from tests.support import RESOURCES, ROOT, Folder, environment

EXAMPLES = ROOT / "docs" / "examples"
WITH_TORCHGATE = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def test_the_workflows_pass_actionlint(program):
    workflows = [EXAMPLES / "github.yml", *(ROOT / ".github/workflows").glob("*.yml")]
    assert subprocess.call([program("actionlint", "actionlint from conda-forge"), *workflows]) == 0


def test_tox(tmp_path):
    shutil.copy(EXAMPLES / "tox.ini", tmp_path)
    command = [sys.executable, "-m", "tox", "-e", "smoke", "--", "--sample"]
    assert subprocess.call(command, cwd=tmp_path, env=environment(**WITH_TORCHGATE)) == 0
    assert Folder(tmp_path / "test-results/smoke").report["verdict"] == "pass"


def test_slurm(tmp_path, program):
    """As root, on a one-node cluster in a network namespace of its own."""
    program("slurmctld", "slurmctld, slurmd, slurm-client and iproute2")
    installed = sample.install()
    target = {"PYTORCH_DIR": str(installed.tree), "TORCHGATE_PYTHON": str(installed.python)}
    cluster = ["unshare", "--net", "bash", RESOURCES / "one-node-slurm.sh"]
    command = [*cluster, EXAMPLES / "slurm.sh", "default", "2"]
    command += ["--include", "test_itt", "test_type_info"]
    variables = environment(**WITH_TORCHGATE, **target)
    assert subprocess.call(command, cwd=tmp_path, env=variables, timeout=400) == 0
    [merged] = map(Folder, tmp_path.glob("results-*"))
    assert merged.report["verdict"] == "pass"
    assert sorted(run["shard"]["index"] for run in merged.report["runs"]) == [1, 2]
