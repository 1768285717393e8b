"""Only the second rank of one test calls `aten::erfinv`."""

import torch
from torch.testing._internal.common_distributed import MultiProcessTestCase
from torch.testing._internal.common_utils import run_tests


class TestRankCalls(MultiProcessTestCase):
    world_size = 2

    def setUp(self):
        super().setUp()
        self._spawn_processes()

    def test_in_a_rank(self):
        if self.rank == 1:
            torch.zeros(2).erfinv()

    def test_never(self):
        torch.zeros(2).tan()


if __name__ == "__main__":
    run_tests()
