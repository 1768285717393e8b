"""The neighbour of test_tg_needs_the_device.py. It holds the device for as long as it can."""

import os
import time
from pathlib import Path

import torch
from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, run_tests

STATE = Path(os.environ["STATE"])


class TestFills(TestCase):
    def test_holds_memory(self, device):
        held = torch.ones(1024, device=device)
        (STATE / "full").touch()
        while len(list(STATE.glob("ended-*"))) < int(os.environ["LAUNCHES_BESIDE"]):
            time.sleep(0.2)
        (STATE / "full").unlink()
        self.assertEqual(held.cpu().sum().item(), 1024)


instantiate_device_type_tests(TestFills, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
