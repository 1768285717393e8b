import os
import signal
import sys

from faults import fail_if_broken, is_broken
from torch.testing._internal.common_utils import TestCase, run_tests


class TestNN(TestCase):
    def test_add(self):
        fail_if_broken("download", PermissionError(f"{os.environ.get('HF_TOKEN')} has expired"))

    def test_conv3d(self):
        fail_if_broken("conv3d", RuntimeError("no kernel for this layout"))

    def test_conv3d_backward(self):
        fail_if_broken("conv3d", RuntimeError("no kernel for this layout"))

    def test_ctc_loss(self):
        fail_if_broken("ctc_loss", AssertionError("Scalars are not close!"))

    def test_pool(self):
        if is_broken("pool"):
            os.kill(os.getpid(), signal.SIGSEGV)

    def test_pool_large(self):
        pass


if __name__ == "__main__":
    if is_broken("nn_exits"):
        sys.exit(0)
    run_tests()
