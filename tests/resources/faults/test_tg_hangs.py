import ctypes
import signal
import sys
import time

from light import run_tests


def test_a():
    pass


def test_sleeps():
    time.sleep(900)


def test_holds_the_gil():
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(900_000)
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    ctypes.PyDLL(None).sleep(900)


def test_chatters(capfd):
    with capfd.disabled():
        for _ in range(900):
            print("still here", flush=True)
            time.sleep(0.5)


def test_z():
    pass


if __name__ == "__main__":
    run_tests()
