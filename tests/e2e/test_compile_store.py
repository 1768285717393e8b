"""The compile store under the real Inductor, of PyTorch 2.8 or later."""

import re

import pytest

COMPILES = """
    import torch
    from torch._inductor.test_case import TestCase, run_tests
    from torch._inductor.utils import run_and_get_code

    class Model(torch.nn.Module):
        def forward(self, x):
            return x.sin() + 1

    class TestKernels(TestCase):
        def test_just_in_time(self):
            x = torch.arange(64.0)
            result, [code] = run_and_get_code(torch.compile(Model()), x)
            self.assertIn("cpp_fused", code)
            self.assertEqual(result, Model()(x))

        def test_ahead_of_time(self):
            x = torch.arange(64.0)
            package = torch._inductor.aoti_compile_and_package(torch.export.export(Model(), (x,)))
            self.assertEqual(torch._inductor.aoti_load_package(package)(x), Model()(x))

    if __name__ == "__main__":
        run_tests()
"""


@pytest.mark.slow
def test_the_second_night_has_only_hits(project):
    project.write(project.tree / "test/test_tg_compiles.py", COMPILES)
    for _ in ("first night", "second night"):
        done = project.run("run", "default", "--include", "test_tg_compiles", "--jobs", 1)
        assert done.last_line.startswith("PASS: 2 passed")
    hits, compiles = re.search(r"store had (\d+) hits in (\d+) compiles", done.out).groups()
    assert hits == compiles
