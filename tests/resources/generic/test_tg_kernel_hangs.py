from tg_kernels import queue_long_kernel, wait, works
from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, run_tests


class TestHangs(TestCase):
    def test_1_waits_for_its_kernel(self, device):
        queue_long_kernel(device)
        wait(device)

    def test_2_leaves_its_kernel_running(self, device):
        queue_long_kernel(device)

    def test_3_healthy(self, device):
        self.assertTrue(works(device))


instantiate_device_type_tests(TestHangs, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
