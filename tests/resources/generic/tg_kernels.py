"""Kernels that go wrong after the call that queued them has returned.

On a GPU they are real. OpenReg runs each kernel at once, so there a stand-in plays the queue.
"""

import time

import torch

_QUEUE = []


def queue_bad_index(device):
    """A kernel whose assertion fails. From then on, the process cannot use the device."""
    if _is_gpu(device):
        torch.zeros(2, device=device).index_select(0, torch.full((1,), 99, device=device))
    else:
        _pretend(device, _fail)


def queue_long_kernel(device):
    """A kernel that runs for about a minute, which is longer than the tests' timeout."""
    if hasattr(torch.get_device_module(device), "_sleep"):
        torch.get_device_module(device)._sleep(10**11)
    else:
        _pretend(device, lambda: time.sleep(60))


def wait(device):
    getattr(torch.get_device_module(device), "synchronize", bool)()


def works(device):
    wait(device)
    return (torch.ones(2, device=device) + 1).cpu().tolist() == [2, 2]


def _is_gpu(device):
    return torch.device(device).type in ("cuda", "xpu")


def _fail():
    raise RuntimeError("device-side assert triggered")


def _pretend(device, kernel):
    torch.ones(1, device=device)
    _QUEUE.append(kernel)
    torch.get_device_module(device).synchronize = lambda *_: [run() for run in _QUEUE]
