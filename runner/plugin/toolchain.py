"""What Inductor builds from the toolchain alone is built once for a run.

Each test process starts with empty caches. Before its first C++ kernel, Inductor would therefore
probe the vector unit and precompile its headers, which takes longer than most kernels do. Both
results go to a folder that the whole run shares. The kernels stay in the process's own cache.

Inductor has no setting for either, so two of its modules are adjusted as they are imported
(2.5 to 2.14). A version that lacks the names used here is left as it is.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any


def share(folder: Path) -> None:
    """Call this before torch is imported. `folder` lasts as long as the run."""
    changes = {
        "torch._inductor.codecache": functools.partial(_share_headers, folder / "headers"),
        "torch._inductor.cpu_vec_isa": functools.partial(_share_probes, folder / "probes"),
    }
    sys.meta_path.insert(0, _AfterImport(changes))


def _share_headers(folder: Path, codecache: Any) -> None:
    """Inductor names each precompiled header by all that it depends on, so they can be shared.

    But Inductor takes any file of that name for finished, even one that a killed compiler left.
    Here a header counts only once it has a marker. The system releases a dead process's lock.
    """
    if not all(hasattr(codecache, name) for name in ("_HEADER_DIR", "_worker_compile_cpp")):
        return
    codecache._HEADER_DIR = codecache._HEADER_LOCK_DIR = str(folder)
    build = codecache._worker_compile_cpp

    @functools.wraps(build)
    def build_whole(lock_path: str, builders: Any, *arguments: Any, **options: Any) -> Any:
        if Path(lock_path).parent != folder:
            return build(lock_path, builders, *arguments, **options)
        finished = Path(lock_path).with_suffix(".finished")
        filelock = importlib.import_module("filelock")  # torch depends on it.
        with filelock.FileLock(f"{finished}.lock", codecache.LOCK_TIMEOUT):
            for builder in () if finished.exists() else builders:
                Path(builder.get_target_file_path()).unlink(missing_ok=True)
            build(lock_path, builders, *arguments, **options)
            return finished.touch()

    codecache._worker_compile_cpp = build_whole


def _share_probes(folder: Path, module: Any) -> None:
    """Remember the answer of each probe, which compiles a library and loads it in a new Python.

    A failure switches vector code off, and may have had a passing cause such as a lack of memory.
    So a failure is remembered only once two processes have seen it.
    """
    check_build = getattr(getattr(module, "VecISA", None), "check_build", None)
    if not (check_build and hasattr(module, "_get_isa_dry_compile_fingerprint")):
        return

    @functools.wraps(check_build)
    def check_once(isa: Any, code: str) -> bool:
        import hashlib

        if sys._getframe(1).f_globals is not vars(module):  # A test of the probe itself is calling.
            return bool(check_build(isa, code))
        toolchain = module._get_isa_dry_compile_fingerprint(isa.build_arch_flags())
        key = ascii((toolchain, isa.build_macro(), code))
        answers = folder / hashlib.sha256(key.encode()).hexdigest()
        answers.mkdir(parents=True, exist_ok=True)
        success = answers / "works"
        if not success.exists() and len(list(answers.glob("failed-*"))) < 2:
            (success if check_build(isa, code) else answers / f"failed-{os.getpid()}").touch()
        return success.exists()

    module.VecISA.check_build = check_once


class _AfterImport:
    """An import finder that lets the others find a module, and changes the module once it loads."""

    def __init__(self, changes: Mapping[str, Callable[[Any], None]]) -> None:
        self._changes = changes

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._changes:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _AfterImport))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader and hasattr(spec.loader, "path"):  # It loads only this module.
            load = spec.loader.exec_module

            def load_and_change(module: ModuleType) -> None:
                load(module)
                self._changes[name](module)

            vars(spec.loader)["exec_module"] = load_and_change
        return spec
