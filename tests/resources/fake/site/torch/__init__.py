"""As much of torch as detection and the health check use.

FAKE_TORCH names the version, FAKE_GPUS the number of CUDA devices, and a file `dead-N` in the
folder STATE takes device N away. FAKE_EXCLUSIVE names a device that takes one process at a time.
"""

import os
from pathlib import Path
from types import SimpleNamespace

__version__ = os.environ.get("FAKE_TORCH", "2.12.0")
_gpus = int(os.environ.get("FAKE_GPUS", "-1"))
_mask = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(_gpus))))
_alive = [n for n in _mask.split(",") if n and not Path(os.environ["STATE"], f"dead-{n}").exists()]
_held = []


def _synchronize():
    if os.environ.get("DEVICE_SIDE_ASSERT"):
        raise RuntimeError("CUDA error: device-side assert triggered")


class _Tensor(int):
    def __add__(self, other):
        return _Tensor(int(self) * (1 + other))

    def sum(self):
        return self

    def item(self):
        return int(self)


def _take(device):
    """Hold a lock on the exclusive device until this process ends."""
    index = int(device.partition(":")[2] or 0)
    if _alive[index : index + 1] == [os.environ.get("FAKE_EXCLUSIVE")] and not _held:
        import fcntl

        lock = os.open(Path(os.environ["STATE"], "exclusive"), os.O_CREAT)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise RuntimeError("CUDA-capable device(s) is/are busy or unavailable") from None
        _held.append(lock)


def ones(size, device):
    _take(device)
    return _Tensor(size)


_C = SimpleNamespace()
version = SimpleNamespace(cuda="12.8" if _gpus >= 0 else None)
cuda = SimpleNamespace(
    is_available=lambda: bool(_alive),
    is_initialized=lambda: "DEVICE_SIDE_ASSERT" in os.environ,
    synchronize=_synchronize,
    mem_get_info=lambda index: (0, 16 * 2**30),
    device_count=lambda: len(_alive),
    get_device_properties=lambda index: SimpleNamespace(major=9, minor=0),
)
