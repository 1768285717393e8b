"""End-to-end tests on a real accelerator: a CUDA, ROCm or XPU device if there is one, else OpenReg.

A GPU is looked for with this interpreter's torch, or with that of TORCHGATE_TEST_PYTHON. The tree
is TORCHGATE_TEST_TREE, or else one made from the sample's.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from runner.pytorch import sample
from tests import compat, support
from tests.accelerator import openreg

# It asks torch directly, so that torchgate's own detection has something to be compared with.
FIND_GPU = """
import torch
for kind in ("cuda", "xpu"):
    if hasattr(torch, kind) and (count := getattr(torch, kind).device_count()):
        print("found", "rocm" if torch.version.hip else kind, kind, count)
"""


@dataclass
class Accelerator:
    platform: str
    device: str
    count: int
    python: Path
    tree: Path
    path: str


@dataclass
class OnAccelerator(support.Project):
    path: str

    @property
    def variables(self):
        variables = super().variables
        path = os.pathsep.join(filter(None, [variables["PYTHONPATH"], self.path]))
        return {**variables, "PYTHONPATH": path}


@pytest.fixture(scope="session")
def accelerator():
    python = Path(os.environ.get("TORCHGATE_TEST_PYTHON", sys.executable))
    answer = subprocess.run([python, "-c", FIND_GPU], capture_output=True, text=True, check=False)
    if "found " in answer.stdout:
        platform, device, count = answer.stdout.partition("found ")[2].split()[:3]
        tree = Path(os.environ.get("TORCHGATE_TEST_TREE") or compat.updated_tree())
        path = os.environ.get("PYTHONPATH", "")
        return Accelerator(platform, device, int(count), python, tree, path)
    installed = sample.install()
    return Accelerator(
        "openreg", "openreg", 2, installed.python, installed.tree, str(openreg.build())
    )


@pytest.fixture(scope="session")
def new_project(accelerator, tmp_path_factory, pytestconfig):
    with pytestconfig.pluginmanager.get_plugin("capturemanager").global_and_fixture_disabled():
        print(f"\nThe accelerator is {accelerator.platform} x{accelerator.count}.")
    tree = tmp_path_factory.mktemp("pytorch") / "a tree"
    for part in ("test", "tools"):  # not the rest of a whole checkout
        shutil.copytree(accelerator.tree / part, tree / part, ignore_dangling_symlinks=True)
    shutil.copy(accelerator.tree / "pytest.ini", tree)
    support.copy_resources("generic", tree / "test")
    slow = {f"test_listed_as_slow_{accelerator.device} (__main__.TestNeighbour)": 100}
    (tree / "test/slow_tests.json").write_text(json.dumps(slow))
    return lambda: OnAccelerator(
        tmp_path_factory.mktemp("a project"), tree, accelerator.python, accelerator.path
    )
