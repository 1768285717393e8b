from tg_kernels import queue_bad_index, wait, works
from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, run_tests


class TestErrors(TestCase):
    def test_1_healthy(self, device):
        self.assertTrue(works(device))

    def test_2_waits_for_its_error(self, device):
        queue_bad_index(device)
        wait(device)

    def test_3_healthy(self, device):
        self.assertTrue(works(device))

    def test_4_has_a_plain_failure(self, device):
        self.assertFalse(works(device), "a wrong result")

    def test_5_leaves_its_error_behind(self, device):
        queue_bad_index(device)

    def test_6_healthy(self, device):
        self.assertTrue(works(device))

    def test_7_leaves_its_error_to_nobody(self, device):
        queue_bad_index(device)


instantiate_device_type_tests(TestErrors, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
