"""Checksums of the tests and of the installed torch, by which `--resume` notices a change."""

import contextlib
import os
import zlib
from pathlib import Path

from runner.pytorch.target import Target
from runner.support.text import printable


def checksums(target: Target) -> dict[str, int]:
    """By a name that does not depend on where the checkout and torch are."""
    tree, torch = target.tree, Path(target.torch.location)
    sums = {}
    for root, paths in (
        (tree.root, tree.sources()),
        (torch.parent, [*torch.rglob("*.py"), *torch.glob("lib/*")]),
    ):
        for path in filter(os.path.isfile, paths):
            is_text = path.parent != torch / "lib"  # for a library of gigabytes, its size must do
            with contextlib.suppress(OSError):  # the tests cannot read such a file either
                checksum = zlib.crc32(path.read_bytes()) if is_text else path.stat().st_size
                sums[printable(Path(os.path.relpath(path, root)).as_posix())] = checksum
    return sums
