"""The real plugin, pytest and supervisor, under stand-ins for run_test.py and torch.

They start in a fraction of a second and can have GPUs, so these tests cover what would take too
long end to end, or needs a device.
"""

import sys

import pytest

from runner.pytorch.inspect_torch import PACKAGES
from tests import support


class Fake(support.Project):
    @property
    def variables(self):
        variables = super().variables
        path = f"{variables['PYTHONPATH']}:{self.tree / 'site'}"
        return {**variables, "PYTHONPATH": path}


def make_fake(folder):
    tree = folder / "pytorch"
    support.copy_resources("fake", tree)
    for name in PACKAGES[1:]:
        metadata = f"Name: {name}\nVersion: 1\n"
        support.write(tree / f"site/{name.replace('-', '_')}-1.dist-info/METADATA", metadata)
    fake = Fake(folder, tree, sys.executable)
    fake.add_tests("test_green.py", "def test_a(): pass\ndef test_b(): pass\n")
    return fake


@pytest.fixture
def fake(tmp_path):
    return make_fake(tmp_path)
