"""What `sitecustomize` runs in each Python process of a launch, before anything is imported."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

from . import OPTION, warm

SCRATCH = "TORCHGATE_SCRATCH"
# Where compilers and device runtimes keep what they have built.
CACHES = (
    *("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR"),
    *("PYTORCH_KERNEL_CACHE_PATH", "CUDA_CACHE_PATH", "MIOPEN_CUSTOM_CACHE_DIR"),
    *("AMD_COMGR_CACHE_DIR", "SYCL_CACHE_DIR", "NEO_CACHE_DIR", "HYPOTHESIS_STORAGE_DIRECTORY"),
)
OVERLAY = "overlay"


def start(folder: Path) -> None:
    """`folder` is the one on the tests' path that holds this package."""
    if SCRATCH in os.environ:
        warm.start(Path(os.environ[SCRATCH]))
        if is_test_process():
            take_own_scratch()
    if (folder / OVERLAY).is_dir():
        from .skip_marks import Overlay

        sys.meta_path.insert(0, Overlay(folder / OVERLAY))
    others = [entry for entry in sys.path if Path(entry) != folder]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:  # the one that ours hides
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def scratch_variables(folder: Path, caches: list[str]) -> dict[str, str]:
    """The variables that put temporary files, and these of the caches, into `folder`."""
    return {SCRATCH: str(folder), "TMPDIR": str(folder), **{n: str(folder / n) for n in caches}}


def is_test_process() -> bool:
    """run_test.py has our option too, but only to pass it on."""
    has_option = any(word.startswith(OPTION) for word in sys.argv)
    return has_option and Path(sys.argv[0]).name != "run_test.py"


def take_own_scratch() -> None:
    """Start with empty caches and no temporary file, and leave none to a later test process."""
    parents = Path(os.environ[SCRATCH])
    caches = [name for name in CACHES if os.environ.get(name) == str(parents / name)]
    variables = scratch_variables(parents.with_name(str(os.getpid())), caches)
    for path in variables.values():
        Path(path).mkdir(parents=True, exist_ok=True)
    os.environ.update(variables)
