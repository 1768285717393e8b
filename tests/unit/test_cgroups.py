"""The limits of a container or a Slurm job."""

import math

import pytest

from runner.support import system
from runner.support.system import cgroups
from tests.support import needs_posix, write

GIB = 2**30


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)

    def having(files):
        for name, text in files.items():
            write(tmp_path / name, f"{text}\n")

    return having


def test_a_limit_on_the_job_holds_for_its_step(machine):
    machine({"cgroup": "0::/job_7/step_0"})
    machine({"job_7/cpu.max": "250000 100000", "job_7/step_0/cpu.max": "max 100000"})
    machine({"job_7/memory.max": 8 * GIB, "job_7/step_0/memory.max": "max"})
    assert cgroups.core_limit() == 2.5
    assert cgroups.memory_limit() == 8 * GIB


@needs_posix
def test_a_container_under_version_1_has_its_own_group_at_the_root(machine):
    machine({"cgroup": "4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n0::/"})
    machine({"cpu,cpuacct/cpu.cfs_quota_us": 50000, "cpu,cpuacct/cpu.cfs_period_us": 100000})
    machine({"memory/memory.limit_in_bytes": 4096})
    assert system.usable_cores() == 1
    assert system.usable_memory() == 4096


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"cgroup": "0::/", "cpu.max": "max 100000", "memory.max": "max"},
        {"cgroup": "1:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000},
    ],
)
def test_no_limit(machine, files):
    machine(files)
    assert cgroups.core_limit() == math.inf
    assert cgroups.memory_limit() == math.inf
