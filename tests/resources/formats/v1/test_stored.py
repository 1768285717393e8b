"""The file that `interrupted` was killed in, and that `finished` then got through."""

import os
import time

from light import first_time, run_tests, tell


def test_a_passes():
    tell("a")


def test_b_aborts_once():
    if first_time("aborted"):
        os.abort()


def test_c_sleeps_once():
    if first_time("asleep"):
        time.sleep(900)


def test_d_fails():
    raise ValueError("always")


if __name__ == "__main__":
    run_tests()
