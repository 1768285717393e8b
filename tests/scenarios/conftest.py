"""Whole runs that take minutes on the real run_test.py.

`nox -s tests` runs them on its stand-in, and `nox -s compat` on the real one of each version.
"""

import os

import pytest

from tests import support


@pytest.fixture(scope="session")
def new_project(request, tmp_path_factory):
    def make():
        folder = tmp_path_factory.mktemp("a project")
        if "TORCHGATE_TEST_TREE" in os.environ:
            return support.OnCpu(folder, *request.getfixturevalue("pytorch"))
        fake = support.make_fake(folder)
        support.copy_resources("faults", fake.tree / "test")
        return fake

    return make
