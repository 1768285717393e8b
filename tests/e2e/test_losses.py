"""A loss and a regression in one of PyTorch's own files."""

import re
import shlex

import pytest

pytestmark = pytest.mark.slow

NAME = "test_type_info.py"
DAMAGE = """
del TestDTypeInfo.test_iinfo, TestDTypeInfo.test_finfo, TestDTypeInfo.test_to_real
TestDTypeInfo.test_to_complex = lambda self: self.fail("the kernel is wrong")

if __name__"""


@pytest.fixture
def real_file(project):
    """Other tests share the tree, so this is a copy of the file."""
    copy = project.tree / "test/test_tg_type_info.py"
    copy.write_text((project.tree / "test" / NAME).read_text())
    yield copy
    copy.unlink()


def test_a_loss_and_a_regression_each_need_their_own_command(project, real_file):
    def run():
        return project.run("run", "default", "--include", real_file.name, "--retries", 0)

    def report():
        return project.torchgate("report", "test-results/default", "--out", "merged")

    assert run().status == 0
    assert project.torchgate("add", "test-results", "--write").status == 0
    real_file.write_text(real_file.read_text().replace("\nif __name__", DAMAGE))
    red = run()
    assert red.last_line.startswith("FAIL: 1 regression, 1 problem")
    accept, accept_losses = re.findall(r"accept.*?: +\S*torchgate (.*)", red.out)

    table = project.folder / "skiplists/cpu-failures.yaml"
    project.torchgate(*shlex.split(accept))
    assert report().last_line.startswith("INCOMPLETE: 1 problem")
    listed = table.read_text()
    table.unlink()
    project.torchgate(*shlex.split(accept_losses))
    assert report().last_line.startswith("FAIL: 1 regression (")
    table.write_text(listed)
    assert run().last_line.startswith("PASS: 1 passed")
