"""All that decides what a C++ compiler makes of a source, other than the headers that it reads.

A path and a version are not enough, since a team's compiler is often the thing under test. So each
compile is preceded by a trial on an empty source, which takes about 20 ms:

- Under `-v`, the compiler tells its include path, its programs, and the flags that it gives them.
  There `-march=native` has become the features of this processor.
- Under `LD_DEBUG`, glibc tells each program that starts and each library that it loads.

ccache would not do. It knows a compiler by its driver alone, and it overlooks a new header that
hides an old one.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen

from . import CannotStore
from .digests import FolderTree, file_digest, has_changed_since
from .items import Store, key_of
from .variables import variables_read_by

_INCLUDE_PATH = re.compile(r'#include "\.\.\." search starts here:\n(.*?)End of search list', re.S)
_PATH = re.compile(r"""/[^\s"':=,()]+""")
_PROGRAM = re.compile(r'^(?: "([^"]+)"| (\S+) -|COLLECT_GCC=(.+))', re.M)
_LOADED = re.compile(r"(?:calling init|initialize program): (.+)")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|node|lua|java)[\d.]*")


@dataclass(frozen=True)
class Toolchain:
    key: str
    files: list[str]
    """The compiler's programs and libraries, and any file that a flag names."""
    include_path: FolderTree
    """The key covers every name in it, since a new header may hide one that was read before."""

    def has_changed_since(self, moment: int) -> bool:
        if self.include_path.has_changed_since(moment):
            return True
        return any(has_changed_since(moment, path) for path in self.files)


def inspect_toolchain(compiler: str, flags: Sequence[str], store: Store) -> Toolchain:
    output, loaded = _trial(compiler, flags)
    if not loaded:
        raise CannotStore("the compile store needs glibc, so C++ was compiled as usual")
    if any(_INTERPRETER.fullmatch(Path(name).name) for name in loaded):
        raise CannotStore(
            f"{compiler} runs an interpreter, whose modules the compile store cannot watch, so C++ "
            "was compiled as usual"
        )
    programs = ["".join(groups) for groups in _PROGRAM.findall(output)]
    files = _digests([compiler, *programs, *loaded, *_PATH.findall(output)])
    include_path = FolderTree(_include_folders(output))
    key = key_of(output, files, include_path.digest, variables_read_by(files, store))
    return Toolchain(key, list(files), include_path)


def _trial(compiler: str, flags: Sequence[str]) -> tuple[str, list[str]]:
    """What the compiler prints, and the programs and libraries that are loaded meanwhile."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "empty.cpp").touch()
        variables = {"LC_ALL": "C", "TMPDIR": str(folder)}
        variables |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(folder / "loaded")}
        with Popen(
            [compiler, "empty.cpp", *flags, "-v", "-o", "output"],
            cwd=folder,
            env={**os.environ, **variables},
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
        ) as process:
            output = os.fsdecode(process.communicate()[0])
        loaded = []
        for path in list(folder.glob("loaded.*")):
            loaded += _LOADED.findall(os.fsdecode(path.read_bytes()))
            path.unlink()
        # A flag such as -save-temps writes further files, which a hit would not.
        written = {path.name for path in folder.iterdir()} - {"empty.cpp"}
        if process.returncode or written != {"output"}:
            raise CannotStore
    return re.sub(re.escape(str(folder)) + r"""[^\s"']*""", "", output), loaded


def _include_folders(output: str) -> list[str]:
    lines = "".join(_INCLUDE_PATH.findall(output)).splitlines()
    folders = [line[1:] for line in lines if line.startswith(" ")]
    if not folders or not all(folder.startswith("/") for folder in folders):
        raise CannotStore
    return folders


def _digests(names: Iterable[str]) -> dict[str, str]:
    """Of those names that are files or programs, and of all that a script among them names."""
    digests: dict[str, str] = {}
    waiting, seen = set(names), set()
    while waiting:
        name = waiting.pop()
        seen.add(name)
        path = name if name.startswith("/") else shutil.which(name)
        if path and (digest := file_digest(path)):
            digests[path] = digest
            waiting |= set(_named_by_script(Path(path))) - seen
    return dict(sorted(digests.items()))


def _named_by_script(path: Path) -> Iterator[str]:
    """What a wrapper may run or read: each of its words, as a path and as a file beside it."""
    with path.open("rb") as stream:
        if stream.read(2) != b"#!":
            return
        script = os.path.expandvars(os.fsdecode(stream.read()))
    without_logs = re.sub(r">\s*\S+|\$\w+", " ", script)
    for word in re.findall(r"[\w./+-]+", without_logs):
        yield word
        for folder in (path.parent, path.resolve().parent):
            yield os.path.normpath(f"{folder}/{word}")
