"""What `sitecustomize` runs in each Python process of a launch, before anything is imported."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

from . import garbage, scratch
from .compile_store import RUN_FOLDER
from .compile_store import hooks as compile_store
from .kernels.observation import OBSERVATION
from .warm import entry

OVERLAY = "overlay"
WORKERS_ON_THE_GPU = "TORCHGATE_WORKERS_ON_THE_GPU"


def start(folder: Path) -> None:
    """`folder` is the one on the tests' path that holds this package."""
    if scratch.LAUNCH in os.environ:
        if WORKERS_ON_THE_GPU in os.environ and scratch.is_test_process():
            # PyTorch's test helpers divide the GPU's memory by this variable, and create a context
            # to do so. run_test.py imports them too, and must not take memory from the tests.
            os.environ["NUM_PARALLEL_PROCS"] = os.environ[WORKERS_ON_THE_GPU]
        OBSERVATION.start()
        entry.start_warm()
        if scratch.needs_own_folder():
            scratch.take_own_folder()
            garbage.collect_seldom()
        compile_store.install(scratch.launch_folder().with_name(RUN_FOLDER))
    if (folder / OVERLAY).is_dir():
        from .skip_marks import Overlay

        sys.meta_path.insert(0, Overlay(folder / OVERLAY))
    others = [path for path in sys.path if Path(path) != folder]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:  # The user's own sitecustomize, which torchgate's hides.
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
