"""End-to-end tests drive the real run_test.py, in a copy of the sample's tree. None is skipped.

`nox -s compat` names another interpreter and tree in TORCHGATE_TEST_PYTHON and TORCHGATE_TEST_TREE.
"""

import subprocess

import pytest

from tests import support


@pytest.fixture(scope="session")
def new_project(pytorch, tmp_path_factory):
    return lambda: support.OnCpu(tmp_path_factory.mktemp("a project"), *pytorch)


@pytest.fixture(scope="session")
def has_subtests(pytorch):
    """Without pytest 9 or pytest-subtests, the first subtest that fails or skips ends its test."""
    code = "import pytest; pytest.version_tuple >= (9,) or __import__('pytest_subtests')"
    return subprocess.run([pytorch[1], "-c", code], capture_output=True).returncode == 0
