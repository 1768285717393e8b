"""What the private folders of test processes share."""

import os
from pathlib import Path

import pytest

from runner.plugin import scratch
from tests.support import needs_posix


@pytest.fixture
def start_process(tmp_path, monkeypatch):
    """Does what a test process does as it starts, and returns its temporary folder."""
    (tmp_path / "launch").mkdir()

    def start(**variables):
        variables |= scratch.launch_variables(tmp_path / "launch", str(tmp_path), [])
        monkeypatch.setattr(os, "environ", variables)
        scratch.take_own_folder()
        return Path(variables["TMPDIR"])

    yield start
    scratch.delete_folders(tmp_path / "launch")


@needs_posix
def test_on_rocm_all_processes_take_the_same_locks_for_miopens_database(start_process, tmp_path):
    first = start_process(PYTORCH_TEST_WITH_ROCM="1")
    second = start_process(PYTORCH_TEST_WITH_ROCM="1")
    assert first != second
    (first / "miopen-lockfiles/db.lock").touch()
    assert (second / "miopen-lockfiles/db.lock").exists()
    scratch.delete_folders(tmp_path / "launch")
    assert (tmp_path / "miopen-lockfiles/db.lock").exists()


def test_elsewhere_nothing_is_left_in_the_users_folder(start_process, tmp_path):
    start_process()
    scratch.delete_folders(tmp_path / "launch")
    assert list(tmp_path.iterdir()) == [tmp_path / "launch"]
