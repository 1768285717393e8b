"""The limits that a container or a Slurm job puts on this process, through Linux's cgroups."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def core_limit() -> float:
    """How many cores' time the process may use. Infinite if there is no limit."""
    limit = math.inf
    for folder in _folders("cpu"):
        version_1 = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        match _numbers(folder / "cpu.max") or version_1:
            case [quota, period] if quota > 0:
                limit = min(limit, quota / period)
    return limit


def memory_limit() -> float:
    """In bytes. Infinite if there is no limit."""
    limits = [math.inf]
    for folder in _folders("memory"):
        limits += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    return min(limits)


def _folders(controller: str) -> Iterator[Path]:
    """The process's groups and all groups above them, since the limits of each one hold."""
    with contextlib.suppress(OSError):
        for line in MEMBERSHIPS.read_text(encoding="utf-8", errors="replace").splitlines():
            _, controllers, name = line.split(":", 2)
            # Version 1 has a tree for each controller. Version 2 has one, and names no controller.
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                for folder in (group, *group.parents):
                    yield MOUNT / controllers / folder


def _numbers(path: Path) -> list[int]:
    """Empty if there is no such file, or if it says `max`."""
    try:
        return [int(word) for word in path.read_bytes().split()]
    except (OSError, ValueError):
        return []
