import os
import subprocess
import sys
import unittest
from pathlib import Path

import pytest
from light import first_time, tell
from torch.testing._internal.common_utils import TestCase, run_tests

corrupted = []


class TestOutcomes(TestCase):
    def test_a(self):
        assert "CI" not in os.environ

    def test_fails_as_listed(self):
        self.assertEqual(1.0, 1.5)

    def test_fails_otherwise(self):
        raise ValueError("another error")  # not the listed error

    def test_listed_but_passes(self):
        pass

    def test_fails_then_skips(self):
        if first_time("skips"):
            self.fail("first time")
        self.skipTest("second time")

    def test_fails_then_passes(self):
        assert not first_time("passes")

    def test_fs(self):
        os.abort()

    def test_FS(self):
        pass

    def test_fsdp(self):
        pass

    @unittest.expectedFailure
    def test_expected_failure(self):
        self.fail("as PyTorch expects")

    @unittest.expectedFailure
    def test_unexpected_success(self):
        pass

    @unittest.expectedFailure
    def test_accepted_success(self):
        pass

    @pytest.mark.xfail
    def test_strict_xfail_passes(self):
        pass

    def test_subtests(self):
        with self.subTest("first"):
            self.skipTest("not this one")
        with self.subTest("second"):
            self.fail("but this one")

    def test_wild_message(self):
        self.fail("\x00\x1b[31m\ud800\n::error::boo " + "x" * 10**7 + "needle" + "y" * 10**7)

    def test_leaves_a_child(self):
        sleeper = [sys.executable, "-c", "import time; time.sleep(900)"]
        tell(subprocess.Popen(sleeper, start_new_session=True, env={}).pid)

    def test_starts_its_own_pytest(self):
        inner = Path(os.environ["STATE"], "test_inner.py")
        inner.write_text("def test_inner():\n    assert False\n")
        assert subprocess.call([sys.executable, "-m", "pytest", inner], cwd=inner.parent) == 1

    def test_z(self):
        pass


class TestSetUpClass(TestCase):
    @classmethod
    def setUpClass(cls):
        raise RuntimeError("in setUpClass")

    def test_never_starts(self):
        pass


class TestTearDownClass(TestCase):
    @classmethod
    def tearDownClass(cls):
        raise RuntimeError("in tearDownClass")

    def test_passes_first(self):
        pass


class TestCorruption(TestCase):
    def test_corrupts(self):
        corrupted.append(True)
        self.fail("the cause")


def victim(self):
    assert not corrupted, "a victim"


for number in range(50):
    setattr(TestCorruption, f"test_victim_{number}", lambda self: victim(self))


@pytest.mark.parametrize("value", ["a, b", f"<function f at 0x{id(victim):x}>"])
def test_parameters(value):
    assert value != "a, b"


if __name__ == "__main__":
    run_tests()
