import os
import time
from pathlib import Path

STATE = Path(os.environ["STATE"])


def test_a_tells():
    with (STATE / "told").open("a") as stream:
        stream.write("a\n")


def test_b_listed():
    raise ValueError("listed")


def test_c_hangs():
    time.sleep(600)


def test_d_flaky():
    pass


def test_e_breaks():
    if (STATE / "sleep").exists():
        (STATE / "asleep").touch()
        time.sleep(600)
    assert not (STATE / "broken").exists(), "broken"


if __name__ == "__main__":
    from light import run_tests

    run_tests()
