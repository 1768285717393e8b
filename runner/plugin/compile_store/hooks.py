"""Adjusting Inductor and Triton as they are imported, since neither has a setting that would do.

Every Python process of a launch imports this module. To keep that quick, the other modules of this
package are imported only when they are needed.
"""

from __future__ import annotations

import functools
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...model.shortcuts import Shortcut
from .. import shortcuts
from ..after_import import AfterImport
from . import STORE

if TYPE_CHECKING:
    from .items import Store

_CPP_BUILDER = "torch._inductor.cpp_builder"


def install(run_folder: Path) -> None:
    """Call this before torch is imported. `run_folder` lasts as long as the run."""
    is_offered = shortcuts.is_offered(Shortcut.COMPILE_STORE)
    hooks = _Hooks(run_folder, os.environ.get(STORE, "") if is_offered else "")
    changes = {
        _CPP_BUILDER: hooks.change_cpp_builder,
        "torch._inductor.codecache": hooks.change_codecache,
        "torch._inductor.cpu_vec_isa": hooks.change_probes,
        "triton.runtime.cache": hooks.change_triton,
    }
    sys.meta_path.insert(0, AfterImport(changes))


class _Hooks:
    def __init__(self, run_folder: Path, store_folder: str) -> None:
        self._run_folder, self._store_folder = run_folder, store_folder
        self._headers = run_folder / "headers"

    @functools.cached_property
    def _store(self) -> Store | None:
        from .items import Store
        from .tally import StoreTally

        if not self._store_folder:
            return None
        tally = StoreTally(self._run_folder)
        if sys.platform != "linux":
            tally.note("the compile store needs Linux, so everything was compiled as usual")
            return None
        return Store(Path(self._store_folder), tally)

    def change_cpp_builder(self, module: Any) -> None:
        from .cpp import CppCompiler

        if not hasattr(module, "_run_compile_cmd"):
            self._note("this torch has no hook for the compile store, so its C++ was not stored")
            return
        run_command = module._run_compile_cmd
        compiler = CppCompiler(run_command, self._headers, self._store)

        @functools.wraps(run_command)
        def run_compile_cmd(cmd_line: str, cwd: str) -> None:
            compiler.run(cmd_line, cwd)

        module._run_compile_cmd = run_compile_cmd

    def change_codecache(self, module: Any) -> None:
        """Inductor names each precompiled header by all that it depends on, so a run can share
        them. But only the hook above makes sure that no header is half built."""
        has_hook = hasattr(sys.modules.get(_CPP_BUILDER), "_run_compile_cmd")
        if has_hook and hasattr(module, "_HEADER_DIR"):
            module._HEADER_DIR = module._HEADER_LOCK_DIR = str(self._headers)

    def change_probes(self, module: Any) -> None:
        from .probes import share_answers

        # A retry must not rely on a probe that came from the store.
        share_answers(module, self._run_folder / ("probes" if self._store else "fresh-probes"))

    def change_triton(self, module: Any) -> None:
        from .triton_kernels import has_hooks, keep_kernels

        if not has_hooks(module):
            self._note("this Triton has no hook for the compile store, so it compiled as usual")
        elif self._store:
            keep_kernels(module, self._store)

    def _note(self, text: str) -> None:
        if self._store:
            self._store.tally.note(text)
