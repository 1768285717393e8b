import atexit
import ctypes

from light import run_tests


def test_a():
    atexit.register(ctypes.string_at, 0)


if __name__ == "__main__":
    run_tests()
