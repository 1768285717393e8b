"""End-to-end tests drive the real run_test.py, in a copy of the sample's tree. None is skipped.

`nox -s compat` names another interpreter and tree in TORCHGATE_TEST_PYTHON and TORCHGATE_TEST_TREE.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from runner.pytorch import sample
from tests import support


@pytest.fixture(scope="session")
def pytorch(tmp_path_factory):
    if "TORCHGATE_TEST_TREE" in os.environ:
        source, python = (Path(os.environ[f"TORCHGATE_TEST_{n}"]) for n in ("TREE", "PYTHON"))
    else:
        installed = sample.install()
        source, python = installed.tree, installed.python
    tree = tmp_path_factory.mktemp("pytorch") / "a tree"
    shutil.copytree(source, tree, ignore=shutil.ignore_patterns("test-reports"))
    support.copy_resources("faults", tree / "test")
    return tree, python


@pytest.fixture(scope="session")
def new_project(pytorch, tmp_path_factory):
    return lambda: support.Project(tmp_path_factory.mktemp("a project"), *pytorch)


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture(scope="session")
def their_pytest(pytorch):
    code = "import pytest; print(pytest.version_tuple[0])"
    return int(subprocess.check_output([pytorch[1], "-c", code]))
