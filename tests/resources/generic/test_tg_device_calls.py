import torch
from torch.testing._internal.common_device_type import instantiate_device_type_tests
from torch.testing._internal.common_utils import TestCase, run_tests


class TestCalls(TestCase):
    def test_forward(self, device):
        torch.ones(2).to(device).cos()

    def test_backward(self, device):
        """The derivative of `sin` calls `cos`, in the device's own thread."""
        x = torch.ones(1).to(device).requires_grad_()
        x.sin().backward(torch.ones(1).to(device))

    def test_never(self, device):
        torch.ones(2).to(device).sin()


instantiate_device_type_tests(TestCalls, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
