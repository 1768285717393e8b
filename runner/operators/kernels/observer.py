"""Building the observer, a small C++ library, against the torch under test."""

import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from runner.model.plan import digest
from runner.plugin import kernels
from runner.plugin.kernels import call_table
from runner.plugin.kernels.sources import checksum
from runner.pytorch.sample import cache_folder
from runner.pytorch.target import Target
from runner.secrets.text import Secrets
from runner.support.console import note
from runner.support.errors import UserError
from runner.support.processes import Command, capture

_SOURCE = Path(kernels.__file__).with_name("observer.cpp")
_HEADER = "include/ATen/record_function.h"
_SECONDS = 600
_ASK_FOR_ABI = "import torch; print(); print(int(torch.compiled_with_cxx11_abi()))"
_TRIAL = """\
import ctypes, os, sys, torch
ctypes.CDLL(sys.argv[1]).observe(os.fsencode(sys.argv[2]))
torch.ones(1)
assert b"aten::ones" in open(sys.argv[2], "rb").read(), "it sees no call"
"""


def observer_variables(target: Target) -> dict[str, str]:
    """The variables that lead a test process to the observer, which is built if need be."""
    if sys.platform == "win32":
        raise _cannot_record("the recorder does not work on Windows", "record on Linux")
    torch = Path(target.torch.location)
    if not (torch / _HEADER).is_file():
        raise _cannot_record(f"{torch / _HEADER} is absent", "install a torch that has its headers")
    library = cache_folder().absolute() / "observers" / f"{_build_digest(target)}.so"
    if not library.exists():
        note(f"building the observer of kernels for torch {target.torch.build}; this happens once")
        try:
            _build(target, library)
        except OSError as error:
            trouble = f"{library.parent} cannot be written ({error.strerror})"
            raise _cannot_record(trouble, "set TORCHGATE_CACHE to a writable folder") from None
    return {kernels.OBSERVER: str(library), kernels.OBSERVED_TORCH: str(torch)}


def _build_digest(target: Target) -> str:
    """It changes whenever torch is built or installed again."""
    torch = Path(target.torch.location)
    libraries = []
    for path in sorted(torch.glob("lib/libtorch_cpu.*")):
        libraries.append((str(path), path.stat().st_size, path.stat().st_mtime_ns))
    sources = [checksum(path) for path in (_SOURCE, Path(call_table.__file__), torch / _HEADER)]
    return digest([target.torch.build, libraries, sources])


def _build(target: Target, library: Path) -> None:
    """The library gets its name only after a trial, so that no run can load one that is unsound."""
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        draft, table = Path(folder, library.name), Path(folder, "calls")
        python = [str(target.python), "-c"]
        abi = _run(target, [*python, _ASK_FOR_ABI], "torch does not say which C++ ABI it has")
        _run(target, _compiler_command(target, abi, draft), "the observer cannot be compiled")
        call_table.create_table(table)
        _run(target, [*python, _TRIAL, str(draft), str(table)], "the observer does not work")
        draft.replace(library)


def _compiler_command(target: Target, abi: str, output: Path) -> list[str]:
    torch = Path(target.torch.location)
    compiler = shlex.split(target.variables.get("CXX") or "c++")
    return [
        *(*compiler, str(_SOURCE), "-o", str(output)),
        *("-std=c++2a", "-O2", "-shared", "-fPIC", f"-D_GLIBCXX_USE_CXX11_ABI={abi}"),
        *(f"-DSLOTS={call_table.SLOTS}", f"-DNAME_BYTES={call_table.NAME_BYTES}"),
        *(f"-I{torch / 'include'}", f"-L{torch / 'lib'}", "-ltorch_cpu", "-lc10"),
        # conda keeps the headers that torch's own include, such as fmt's, outside of torch.
        *("-idirafter", f"{target.torch.prefix}/include"),
    ]


def _run(target: Target, arguments: Sequence[str], trouble: str) -> str:
    """The last line that a command prints."""
    answer = capture(Command(list(arguments), target.tree.tests, target.variables), _SECONDS)
    if answer.status == 0:
        return answer.last_line
    errors = [line.strip() for line in answer.output.splitlines() if "error:" in line]
    cause = Secrets.of(target.variables).masked(errors[0] if errors else answer.last_line)
    remedy = "install g++, or set CXX to a C++ compiler that can build extensions for this torch"
    raise _cannot_record(f"{trouble} ({cause})", remedy)


def _cannot_record(trouble: str, remedy: str) -> UserError:
    return UserError(
        f"cannot record kernels: {trouble}; {remedy}, or do without --record-kernels and the "
        "suite's `record_kernels`"
    )
