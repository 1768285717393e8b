"""What `--warm` imports ahead, tried on the real torch."""

import subprocess

from runner.plugin.warm.policy import BASE
from tests.support import environment

AS_A_CUDA_BUILD = """
import importlib, sys, torch

def ask(*_):
    sys.exit(f"importing {name} asks for the devices")

torch.version.cuda, torch.cuda._is_compiled = "12.8", lambda: True
torch._C._cuda_getCurrentRawStream = ask
for module in (torch.cuda, torch.xpu):
    module.is_available = module.device_count = ask
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def test_no_preloaded_module_asks_for_the_devices(pytorch, tmp_path):
    command = [pytorch[1], "-c", AS_A_CUDA_BUILD, *BASE.modules]
    variables = environment(CUDA_HOME=str(tmp_path))
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
