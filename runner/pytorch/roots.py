"""Finding a file's name in its suite, from its path as a log or another tool spells it."""

import re
from collections.abc import Iterable
from pathlib import Path

from runner.model.ids import file_name


def under_root(path: str, roots: Iterable[Path]) -> str | None:
    """The part of `path` below one of the suites' roots, or None if it is below none.

    The path may come from another machine, so only the end of a root has to agree with it. The
    root's name is enough if the path starts with it, or if the root has such a file. Otherwise the
    name of the root's parent must agree too.
    """
    parts = tuple(path.split("/"))
    for root in sorted(roots, key=lambda root: -len(root.parts)):
        for cut in range(1, len(parts)):
            folders, rest = parts[:cut], "/".join(parts[cut:])
            if folders[-1] != root.name:
                continue
            if cut == 1 or root.parts[-2:] == folders[-2:] or (root / rest).is_file():
                return rest
    return None


def suite_file(path: str, roots: Iterable[Path] = ()) -> str:
    """The part of `path` below a suite's root, or else below the checkout's `test/`."""
    path = path.replace("\\", "/").removeprefix("./")
    if rest := under_root(path, roots):
        return file_name(rest)
    # These folders have a test/ folder of their own.
    if not re.match(r"(distributed|cpp_extensions)/", path):
        path = re.sub(r"^.*/pytorch/test/|^.*?/test/", "/", f"/{path}", count=1)[1:]
    return file_name(path)
