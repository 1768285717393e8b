"""Reading which files run_test.py runs one at a time."""

import pytest

from runner.pytorch.checkout import Checkout
from tests.support import write

MUST_SERIAL = "\ndef must_serial(file):\n    return file in LISTED or file in BIG_SERIAL_FILES\n"


@pytest.fixture
def checkout(tmp_path):
    def with_lists(source):
        write(tmp_path / "test/run_test.py", source + MUST_SERIAL)
        return Checkout(tmp_path)

    return with_lists


@pytest.mark.parametrize(
    "source",
    [
        "LISTED = ['test_a']",
        "LISTED: list[str] = []\nLISTED += ['test_a']",
        "LISTED = {'test_a': run_with('test_b')}",
        "ONE = ['test_a']\nTWO = ['test_c']\nLISTED = ONE + TWO",
        "ONE = ('test_a',)\nLISTED = [*ONE, 'test_c']",
        "LISTED = []\nLISTED = LISTED + ['test_a']",
        "LISTED = []\nif ON_ROCM:\n    LISTED.append('test_a')",
        "LISTED = []\nLISTED.extend(['test_a'])\ndef main():\n    LISTED = ['test_b']",
        "FSDP = [t for t in TESTS if t.startswith('distributed/fsdp')]\nLISTED = ['test_a'] + FSDP",
    ],
)
def test_a_list_is_read_however_it_is_put_together(checkout, capsys, source):
    tree = checkout(f"BIG_SERIAL_FILES = []\n{source}")
    assert tree.is_serial("test_a.py")
    assert not tree.is_serial("test_b.py")
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "source",
    [
        "from lists import LISTED",
        "LISTED = read('serial.txt')",
        "LISTED = ['test_a'] + [t for t in TESTS if t.startswith('nn/')]",
    ],
)
def test_a_list_that_is_computed_gets_one_note(checkout, capsys, source):
    tree = checkout(f"BIG_SERIAL_FILES = []\n{source}")
    assert not tree.is_serial("test_b.py")
    assert not tree.is_serial("test_c.py")
    assert capsys.readouterr().err.count("cannot read all of run_test.py's LISTED") == 1


def test_files_that_are_serial_for_their_memory_may_run_on_two_devices_at_once(checkout):
    tree = checkout("LISTED = ['test_builds']\nBIG_SERIAL_FILES = ['test_big']")
    assert tree.is_serial("test_big.py")
    assert not tree.shares_state("test_big.py")
    assert tree.shares_state("test_builds.py")
