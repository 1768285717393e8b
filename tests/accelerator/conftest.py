"""End-to-end tests on a CUDA, ROCm or XPU device if there is one, and else on OpenReg."""

import json
import os
import shutil
from dataclasses import dataclass

import pytest

from runner.pytorch import sample
from tests import support
from tests.accelerator import openreg
from tests.accelerator.gpu import Accelerator, find_gpu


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
    if gpu := find_gpu():
        return gpu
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
