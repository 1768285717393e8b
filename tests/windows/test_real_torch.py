"""PyTorch's own run_test.py and test files, on the Windows build of torch."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import OnCpu, finish, processes_in
from tests.windows.conftest import FOLDER

REAL_FILES = ("test_type_info.py", "test_comparison_utils.py")
FAULTS = """
    import ctypes

    def test_crashes():
        ctypes.c_int.from_address(0).value = 1

    def test_passes():
        pass
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp(FOLDER)
    source, tree = Path(os.environ["WINDOWS_TORCH_TREE"]), folder / "pytorch"
    shutil.copytree(source / "tools", tree / "tools")
    shutil.copy(source / "pytest.ini", tree)
    (tree / "test").mkdir()
    for path in (source / "test").glob("*.py"):
        shutil.copy(path, tree / "test")
    project = OnCpu(folder, tree, Path(os.environ["WINDOWS_TORCH_PYTHON"]))
    project.add_tests("test_tg_faults.py", FAULTS)
    options = ["--include", *REAL_FILES, "test_tg_faults", "--jobs", 2, "--retries", 0]
    # The first import compiles torch's bytecode, which takes Wine very long on a busy machine.
    process = project.start("run", "default", *options, *project.target)
    project.done = finish(process, timeout=40 * 60)
    return project


@pytest.fixture
def run(project):
    return project.results("test-results/default")


@pytest.mark.parametrize("file", REAL_FILES)
def test_real_files_pass(run, file):
    statuses = run.statuses(file).values()
    assert "passed" in statuses
    assert set(statuses) <= {"passed", "skipped"}


def test_only_the_faults_fail(project, run):
    assert project.done.last_line == "FAIL: 1 regression (narrowed: --include)"
    assert run.status("test_passes") == "passed"
    assert run.report["runs"][0]["facts"]["os"] == "windows"


def test_a_crash_has_the_name_that_windows_gives_it(run):
    message = run.message("test_crashes")
    assert message.startswith("crash (STATUS_ACCESS_VIOLATION, exit status 0xC0000005)\n")
    assert "in test_crashes\n" in message


def test_no_process_is_left(project):
    assert processes_in(project.tree) == []
