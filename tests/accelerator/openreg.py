"""OpenReg, PyTorch's example of an out-of-tree backend: two real devices that need no hardware."""

import os
import shutil
import subprocess

from runner.pytorch import sample
from tests.support import write


def build():
    """Build it from the sample's tree, once. Returns the folder to put on PYTHONPATH."""
    installed = sample.install()
    folder = sample.cache_folder() / f"openreg-{sample.SAMPLE.name}"
    if (folder / "ready").exists():
        return folder
    assert shutil.which("g++"), "OpenReg needs g++; install it"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(installed.tree / "test/cpp_extensions/open_registration_extension", folder)
    prefix = installed.python.parents[1]
    variables = {
        "CC": "gcc",
        "CXX": "g++",
        "CONDA_PREFIX": str(prefix),
        "LIBRARY_PATH": f"{prefix}/lib",
        "CPLUS_INCLUDE_PATH": f"{prefix}/include:{prefix}/include/torch/csrc/api/include",
    }
    command = [installed.python, "setup.py", "build_ext", "--inplace"]
    subprocess.run(command, cwd=folder, env=sample.isolated(os.environ) | variables, check=True)
    # `import torch` loads it through this entry point, as it does a vendor's backend.
    write(folder / "openreg-1.dist-info/METADATA", "Name: openreg\nVersion: 1\n")
    write(
        folder / "openreg-1.dist-info/entry_points.txt",
        "[torch.backends]\nopenreg = load_openreg:load\n",
    )
    write(folder / "load_openreg.py", "def load():\n    import pytorch_openreg\n")
    (folder / "ready").touch()
    return folder
