"""Ranks that fail in different ways at once. The table lists every test with `the listed error`."""

import multiprocessing
import multiprocessing.util
import time

import torch.distributed as dist
from torch.testing._internal import common_distributed
from torch.testing._internal.common_utils import run_tests

multiprocessing.set_start_method("fork")
ERRORS = ["the listed error", "a new error"]


class BothRanks:
    world_size = 2

    def test_same(self):
        self.meet()
        raise ValueError(ERRORS[0])

    def test_new_in_second(self):
        self.meet()
        raise ValueError("the listed error" if self.rank == 0 else "a new error")

    def meet(self):
        dist.barrier()


class TestProcesses(BothRanks, common_distributed.MultiProcessTestCase):
    def setUp(self):
        super().setUp()
        self._start_processes(multiprocessing.Process)

    def meet(self):
        store = dist.FileStore(self.file_name, 2)
        dist.init_process_group("gloo", store=store, rank=self.rank, world_size=2)
        dist.barrier()

    def test_new_in_a_rank_that_is_slow_to_exit(self):
        self.meet()
        if self.rank == 1:
            multiprocessing.util.Finalize(None, time.sleep, (60,), exitpriority=0)
        time.sleep(1 - self.rank)
        raise ValueError(ERRORS[self.rank])

    def test_first_loses_its_peer(self):
        self.meet()
        if self.rank == 1:
            # It closes its connections, and then takes longer to exit than the first rank to fail.
            multiprocessing.util.Finalize(None, time.sleep, (60,), exitpriority=0)
            multiprocessing.util.Finalize(None, dist.destroy_process_group, exitpriority=1)
            raise ValueError(ERRORS[0])
        dist.barrier()


class TestThreads(BothRanks, common_distributed.MultiThreadedTestCase):
    def setUp(self):
        super().setUp()
        self._spawn_threads()

    def meet(self):
        pass


# Its name has a typo up to 2.8, and in 2.5 it starts no ranks of its own.
Continuous = (
    getattr(common_distributed, "MultiProcContinuousTest", None)
    or common_distributed.MultiProcContinousTest
)
if hasattr(Continuous, "poison_pill"):

    class TestContinuous(BothRanks, Continuous):
        @classmethod
        def backend_str(cls):
            return "gloo"


if __name__ == "__main__":
    run_tests()
