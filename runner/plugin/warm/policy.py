"""Which processes may start warm, from which imports, and which variables stand in the way."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from ..scratch import SCRATCH, is_test_process
from . import note

SERVER_OF_RANKS = "--torchgate-ranks"
# The variables that C and C++ libraries may read as they are loaded. Reads by Python code need no
# list, because `preload` observes them.
READ_NATIVELY = re.compile(
    r"(PY)?TORCH_(?!TEST|NCCL_)|ATEN_|C10_|CAFFE2_|KINETO_|CUDA_|CUBLAS|HIP_|HSA_|ROC|GPU_|ZE_|SYCL_"
    r"|ONEAPI_|ONEDNN_|DNNL_|MKL|G?OMP_|KMP_(?!DUP|INIT)|OPENBLAS_|LD_|MALLOC_|PYTHON|LC_|LANG$|TZ$"
    r"|.*_VISIBLE_"
)
# These files test how a process starts, or look at the ids of the processes that they start.
_ALWAYS_COLD = re.compile(
    r"test_(autoload|cuda_primary_ctx|cuda_nvml|dataloader|import_stats|multiprocessing)"
    r"|distributed/(elastic|launcher)/"
)
_HELPERS = "torch.testing._internal."


class Template(NamedTuple):
    """What a server imports before it forks."""

    modules: list[str]
    argv: list[str] = []  # noqa: RUF012
    """For the ranks of one file: its arguments, which PyTorch's helpers read at import."""
    owner: str = ""
    """For the ranks of one file: the file and its variant."""


# None of these modules asks for a device, or reads the command line. Every test also imports
# `torch.utils.cpp_extension`, but that starts CUDA's driver, so only its slow import is here.
BASE = Template(["torch", "pytest", "expecttest", "torch._dynamo", "setuptools"])


def templates_for_this_process(folder: Path) -> list[Template]:
    """The templates that this process could start from, the one with the most imports first."""
    if SERVER_OF_RANKS in sys.argv:
        return [BASE]
    if "--multiprocessing-fork" in sys.argv:
        path = _ranks_file()
        return [Template(*json.loads(path.read_bytes())), BASE] if path.exists() else []
    if not is_test_process():
        return []
    file = sys.argv[1 if sys.argv[0] == "-m" else 0]
    if _ALWAYS_COLD.search(file):
        note(folder, "the files that look at how processes start were started cold")
        return []
    return [BASE]


def announce_ranks(variant: str) -> None:
    """Write down the modules that this process has, since its ranks will import the same ones.

    Of PyTorch's test helpers, only the `common_` ones are included. The others hold tests, and read
    variables that change from one test to the next.
    """
    names = [name for name, module in list(sys.modules.items()) if _is_from_a_file(module)]
    common = [name for name in names if name.startswith(f"{_HELPERS}common_")]
    rest = [name for name in names if name.startswith("torch.") and not name.startswith(_HELPERS)]
    template = Template([*BASE.modules, *common, *rest], sys.argv, f"{sys.argv[:1]} {variant}")
    _ranks_file().write_text(json.dumps(template), encoding="utf-8")


def _ranks_file() -> Path:
    return Path(os.environ[SCRATCH], "torchgate-ranks.json")


def _is_from_a_file(module: object) -> bool:
    return type(module) is ModuleType and "__file__" in vars(module)
