from torch.testing._internal import common_distributed
from torch.testing._internal.common_utils import TestCase, run_tests

# Its name has a typo up to 2.8.
Continuous = (
    getattr(common_distributed, "MultiProcContinuousTest", None)
    or common_distributed.MultiProcContinousTest
)
if not hasattr(Continuous, "poison_pill"):  # it does not give up in 2.5
    Continuous = TestCase


class TestContinuous(Continuous):
    world_size = 1

    @classmethod
    def backend_str(cls):
        return "gloo"

    def test_b_listed(self):
        raise ValueError("the listed error")

    def test_c_broken_too(self):
        raise ValueError("a new error")


if __name__ == "__main__":
    run_tests()
