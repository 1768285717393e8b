import ctypes

from torch.testing._internal import common_distributed
from torch.testing._internal.common_utils import run_tests


class TestRanks(common_distributed.MultiProcessTestCase):
    world_size = 2

    def setUp(self):
        super().setUp()
        self._spawn_processes()

    def test_rank_one_segfaults(self):
        if self.rank == 1:
            ctypes.string_at(0)


if __name__ == "__main__":
    run_tests()
