import atexit
import ctypes

from light import run_tests


def test_a():
    atexit.register(setattr, ctypes.c_int.from_address(0), "value", 1)


if __name__ == "__main__":
    run_tests()
