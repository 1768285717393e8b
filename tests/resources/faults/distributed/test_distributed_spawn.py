"""run_test.py runs a file of this name once for each backend and init method."""

import os
import sys

if os.environ["BACKEND"] != "gloo":
    sys.exit(0)

from torch.testing._internal.common_utils import TestCase, run_tests


class TestBackend(TestCase):
    def test_b(self):
        if not os.environ["TEST_REPORT_SOURCE_OVERRIDE"].endswith("file"):
            self.fail(f"{os.environ['BACKEND']} with {os.environ['WORLD_SIZE']} ranks")


if __name__ == "__main__":
    run_tests()
