from types import SimpleNamespace

from faults import fail_if_broken
from torch.testing._internal.common_utils import TestCase, run_tests


class OpInfo(SimpleNamespace):
    pass


class dtype(str):
    pass


class TestCommon(TestCase):
    pass


def add_test(op, dtype_name):
    """As in PyTorch, the test's parameters are the default of its last argument."""
    parameters = {"op": OpInfo(name=op), "dtype": dtype(f"torch.{dtype_name}")}

    def test(self, param_kwargs=parameters):
        fail_if_broken(dtype_name, TypeError(f"the device has no {dtype_name}"))
        fail_if_broken(op, NotImplementedError(f"aten::{op}.out has no kernel"))

    setattr(TestCommon, f"test_out_{op}_{dtype_name}", test)


for op in ("cos", "erf", "exp", "frexp", "log", "sin"):
    for dtype_name in ("bfloat16", "float16", "float32", "float64"):
        add_test(op, dtype_name)

if __name__ == "__main__":
    run_tests()
