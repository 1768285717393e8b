"""Tests that fail while test_tg_fills_the_device.py holds the device's memory.

No real memory is used up, since OpenReg's is the host's. A file in `STATE` stands for it.
"""

import atexit
import os
import time
from pathlib import Path

import torch
from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, run_tests

STATE = Path(os.environ["STATE"])


class TestNeeds(TestCase):
    def is_full(self, device):
        self.assertEqual(torch.ones(1, device=device).item(), 1)
        while not ((STATE / "full").exists() or any(STATE.glob("ended-*"))):
            time.sleep(0.1)
        return (STATE / "full").exists() or "NUM_PARALLEL_PROCS" in os.environ

    def test_lacks_a_workspace(self, device):
        if self.is_full(device):
            raise RuntimeError("no engine could be found for this convolution")

    def test_lacks_memory(self, device):
        if self.is_full(device):
            raise torch.OutOfMemoryError("out of memory")

    def test_is_broken(self, device):
        self.fail(f"the device was {'full' if self.is_full(device) else 'free'}")


instantiate_device_type_tests(TestNeeds, globals(), allow_xpu=True)

if __name__ == "__main__":
    atexit.register((STATE / f"ended-{os.getpid()}").touch)
    run_tests()
