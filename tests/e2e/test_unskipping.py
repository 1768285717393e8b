import subprocess

import pytest

from tests.support import write

pytestmark = pytest.mark.slow

REAL, REAL_TEST = "nn/test_multihead_attention.py", "two_masks_fast_path_cpu"


def test_a_decorator_patch_applies_and_its_tests_then_pass(project):
    """One file is PyTorch's own. The other has a failing and an inherited test."""
    ours = """
        from torch.testing._internal.common_utils import TestCase, run_tests, skipIfRocm


        class TestOurs(TestCase):
            broken = False

            @skipIfRocm(
                msg="over several lines"
            )
            def test_works(self):
                pass

            @skipIfRocm
            def test_fails_in_a_subclass(self):
                assert not self.broken


        class TestSubclass(TestOurs):
            broken = True


        if __name__ == "__main__":
            run_tests()
    """
    path = write(project.tree / "test/test_tg_decorated.py", ours)
    real = project.tree / "test" / REAL
    before = {file: file.read_text() for file in (path, real)}
    options = ["--include", path.name, REAL, "--jobs", 1, "--warm"]
    rocm = {"PYTORCH_TEST_WITH_ROCM": "1"}
    done = project.run("probe", "--decorators", "--repeat", 1, *options, **rocm)
    assert done.status == 0
    assert done.last_line == "PROBED: 2 fixed, 1 still failing"
    assert before == {file: file.read_text() for file in before}

    patch = project.folder / "test-results/decorators.patch"
    subprocess.run(["git", "apply", patch], cwd=project.tree, check=True)
    assert [file.read_text().count("@skipIfRocm") for file in before] == [1, 0]
    project.run("run", "default", *options, "-k", f"TestOurs or {REAL_TEST}", **rocm)
    statuses = project.results("test-results/default").statuses()
    assert statuses.pop("test_fails_in_a_subclass") == "skipped"
    assert len(statuses) > 1
    assert set(statuses.values()) == {"passed"}
