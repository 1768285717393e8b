"""Each test process gets a folder of its own, for its temporary files and its compile caches.

The path of a Unix socket may have 107 bytes at most, and tests make sockets in their temporary
folder. So that folder lies directly in the user's temporary folder, under a very short name. The
launch keeps a note of each such folder, so that torchgate can delete it afterwards.
"""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from . import OPTION

LAUNCH = "TORCHGATE_LAUNCH"
"""The variable that names the folder which all processes of one launch share."""
SCRATCH = "TORCHGATE_SCRATCH"
"""The variable that names the folder of this test process, which its child processes share."""
_USERS_TEMP = "TORCHGATE_TMPDIR"
# Where compilers and device runtimes keep what they have built: each variable, and its subfolder.
CACHES = {
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TRITON_CACHE_DIR": "triton",
    "TORCH_EXTENSIONS_DIR": "extensions",
    "PYTORCH_KERNEL_CACHE_PATH": "kernels",
    "CUDA_CACHE_PATH": "cuda_cache",
    "MIOPEN_CUSTOM_CACHE_DIR": "miopen",
    "AMD_COMGR_CACHE_DIR": "comgr_cache",
    "SYCL_CACHE_DIR": "sycl_cache",
    "NEO_CACHE_DIR": "neo_cache",
    "HYPOTHESIS_STORAGE_DIRECTORY": "hypothesis",
}
# Python's and torch's own sockets take up to 34 bytes below the temporary folder. If the folder's
# path is longer than this, they might not fit, so the tests reach the folder through a link.
_LONGEST_SAFE_PATH = 72
_NOTE = ".scratch"
_MIOPEN_LOCKS = "miopen-lockfiles"


def launch_variables(launch: Path, users_temp: str, caches: Iterable[str]) -> dict[str, str]:
    """The variables that a launch starts with. `caches` are those that are to start empty."""
    return {LAUNCH: str(launch), _USERS_TEMP: users_temp, **_variables(launch / "first", caches)}


def launch_folder() -> Path:
    return Path(os.environ[LAUNCH])


def is_test_process() -> bool:
    """Whether this process runs a test file. run_test.py has the option too, but only passes it
    on."""
    has_option = any(word.startswith(OPTION) for word in sys.argv)
    return has_option and Path(sys.argv[0]).name != "run_test.py"


def needs_own_folder() -> bool:
    """Whether this is a test process, or the first process of its launch."""
    return is_test_process() or os.environ.get(SCRATCH) == str(launch_folder() / "first")


def is_in_own_folder(variables: Mapping[str, str], name: str) -> bool:
    """Whether a variable points into the folder of the process that has these variables."""
    return SCRATCH in variables and variables.get(name, "").startswith(variables[SCRATCH])


def take_own_folder() -> None:
    """Start with empty caches and no temporary file, and leave none to a later test process."""
    caches = [name for name in CACHES if is_in_own_folder(os.environ, name)]
    folder = _create(Path(os.environ[_USERS_TEMP]), lambda path: path.mkdir(mode=0o700))
    if len(os.fsencode(folder)) > _LONGEST_SAFE_PATH and os.name == "posix":
        with contextlib.suppress(OSError):  # The files stay on the disk that the user chose.
            folder = _create(Path("/tmp"), functools.partial(Path.symlink_to, target=folder))
    with (launch_folder() / f"{os.getpid()}{_NOTE}").open("ab") as note:
        note.write(os.fsencode(folder) + b"\0")
    for name in caches:
        (folder / CACHES[name]).mkdir()
    if os.environ.get("PYTORCH_TEST_WITH_ROCM") == "1":
        _share_miopens_locks(folder)
    os.environ.update(_variables(folder, caches))


def delete_folders(launch: Path, pid: int | None = None) -> None:
    """Delete the folder of one process that has ended, or else those of the whole launch."""
    for note in list(launch.glob(f"{pid or '*'}{_NOTE}")):
        for name in note.read_bytes().split(b"\0")[:-1]:
            folder = Path(os.fsdecode(name))
            shutil.rmtree(folder.resolve(), ignore_errors=True)
            if folder.is_symlink():
                folder.unlink()
        note.unlink()


def _share_miopens_locks(folder: Path) -> None:
    """All of a user's processes write to one MIOpen database, but most versions of MIOpen keep its
    locks in the temporary folder. So lead them to where they would be without torchgate."""
    locks = Path(os.environ[_USERS_TEMP], _MIOPEN_LOCKS)
    with contextlib.suppress(FileExistsError):
        locks.mkdir()
        locks.chmod(0o777)  # As MIOpen makes it, since other users keep their locks there too.
    with contextlib.suppress(OSError):  # Windows lets few users make links.
        (folder / _MIOPEN_LOCKS).symlink_to(locks, target_is_directory=True)


def _variables(folder: Path, caches: Iterable[str]) -> dict[str, str]:
    in_folder = {name: str(folder / CACHES[name]) for name in caches}
    # Programs on Windows read TMP or TEMP, and others read TMPDIR.
    return {**dict.fromkeys((SCRATCH, "TMPDIR", "TMP", "TEMP"), str(folder)), **in_folder}


def _create(parent: Path, create: Callable[[Path], None]) -> Path:
    """Create something in `parent` under a short name that is still free."""
    while True:
        path = parent / f"tg{os.urandom(2).hex()}"
        with contextlib.suppress(FileExistsError):
            create(path)
            return path
