"""The neighbour of test_tg_needs_the_device.py. It holds the device while that file can go on."""

import os
import time
from pathlib import Path

import psutil
import torch
from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, run_tests

STATE = Path(os.environ["STATE"])
QUIET_SECONDS = 5


def neighbour_is_running():
    """Whether the other file has a process, or its run_test.py does."""
    for process in psutil.process_iter(["cmdline"]):
        command = " ".join(process.info["cmdline"] or ())
        # torchgate's own command names both files.
        if "test_tg_needs_the_device" in command and "test_tg_fills_the_device" not in command:
            return True
    return False


class TestFills(TestCase):
    def test_holds_memory(self, device):
        held = torch.ones(1024, device=device)
        (STATE / "full").touch()
        last_seen = time.monotonic()
        while not (STATE / "tried").exists() or time.monotonic() < last_seen + QUIET_SECONDS:
            if neighbour_is_running():
                last_seen = time.monotonic()
            time.sleep(0.2)
        (STATE / "full").unlink()
        self.assertEqual(held.cpu().sum().item(), 1024)


instantiate_device_type_tests(TestFills, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
