"""Tests whose result would depend on chance, on a cache or on the caller's shell."""

import os
from pathlib import Path

import torch
from light import first_time
from torch.testing._internal.common_utils import (
    TestCase,
    instantiate_parametrized_tests,
    parametrize,
    run_tests,
)


def make_twin(number):
    return lambda: number


# Their names differ only in their addresses, which a second process has in the opposite order.
TWINS = [make_twin(number) for number in range(3)]
ADDRESSES = [0x1000, 0x2000, 0x3000][:: 1 if first_time("twins") else -1]
SHIFTING = [(0,), (1,)][:: 1 if first_time("shifting") else -1]


@instantiate_parametrized_tests
class TestConditions(TestCase):
    @parametrize("case", {(f"op{number}", number) for number in range(20)})
    def test_from_a_set(self, case):
        assert case != ("op7", 7)

    @parametrize("case", SHIFTING)
    def test_shifting(self, case):
        assert case != (0,)

    @parametrize("twin", TWINS, name_fn=lambda twin: f"<twin at 0x{ADDRESSES[twin()]:x}>")
    def test_twin(self, twin):
        assert twin() != 0

    def test_this_inductor_still_has_what_the_compile_store_needs(self):
        from torch._inductor import codecache, cpp_builder, cpu_vec_isa

        assert hasattr(cpu_vec_isa.VecISA.check_build, "__wrapped__")
        if hasattr(codecache, "_precompile_header"):  # PyTorch 2.5 precompiles nothing.
            assert hasattr(cpp_builder._run_compile_cmd, "__wrapped__")
            assert not codecache._HEADER_DIR.startswith(os.environ["TMPDIR"])

    def test_fails_with_a_cold_cache(self):
        kernel = Path(os.environ["TORCHINDUCTOR_CACHE_DIR"], "kernel")
        was_cached = kernel.exists()
        kernel.touch()
        assert was_cached

    def test_threads(self):
        assert torch.get_num_threads() > 1

    def test_dynamo_is_on(self):
        assert "TORCHDYNAMO_DISABLE" not in os.environ

    def test_prints_a_secret(self):
        print(os.environ["A_TOKEN"])
        self.fail(repr(os.environ["A_TOKEN"]))


if __name__ == "__main__":
    run_tests()
