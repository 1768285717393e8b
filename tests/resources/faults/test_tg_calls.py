"""Each test reaches `aten::erfinv` in another way, or does not."""

import multiprocessing
import os
import subprocess
import sys
import threading

import torch
from torch.testing._internal.common_utils import TestCase, run_tests

library = torch.library.Library("mylib", "DEF")
library.define("gemm(Tensor x) -> Tensor")
library.impl("gemm", torch.clone, "CPU")
subprocess.check_call([sys.executable, "-I", "-c", ""])  # as a library that looks for its driver


def call():
    torch.zeros(2).erfinv()


class InBackward(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return gradient.erfinv()


def finish(worker):
    worker.start()
    worker.join()


class TestCalls(TestCase):
    def test_in_place(self):
        torch.zeros(2).erfinv_()

    def test_out(self):
        torch.erfinv(torch.zeros(2), out=torch.empty(2))

    def test_in_backward(self):
        InBackward.apply(torch.zeros(1, requires_grad=True)).backward()

    def test_in_a_thread(self):
        finish(threading.Thread(target=call))

    def test_in_a_fork(self):
        finish(multiprocessing.get_context("fork").Process(target=call))

    def test_in_a_child(self):
        subprocess.check_call([sys.executable, "-c", "import torch; torch.zeros(2).erfinv()"])

    def test_never(self):
        torch.ops.mylib.gemm(torch.zeros(2))

    def test_never_in_a_child(self):
        subprocess.check_call([sys.executable, "-c", ""])

    def test_never_in_a_system_tool(self):
        subprocess.check_call(["uname"])

    def test_unseen_in_an_isolated_child(self):
        subprocess.check_call([sys.executable, "-I", "-c", ""])

    def test_unseen_in_a_shell(self):
        os.system("true")


class TestClassSetUp(TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.value = torch.ones(2).digamma()

    def test_never_but_in_its_class(self):
        self.assertEqual(len(self.value), 2)


if __name__ == "__main__":
    run_tests()
