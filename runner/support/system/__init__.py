"""What differs between operating systems, behind calls that are the same on all of them.

`native` has the calls on processes. How people type commands is in `support.shell`.
"""

import contextlib
import math
import os
import sys
import time
from pathlib import Path

from runner.support.system import cgroups

_SECONDS_FOR_A_READER = 5


def replace_file(draft: Path, path: Path) -> None:
    """Windows replaces no open file, and its virus scanner opens each new one for a moment."""
    give_up = time.monotonic() + _SECONDS_FOR_A_READER
    while sys.platform == "win32" and time.monotonic() < give_up:
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.05)
    draft.replace(path)


def is_own(path: Path) -> bool:
    """Whether the user owns something in a temporary folder, which only Windows keeps apart."""
    return sys.platform == "win32" or path.lstat().st_uid == os.getuid()


def usable_cores() -> int:
    """The cores that this process may use. A container or a job has fewer than the machine."""
    if sys.platform == "linux":
        return math.ceil(min(len(os.sched_getaffinity(0)), cgroups.core_limit()))
    return os.cpu_count() or 1


def usable_memory() -> float:
    """The bytes that are free on the machine, or the limit of this process's container or job."""
    import psutil  # It is slow to import, and most commands do without it.

    available: int = psutil.virtual_memory().available
    return min(available, cgroups.memory_limit())
