"""Ways in which a rank above 0 can end. The ranks are forked, which saves importing torch again."""

import multiprocessing
import os
import signal
import sys

import torch.distributed
from torch.testing._internal import common_distributed
from torch.testing._internal.common_utils import run_tests

multiprocessing.set_start_method("fork")
SKIP = common_distributed.TEST_SKIPS["generic"].exit_code


class Forked(common_distributed.MultiProcessTestCase):
    world_size = 2

    def setUp(self):
        super().setUp()
        self._start_processes(multiprocessing.Process)

    def end_with(self, *codes):
        os._exit(codes[self.rank])


class TestProcesses(Forked):
    def test_second_exits(self):
        self.end_with(0, 3)

    def test_second_exits_behind_a_skip(self):
        self.end_with(SKIP, 1)

    def test_second_is_terminated(self):
        if self.rank == 1:
            os.kill(os.getpid(), signal.SIGTERM)

    def test_both_skip(self):
        self.end_with(SKIP, SKIP)


class TestOwnCheck(Forked):
    def _check_return_codes(self, *arguments):
        self.assertEqual([process.exitcode for process in self.processes], [0, 1])

    def test_is_meant_to_die(self):
        self.end_with(0, 1)


class TestThreads(common_distributed.MultiThreadedTestCase):
    world_size = 2

    def setUp(self):
        super().setUp()
        self._spawn_threads()

    def test_second_thread_exits(self):
        sys.exit(self.rank)


# Its name has a typo up to 2.8, and in 2.5 it starts no ranks of its own.
Continuous = (
    getattr(common_distributed, "MultiProcContinuousTest", None)
    or common_distributed.MultiProcContinousTest
)
if hasattr(Continuous, "poison_pill"):

    class Gloo(Continuous):
        world_size = 2

        @classmethod
        def backend_str(cls):
            return "gloo"

    class TestEndOfClass(Gloo):
        def test_second_dies_as_it_shuts_down(self):
            if self.rank == 1:
                torch.distributed.destroy_process_group = lambda: os._exit(4)

    class TestLateAnswer(Gloo):
        def test_second_fails_behind_a_skip(self):
            if self.rank == 0:
                sys.exit(SKIP)
            raise ValueError("the second rank's error")

    # Up to 2.8, a rank cannot skip its start.
    if "init_skip_reason" in Continuous._worker_loop.__code__.co_varnames:

        class TestTooFewDevices(Gloo):
            @classmethod
            def _init_pg(cls, *arguments):
                sys.exit(SKIP)

            def test_all_skip_at_their_start(self):
                pass

    del Gloo


if __name__ == "__main__":
    run_tests()
