from torch.testing._internal.common_utils import TestCase, run_tests


class ProcessGroupTest(TestCase):
    def test_all_reduce(self):
        pass

    def test_resume(self):
        pass


if __name__ == "__main__":
    run_tests()
