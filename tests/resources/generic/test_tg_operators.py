import os

import torch
from torch.testing._internal.common_device_type import (
    OpDTypes,
    dtypes,
    instantiate_device_type_tests,
    ops,
)
from torch.testing._internal.common_methods_invocations import foreach_unary_op_db, op_db
from torch.testing._internal.common_modules import module_db, modules
from torch.testing._internal.common_utils import TestCase, run_tests

NAMES = ("erf", "erfc", "div.floor_rounding", "_foreach_abs")
OPS = [op for op in (*op_db, *foreach_unary_op_db) if op.full_name in NAMES]
FLOATS = (torch.float32, torch.float64, torch.bfloat16)


class TestOperators(TestCase):
    @ops(OPS, allowed_dtypes=FLOATS)
    def test_op(self, device, dtype, op):
        if op.name == os.environ.get("BROKEN_OP"):
            raise NotImplementedError("this device has no such kernel")

    @ops(OPS[:1], dtypes=OpDTypes.none)
    def test_no_dtype(self, device, op):
        pass

    @modules([info for info in module_db if info.name == "nn.GELU"], allowed_dtypes=FLOATS[:1])
    def test_module(self, device, dtype, module_info, training):
        pass

    @dtypes((torch.float32, torch.int64))
    def test_pair(self, device, dtypes):
        pass


instantiate_device_type_tests(TestOperators, globals(), allow_xpu=True)

if __name__ == "__main__":
    run_tests()
