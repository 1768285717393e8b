import threading
import time

from light import run_tests


def test_a():
    threading.Thread(target=time.sleep, args=(900,)).start()


if __name__ == "__main__":
    run_tests()
