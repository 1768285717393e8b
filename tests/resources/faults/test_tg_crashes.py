import ctypes
import os

from light import first_time
from torch.testing._internal.common_utils import TestCase, run_tests


class TestCrashes(TestCase):
    def test_a(self):
        pass

    def test_b_listed_fails(self):
        self.fail("as listed")

    def test_c_segfaults_once(self):
        if first_time("segfault"):
            ctypes.c_int.from_address(0).value = 1

    def test_d_exits_zero(self):
        os._exit(0)

    def test_e_listed_segfaults(self):
        ctypes.c_int.from_address(0).value = 1

    def test_z(self):
        pass


if __name__ == "__main__":
    run_tests()
