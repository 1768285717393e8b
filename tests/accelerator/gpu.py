"""Finding a GPU, with this interpreter's torch or with that of TORCHGATE_TEST_PYTHON.

The tree is TORCHGATE_TEST_TREE, or else one made from the sample's.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests import compat

# It asks torch directly, so that torchgate's own detection has something to be compared with.
FIND_GPU = """
import torch
for kind in ("cuda", "xpu"):
    if hasattr(torch, kind) and (count := getattr(torch, kind).device_count()):
        print("found", "rocm" if torch.version.hip else kind, kind, count)
"""


@dataclass
class Accelerator:
    platform: str
    device: str
    count: int
    python: Path
    tree: Path
    path: str


def find_gpu():
    """The CUDA, ROCm or XPU devices of this machine, or None."""
    python = Path(os.environ.get("TORCHGATE_TEST_PYTHON", sys.executable))
    answer = subprocess.run([python, "-c", FIND_GPU], capture_output=True, text=True, check=False)
    if "found " not in answer.stdout:
        return None
    platform, device, count = answer.stdout.partition("found ")[2].split()[:3]
    tree = Path(os.environ.get("TORCHGATE_TEST_TREE") or compat.updated_tree())
    return Accelerator(platform, device, int(count), python, tree, os.environ.get("PYTHONPATH", ""))
