"""Failures that stand behind one that is listed."""

from torch.testing._internal.common_utils import TestCase, run_tests


def tearDownModule():
    raise RuntimeError("a leak in the module")


class TestExcuses(TestCase):
    def test_known_subtests(self):
        for number in range(2):
            with self.subTest(number):
                self.fail(f"known {number}")

    def test_new_subtest(self):
        with self.subTest("first"):
            self.fail("known")
        with self.subTest("second"):
            self.fail("new")

    def test_new_cleanup(self):
        self.addCleanup(self.fail, "new")
        self.addCleanup(self.fail, "known too")
        self.fail("known")

    def test_z_known(self):
        self.fail("known")


if __name__ == "__main__":
    run_tests()
