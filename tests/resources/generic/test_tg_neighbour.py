from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, run_tests


class TestNeighbour(TestCase):
    def test_listed_as_slow(self, device):
        pass

    def test_fast(self, device):
        pass


instantiate_device_type_tests(TestNeighbour, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
