"""Checksums of the tests and of the installed torch, by which `--resume` notices a change."""

import contextlib
import os
import zlib
from collections.abc import Mapping
from pathlib import Path

from runner.pytorch.target import Target
from runner.support.text import printable


def checksums(target: Target) -> dict[str, int]:
    """Each file's checksum, by a name that does not depend on where the checkout and torch are."""
    tree, torch = target.tree, Path(target.torch.location)
    of_torch = [*torch.rglob("*.py"), *torch.glob("lib/*")]
    sums = {}
    for root, paths in ((tree.root, tree.sources()), (torch.parent, of_torch)):
        for path in filter(os.path.isfile, paths):
            # A library can have gigabytes, so its size stands for its content.
            is_text = path.parent != torch / "lib"
            with contextlib.suppress(OSError):  # The tests cannot read such a file either.
                checksum = zlib.crc32(path.read_bytes()) if is_text else path.stat().st_size
                sums[printable(Path(os.path.relpath(path, root)).as_posix())] = checksum
    return sums


def changed_sources(then: Mapping[str, int], now: Mapping[str, int]) -> list[str]:
    """Tests write source files of their own. So a new file counts only if it is a conftest, or lies
    outside the tree."""
    added = [name for name in now if name.endswith("conftest.py") or name.startswith("../")]
    return sorted(name for name in {*then, *added} if then.get(name) != now.get(name))
