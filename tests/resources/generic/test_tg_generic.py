import os

import torch
from torch.testing._internal.common_device_type import (
    deviceCountAtLeast,
    dtypes,
    instantiate_device_type_tests,
)
from torch.testing._internal.common_utils import TestCase, run_tests


class TestFirst(TestCase):
    @dtypes(torch.float32, torch.int64)
    def test_add(self, device, dtype):
        self.assertEqual((torch.ones(2, device=device, dtype=dtype) + 1).cpu().tolist(), [2, 2])

    def test_aborts(self, device):
        if not device.startswith("cpu"):
            os.abort()


class TestSecond(TestCase):
    def test_broken(self, device):
        self.assertTrue(device.startswith("cpu"), "no kernel yet")

    @deviceCountAtLeast(2)
    def test_two_devices(self, devices):
        self.assertEqual([torch.ones(1, device=device).item() for device in devices[:2]], [1, 1])


instantiate_device_type_tests(TestFirst, globals(), allow_xpu=True)
instantiate_device_type_tests(TestSecond, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
