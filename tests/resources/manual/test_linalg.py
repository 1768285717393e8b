from faults import fail_if_broken, is_broken
from torch.testing._internal.common_utils import TestCase, run_tests

settings = {"tf32": False}


class TestLinalg(TestCase):
    def test_gemm(self):
        fail_if_broken("gemm", AssertionError("Tensor-likes are not close!"))

    def test_linalg_ops(self):
        pass

    def test_matmul_tf32(self):
        settings["tf32"] = is_broken("tf32_leaks")

    def test_norm(self):
        pass

    def test_qr(self):
        assert not settings["tf32"], "Q is not orthogonal"


if __name__ == "__main__":
    run_tests()
