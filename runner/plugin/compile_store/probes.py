"""Inductor's probes of the vector unit, which are answered once for a run.

A probe compiles a library, and loads it in a new Python. The store can spare the compile. Whether
the library loads depends on the machine and on the build of torch, so each run finds that out.
"""

from __future__ import annotations

import functools
import hashlib
import os
import sys
from pathlib import Path
from typing import Any


def share_answers(module: Any, folder: Path) -> None:
    """`module` is Inductor's `cpu_vec_isa`. One that lacks the names used here is left as it is.

    A failure switches vector code off, and may have had a passing cause such as a lack of memory.
    So a failure is remembered only once two processes have seen it.
    """
    check_build = getattr(getattr(module, "VecISA", None), "check_build", None)
    if not (check_build and hasattr(module, "_get_isa_dry_compile_fingerprint")):
        return

    @functools.wraps(check_build)
    def check_once(isa: Any, code: str) -> bool:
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
