"""Triton's kernels.

Triton keeps the files of one compile as a *group* in its cache, under a key of the kernel's source,
its options, its target and Triton's own code. Where a test's fresh cache lacks a group, the store
fills it in. Timings from autotuning and the launchers' C are no groups, and stay out.

Triton knows its assembler and its linker only by their versions. So the store's key adds their
contents, and the variables that Triton may read.
"""

from __future__ import annotations

import functools
import json
import os
import re
from pathlib import Path
from time import perf_counter
from typing import Any

from . import CannotStore
from .digests import file_digest
from .items import Store, StoredItem, key_of
from .variables import variables_read_by

# Another backend runs programs that the store does not know.
_KNOWN_BACKENDS = ("cuda", "hip")
# With these, a compile reads further files, or is wanted for what it prints.
_WANTS_A_COMPILE = ("DUMP", "OVERRIDE", "ALWAYS_COMPILE", "ENABLE_DEBUG", "ENABLE_TIMING")
# They compile nothing, or Triton's own key covers them.
_NOT_TOOLS = ("__pycache__", "include", "cupti", "libtriton.so", "libproton")


def has_hooks(module: Any) -> bool:
    """`module` is `triton.runtime.cache`."""
    manager = getattr(module, "FileCacheManager", None)
    return all(hasattr(manager, name) for name in ("get_group", "put_group", "put"))


def keep_kernels(module: Any, store: Store) -> None:
    manager, package = module.FileCacheManager, Path(module.__file__).parents[1]
    get_group, put_group = manager.get_group, manager.put_group

    @functools.wraps(get_group)
    def get_or_fill_group(cache: Any, filename: str) -> Any:
        if (group := get_group(cache, filename)) is not None:
            return group
        with store.costing_only_time():
            key = key_of("triton", cache.key, filename, _tools(package, store))
            if item := store.take(key):
                group = {name: cache.put(content, name) for name, content in item.files.items()}
                put_group(cache, filename, group)
                return group
            cache.torchgate_miss = key, perf_counter()
        return None

    @functools.wraps(put_group)
    def put_and_keep_group(cache: Any, filename: str, group: dict[str, str]) -> Any:
        if miss := vars(cache).pop("torchgate_miss", None):
            with store.costing_only_time():
                key, started = miss
                files = {name: Path(path).read_bytes() for name, path in group.items()}
                _require_known_inputs(json.loads(files[filename]))
                store.put(key, StoredItem(files, perf_counter() - started))
        return put_group(cache, filename, group)

    manager.get_group, manager.put_group = get_or_fill_group, put_and_keep_group


def _require_known_inputs(metadata: dict[str, Any]) -> None:
    backend = metadata["target"]["backend"]
    if backend not in _KNOWN_BACKENDS:
        raise CannotStore(f"the compile store does not keep Triton's kernels for {backend}")
    if metadata.get("ir_override"):
        raise CannotStore


def _tools(package: Path, store: Store) -> list[dict[str, str]]:
    """The digests of Triton's files and of the programs that it may run, and its variables."""
    own_files = {path: file_digest(path) for path in _files_in(package)}
    sources = [path for path in own_files if path.endswith(".py")]
    variables = variables_read_by(sources, store)
    for name, value in sorted(os.environ.items()):
        if name.startswith(("TRITON_", "MLIR_", "LLVM_", "NVPTX_", "AMDGCN_", "PTXAS_")):
            if name.endswith("_DIR"):
                variables.pop(name, None)
            elif any(word in name for word in _WANTS_A_COMPILE) and value not in ("", "0"):
                raise CannotStore
            else:
                variables[name] = value
    rocm = os.environ.get("ROCM_PATH", "/opt/rocm")
    others = [f"{rocm}/llvm/bin/ld.lld", "/opt/rocm/llvm/bin/ld.lld", "/usr/bin/ld.lld"]
    others += _shared_llvm()
    for value in variables.values():  # Such as TRITON_PTXAS_PATH, or a list of plugins.
        others += value.split(os.pathsep)
    return [own_files, variables, {path: file_digest(path) for path in others}]


@functools.cache
def _shared_llvm() -> list[str]:
    """A Triton that was built against a shared LLVM has loaded it before its first compile."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    return sorted(set(re.findall(r" (/.*/lib(?:LLVM|MLIR|lld)[^/\n]*)$", maps, re.MULTILINE)))


@functools.cache
def _files_in(package: Path) -> list[str]:
    """In a checkout of Triton, each backend's folder is a link."""
    paths = []
    for parent, folders, files in os.walk(package, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(_NOT_TOOLS)]
        paths += [f"{parent}/{name}" for name in files if not name.startswith(_NOT_TOOLS)]
    return sorted(paths)
