"""Finding the Python that runs the tests, and asking it about its torch."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from runner.pytorch import inspect_torch
from runner.pytorch.machine import TorchInfo
from runner.pytorch.platforms import PLATFORMS
from runner.secrets.text import Secrets
from runner.support.errors import UserError
from runner.support.processes import Command, capture

_HAS_TORCH = "import importlib.util as u, sys; sys.exit(not u.find_spec('torch'))"
_INSPECTION_SECONDS = 300


def choose_interpreter(option: str | None) -> Path:
    """The Python that `--python` or TORCHGATE_PYTHON names, or else the first that has torch."""
    named = named_interpreter(option)
    if named is None:
        return interpreter_with_torch() or _candidates()[0]
    program = shutil.which(str(Path(named).expanduser()) if named.startswith("~") else named)
    if program is None:
        origin = "--python " if option else "TORCHGATE_PYTHON="
        raise UserError(f"{origin}{named} is not a program; give the path of a Python with torch")
    # Links are not resolved, because a virtual environment's python is one.
    return Path(program).absolute()


def named_interpreter(option: str | None) -> str | None:
    """`option` is the value of `--python`."""
    return option or os.environ.get("TORCHGATE_PYTHON") or None


def interpreter_with_torch() -> Path | None:
    for python in _candidates():
        check = Command([str(python), "-c", _HAS_TORCH], python.parent, os.environ)
        if capture(check, 60).status == 0:
            return python
    return None


def _candidates() -> list[Path]:
    """The active environment's Python, torchgate's own, and the one on PATH (for pipx)."""
    programs = [sys.executable, shutil.which("python")]
    if prefix := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        folders = [str(Path(prefix, name)) for name in ("bin", "Scripts", "")]
        programs.insert(0, shutil.which("python", path=os.pathsep.join(folders)))
    return [Path(program).absolute() for program in dict.fromkeys(programs) if program]


def ask_about_torch(python: Path, cwd: Path, variables: Mapping[str, str]) -> TorchInfo:
    source = Path(inspect_torch.__file__).read_text(encoding="utf-8")
    in_tree = [platform for platform in PLATFORMS if platform.in_tree and platform.name != "cpu"]
    arguments = ["-c", source, *(platform.device for platform in in_tree)]
    reply = capture(Command([str(python), *arguments], cwd, variables), _INSPECTION_SECONDS)
    _, has_answered, answer = reply.output.rpartition(f"\n{inspect_torch.PREFIX}")
    if not has_answered:
        cause = Secrets.of(variables).masked(reply.last_line)
        raise UserError(
            f"{python} cannot import torch ({cause}); install torch there, or name "
            "another interpreter with --python"
        )
    return msgspec.json.decode(answer.partition("\n")[0], type=TorchInfo)
