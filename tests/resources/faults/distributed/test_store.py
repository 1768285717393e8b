"""run_test.py runs a file of this name with --subprocess."""

import os

from light import first_time
from torch.testing._internal.common_utils import TestCase, run_tests


class TestOnePerProcess(TestCase):
    def test_a_fails(self):
        self.fail("an ordinary failure")

    def test_b_aborts_once(self):
        if first_time("subprocess"):
            os.abort()

    def test_listed(self):
        os.abort()

    def test_z(self):
        pass


if __name__ == "__main__":
    run_tests()
