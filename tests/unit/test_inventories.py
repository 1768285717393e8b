"""Which files a run with `--op` may leave unstarted, after the sources have changed."""

import pytest

from runner.operators.unchanged_files import unchanged_files
from runner.pytorch.checkout import Checkout
from tests.support import copy_resources, write

SOURCES = {
    "test/test_a.py": "",
    "test/test_b.py": "from . import (\n    test_a,\n)\n",
    "test/test_c.py": "def f():\n    from helper import TestB\n",
    "test/test_d.py": "# as in test_a\n",
    "test/helper.py": "from test_b import *\n",
}


@pytest.mark.parametrize(
    ("changed", "known"),
    [
        ("torch/lib/libtorch.so", "abcd"),
        ("test/written_by_a_test.py", "abcd"),
        ("test/test_c.py", "abd"),
        ("test/test_a.py", "d"),
        ("test/helper.py", ""),
        ("test/new/conftest.py", ""),
        ("torch/testing/op_db.py", ""),
    ],
)
def test_a_file_stays_known_until_something_that_makes_its_tests_changes(tmp_path, changed, known):
    copy_resources("fake", tmp_path)
    for name, text in SOURCES.items():
        write(tmp_path / name, text)
    tree = Checkout(tmp_path)
    vars(tree)["files"] = [f"test_{letter}.py" for letter in "abcd"]
    then = dict.fromkeys([*SOURCES, "torch/lib/libtorch.so", "torch/testing/op_db.py"], 0)
    assert unchanged_files(tree, then, then | {changed: 1}) == {f"test_{x}.py" for x in known}
