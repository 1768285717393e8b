"""Starts pytest for a test file as PyTorch's `run_tests` does, but without importing torch."""

import os
import sys
from pathlib import Path


def first_time(name):
    """True once for each name, across processes."""
    path = Path(os.environ["STATE"], name)
    return not path.exists() and not path.touch()


def tell(line):
    with Path(os.environ["STATE"], "told").open("a") as stream:
        stream.write(f"{line}\n")


def run_tests():
    import pytest

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    arguments = [word for word in sys.argv if not word.startswith(("--use-pytest", "--reruns"))]
    [folder] = [word for word in arguments if word.startswith("--save-xml=")]
    arguments.remove(folder)
    name = sys.argv[0].removesuffix(".py").replace("/", ".")
    xml = Path(folder.partition("=")[2], name, f"{name}-{os.urandom(8).hex()}.xml")
    print(f"Test results will be stored in {xml}")
    status = pytest.main([*arguments, "--use-main-module", f"--junit-xml-reruns={xml}"])
    sys.exit(0 if status == 5 else status)
